"""The manual's examples, run as they are printed."""

import re
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from tests.support import invoke

DOCS = Path(__file__).parents[2] / "docs"
SHORT = {"stop.updates": 2, "trainer.n_envs": 8, "trainer.episodes": 4}


def save_example(page, holding, name):
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
    (block,) = (block for block in blocks if holding in block)
    Path(name).write_text(block, "utf-8")


def test_a_reward_in_one_file():
    save_example("writing-plugins.md", "class Symmetry", "symmetry.py")
    result = invoke(
        "run", "pcgrl/zelda", "rewards.symmetry.use=symmetry.py:Symmetry", "--out", "run",
        *(f"{key}={value}" for key, value in SHORT.items()),
    )  # fmt: skip
    assert result.stdout.endswith("--trust\n")
    assert rlkernel.RunDirectory("run").metrics()["rewards/symmetry"].value.any()
    Path("symmetry.py").unlink()
    assert len(rlkernel_pcgrl.generate("run", 2, raw=True)) == 2


def test_a_game_in_one_file_learns_and_makes_levels():
    save_example("pcgrl-games.md", "class Escape", "escape.py")
    settings = {"env.game": "escape.py:Escape"}
    run = rlkernel.run("pcgrl/zelda", settings | {"stop.updates": 15, "trainer.episodes": 60})
    wins = {row.system: row for row in run.results() if row.measure == "wins"}
    assert wins["untrained"].high < wins["trained"].low
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel_pcgrl.generate(run, 5)
    rlkernel_pcgrl.write_levels(rlkernel_pcgrl.generate(run, 5, trust=True), "levels.txt")
    checked = rlkernel_pcgrl.check("levels.txt", "escape.py:Escape")
    assert [level.stats["way"] >= 12 for level in checked] == [True] * 5


@pytest.mark.parametrize(
    ("page", "holding"), [("config.md", "name: zelda "), ("pcgrl-trainer.md", "use: gymnasium")]
)
def test_a_printed_config_trains(page, holding):
    save_example(page, holding, "config.yaml")
    assert rlkernel.run("config.yaml", SHORT).status() == "finished"
