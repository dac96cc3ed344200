import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import Grid, LevelVectorEnv
from rlkernel_pcgrl.envs.core.options import Target
from rlkernel_pcgrl.loading.games import find_game
from tests.support import invoke
from tools.pcgrl import plain

EXAMPLES = Path(__file__).parents[3] / "examples/games"
TWO_KEYS = find_game(EXAMPLES / "two-keys.yaml")
ESCAPE = (Path(rlkernel_pcgrl.__file__).parent / "games/escape.yaml").read_text()
WITH_FUNCTION = ESCAPE + "  rows: {function: rules.py:rows, want: 1..}\n"
SHORT = {"stop.updates": 1, "trainer.n_envs": 4, "trainer.episodes": 1, "env.change_fraction": 0.1}


def dungeon(seed, height, width):
    generator = np.random.default_rng(seed)
    level = generator.choice(8, (height, width), p=[0.69, 0.25, 0.005, 0, 0, 0.005, 0.03, 0.02])
    level.put(generator.permutation(level.size)[:4], [2, 3, 4, 5])
    return level


DUNGEONS = st.builds(dungeon, st.integers(0, 2**32), st.integers(2, 9), st.integers(2, 9))


@given(DUNGEONS)
def test_ready_statistics_equal_their_twin(level):
    stats, expected = TWO_KEYS.stats([level]), plain.two_keys(level.tolist())
    assert stats.playable[0] == (expected["path-length"] is not None)
    assert {name: stats[name][0] for name in stats} == {k: v or 0 for k, v in expected.items()}


@given(DUNGEONS, st.floats(0, 1))
def test_no_sketch_of_a_level_rules_that_level_out(level, share):
    stats, free = TWO_KEYS.stats([level]), np.random.default_rng(0).random(level.shape) < share
    sketch = Grid(np.where(free, 8, level)[None], 9)
    for goal in TWO_KEYS.goals if stats.playable[0] else ():
        least, most = goal.of.limits(TWO_KEYS.legend, sketch)
        assert least <= stats[goal.statistic][0] <= most


def test_a_python_function_is_a_statistic():
    Path("levels.txt").write_text("T...J\n.#G#.\n.###.\n.....\n\nT.G.J\n\nTT..J\n")
    found = list(rlkernel_pcgrl.check("levels.txt", EXAMPLES / "heist.py"))
    assert [(level.playable, level.stats["unseen-moves"]) for level in found] == [
        (True, 10),
        (False, 0),
        (False, 0),
    ]
    assert found[1].faults[0] == "unseen-moves has no value"


def test_goal_inputs_mark_the_edits_that_would_help():
    target = Target(5, 5)
    options = {"width": 4, "height": 3, "targets": {"path-length": target}, "goal_inputs": True}
    Path("escape.yaml").write_text(ESCAPE)
    level = [[2, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]
    seen, _ = LevelVectorEnv(1, game="escape.yaml", **options).reset(options={"map": level})
    channels = 4 + 10 + 2 * 2 + 3 * 3 + 4  # Tiles, regions, landmarks, the route, and counts.
    cells = seen[0, : 12 * channels].reshape(3, 4, channels)
    assert np.argwhere(cells[..., -11]).tolist() == [[1, 2], [2, 3]]  # An exit, 5 moves away.
    assert cells[0, :3, -4:].tolist() == [[-1, -1, 0, 0], [0, 0, -1, 1], [0, 0, -1, 1]]


@given(
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["\n", "\r\n", "  \n\n"]),
    st.sampled_from([str, str.upper]),
)
@settings(max_examples=12)
def test_a_game_file_is_read_however_it_was_saved(tmp_path_factory, encoding, newline, spell):
    file = tmp_path_factory.getbasetemp() / spell("évasion.yml")
    file.write_bytes(spell(ESCAPE).replace("\n", newline).encode(encoding))
    stats = find_game(file).stats([[[2, 1, 3], [0, 0, 0]]])
    assert [values[0] for values in stats.values()] == [1, 1, 4]


@pytest.mark.parametrize(
    ("name", "symbol"), [("no", "~"), ("null", "0"), ("010", "y"), ("on", "=")]
)
def test_a_name_or_symbol_that_yaml_could_take_for_a_value_stays_text(name, symbol):
    text = ESCAPE.replace("symbol: E", f"symbol: {symbol}").replace("exit", name)
    Path("game.yaml").write_text(text)
    game = find_game("game.yaml")
    assert (game.tiles[-1].name, game.tiles[-1].symbol) == (name, symbol)
    assert game.goal("path-length").of.waypoints[-1] == (name,)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (ESCAPE, "", "is empty"),
        ("8x6", "8x600", "line 2: generated levels are 3 to 256"),
        ('"#"', "#", "needs quotes"),
        ("symbol: E", "symbol: S", "two tiles are called 'S'"),
        ("symbol: E", "symbol: EE", "line 7: the symbol of exit must be one character"),
        ("passable", "pasable", "line 5: tiles.wall.pasable: unknown key; did you mean 'passable'"),
        (", passable: false", "", "one that is not"),
        ("0.66", "-1", "line 4: tiles.floor.probability: must be >= 0"),
        ("[start, exit]", "[start, exti]", "line 11: the game has no tile 'exti'; did you mean"),
        ("0.66", "0,66", "line 4: 0,66 has a comma in it; write decimals with a point"),
        ('{symbol: ".", probability: 0.66}', "\n    symbol: .\n    probability: 0,66", "a point"),
        ("want: 12..", "want: 1,200", "line 11: 1,200 has a comma"),
        ("want: 12..", "want: 2, 5", "a range is written 2..5"),
        ("want: 12..", "want: 10.000", "line 11: expected a whole number"),
        ("want: 12..", "want: 010..9", "write 9..010"),
        ("0.66", "1:30", "line 4: tiles.floor.probability: expected a number"),
        ("[start, exit]", "[start]", "two waypoints or more"),
        ("exits:", "starts:", "line 10: the key 'starts' is given twice"),
        ("exits:", "Starts:", "line 10: the goal 'Starts' is given twice"),
        ("count: exit", "total: exit", "line 10: goals.exits.total: unknown key; choose from"),
        ("count: exit, ", "", "line 10: the goal exits needs one of count, regions"),
        ("count: exit", "count: []", "line 10: expected a tile's name"),
        ("count: exit", "count: exit, from: start", "line 10: count takes no from"),
        ("count: exit", "gates: exit", "line 10: gates needs between"),
        (", want: 12..", "", "line 11: goals.path-length.want: is required"),
        ("12..", "12..3", "runs backwards"),
        ("count: exit", "function: rules.py:f", "line 10: there is no file"),
        ("count: exit", "function: math:f", "math has no function 'f'"),
    ],
    ids=range(28),
)
def test_a_mistake_in_a_game_file_is_named(old, new, message):
    Path("game.yaml").write_text(ESCAPE.replace(old, new))
    result = invoke("pcgrl", "generate", "--game", "game.yaml")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("body", "message"), [("1 / 0", "ZeroDivisionError"), ("0.5", "whole number or None")]
)
def test_a_function_that_fails_is_shown_with_its_level(body, message):
    Path("game.yaml").write_text(WITH_FUNCTION)
    Path("rules.py").write_text(f"def rows(level): return {body}")
    Path("level.txt").write_text("S.E")
    with pytest.raises(rlkernel.RunError, match=f"rows failed .*{message}.*\n  S.E"):
        list(rlkernel_pcgrl.check("level.txt", "game.yaml"))


@pytest.mark.slow
def test_a_declared_game_needs_no_trust_and_a_change_to_it_is_named():
    Path("game.yaml").write_text(ESCAPE)
    run = rlkernel.run("pcgrl/custom", SHORT | {"env.game": "game.yaml"})
    Path("game.yaml").write_text(ESCAPE.replace("8x6", "9x9"))
    result = invoke("resume", run.path, "stop.updates=2")
    assert (result.exit_code, "game.yaml has changed" in result.stderr) == (0, True)
    assert rlkernel_pcgrl.generate(run, 1, raw=True)[0].map.shape == (6, 8)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["game.yaml", "heist.py", "heist.py:Heist"])
def test_a_run_carries_its_code_and_runs_it_only_with_trust(game):
    Path("mine").mkdir()
    Path("mine/game.yaml").write_text(WITH_FUNCTION)
    Path("mine/rules.py").write_text("rows = len")
    shutil.copy(EXAMPLES / "heist.py", "mine")
    run = rlkernel.run("pcgrl/custom", SHORT | {"env.game": f"mine/{game}"}, out="mine/run")
    assert run.record()["summary"]["needs_trust"]
    Path("mine/run").rename("sent")
    shutil.rmtree("mine")
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel_pcgrl.generate("sent", 1, raw=True)
    assert len(rlkernel_pcgrl.generate("sent", 1, raw=True, trust=True)) == 1


@pytest.mark.parametrize("game", ["game.yaml", "rules.py", "rules.py:Game", "rules:Game"])
def test_no_spelling_of_a_game_runs_code_without_trust(zelda_run, game, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("game.yaml").write_text(WITH_FUNCTION)
    Path("rules.py").write_text("open('ran', 'w').close()")
    with pytest.raises(rlkernel.InputError, match=r"--trust|cannot be loaded"):
        rlkernel.evaluate(zelda_run, {"env.game": game})
    assert not Path("ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("game", ["two-keys.yaml", "heist.py", "heist.py:Heist"])
def test_a_game_file_takes_options_as_an_installed_game_does(game):
    shutil.copy(EXAMPLES / game.partition(":")[0], ".")
    goal = find_game(game).goals[0].statistic
    overrides = [f"env.game={game}", f"env.game.ranges={{{goal}: [2, 3]}}"]
    Path("full.yaml").write_text(rlkernel.config("pcgrl/custom", overrides))
    with rlkernel.load(rlkernel.run("full.yaml", SHORT), trust=True) as trainer:
        assert trainer.task.rules.bounds[:, 0, 0].tolist() == [2, 3]
