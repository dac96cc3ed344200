"""The policy that ships for games with examples, and the runs that start from it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import tiny_config
from rlkernel_pcgrl.envs.styled.search import search
from rlkernel_pcgrl.envs.styled.task import SHIPPED, StyledTask
from rlkernel_pcgrl.policies.stored import FILE, StoredPolicy
from tests.pcgrl.envs.styled.test_edits import GOALS, crypt_with_goals, edits_for_a_verified_level
from tests.pcgrl.envs.styled.test_styled import CRYPT, MEADOW, rows_of
from tests.support import invoke

BRIEF = {"stop.updates": 0, "evaluate": False, "trainer.episodes": 1}


@pytest.mark.slow
def test_the_order_of_the_goals_does_not_change_the_inputs():
    *others, route = GOALS.splitlines()
    reordered = crypt_with_goals([route, *others[2:], *others[:2]]).sample(4)
    assert reordered.observe() == pytest.approx(
        StyledTask(game=CRYPT).sample(4).observe(), abs=1e-5
    )


def test_the_weights_are_small_and_hold_no_pickle():
    assert (SHIPPED / FILE).stat().st_size <= 300_000
    with np.load(SHIPPED / FILE, allow_pickle=False) as arrays:
        assert all(np.isfinite(each).all() for each in arrays.values())


@pytest.mark.slow
@pytest.mark.parametrize("game", [CRYPT, MEADOW], ids=["crypt", "meadow"])
def test_it_needs_fewer_edits_than_search_on_games_that_it_was_not_trained_on(game):
    task = StyledTask(game=game)
    made = task.generator(task.shipped_policy(), np.random.default_rng(0))(task.sample(48))
    assert made.stats.meets_every_goal.sum() >= 44
    searched = search(task.sample(48))
    assert edits_for_a_verified_level(made) < 0.8 * edits_for_a_verified_level(searched)


@pytest.mark.slow
def test_generate_uses_it_with_any_target_and_searches_if_asked():
    asked, made = {"targets": {"jumps": (7, 8)}}, {}
    for flags, function in [([], "generate"), (["--search"], "generate_by_search")]:
        words = ["--game", MEADOW, "--target", "jumps=7..8", "-n", 2, "--out", f"{function}.txt"]
        assert invoke("pcgrl", "generate", *words, *flags).exit_code == 0
        levels = list(rlkernel_pcgrl.check(f"{function}.txt", MEADOW))
        assert [level.stats["jumps"] for level in levels] == [7, 8]
        made[function] = [level.map.tolist() for level in levels]
        from_python = getattr(rlkernel_pcgrl, function)(MEADOW, 2, **asked)
        assert [level.map.tolist() for level in from_python] == made[function]
    assert made["generate"] != made["generate_by_search"]


def test_search_needs_a_game():
    result = invoke("pcgrl", "generate", "run", "--search")
    assert (result.exit_code, "--search needs --game" in result.stderr) == (2, True)


@pytest.mark.slow
def test_it_runs_without_torch():
    code = "import sys, rlkernel_pcgrl as p; assert p.generate(sys.argv[1], 1); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, MEADOW], capture_output=True, check=True)
    assert b"torch" not in done.stdout.split()


@pytest.mark.slow
def test_a_goal_in_code_is_met_with_no_training_and_is_trained_on_specific_inputs():
    Path("rules.py").write_text("def left(rows):\n    return sum('P' in r[:9] for r in rows)")
    crypt_with_goals(["  left: {function: rules.py:left, needs-one: [player], want: 1}"])
    levels = rlkernel_pcgrl.generate("game.yaml", 3)
    assert ["P" in "".join(r[:9] for r in rows_of(level)) for level in levels] == [True] * 3
    run = rlkernel.run("pcgrl/styled", BRIEF | {"env.game": "game.yaml", "trainer.n_envs": 2})
    assert not StoredPolicy.read(run.checkpoint("last")).general_inputs


def water(batch):
    return (batch.levels == 2).sum((1, 2)) - (batch.previous_levels == 2).sum((1, 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "is_general", "is_shipped"),
    [
        ({}, True, True),
        ({"env.pretrained": False}, True, False),
        ({"trainer.hidden": [8]}, True, False),
        ({"trainer.algorithm": "sac"}, True, False),
        ({"rewards.water.use": water}, False, False),
        ({"rewards.water.use": water, "env.observation": "general"}, True, True),
    ],
)
def test_what_a_run_starts_from(changes, is_general, is_shipped, tmp_path):
    run = rlkernel.run(tiny_config("styled", tmp_path / "inputs"), BRIEF | changes)
    first, shipped = StoredPolicy.read(run.checkpoint("last")), StoredPolicy.read(SHIPPED)
    assert first.general_inputs == is_general
    alike = (np.array_equal(first.weights.get(name), w) for name, w in shipped.weights.items())
    assert all(alike) == is_shipped
