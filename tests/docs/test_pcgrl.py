"""The manual's examples, run as they are printed."""

import re
import runpy
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from tests.support import DOCS, invoke, save_example

SHORT = {"stop.updates": 2, "trainer.n_envs": 8, "trainer.episodes": 4}
BRIEFLY = ["stop.updates=30", "trainer.n_envs=48", "trainer.batch_size=96", "trainer.episodes=16"]


def test_a_reward_in_one_file():
    save_example("kernel/writing-plugins.md", "class Symmetry", "symmetry.py")
    result = invoke(
        "run", "pcgrl/zelda", "rewards.symmetry.use=symmetry.py:Symmetry", "--out", "run",
        *(f"{key}={value}" for key, value in SHORT.items()),
    )  # fmt: skip
    assert result.stdout.endswith("--trust\n")
    assert rlkernel.RunDirectory("run").metrics()["rewards/symmetry"].value.any()
    Path("symmetry.py").unlink()
    assert len(rlkernel_pcgrl.generate("run", 2, raw=True)) == 2


def test_the_guide_goes_from_rules_to_levels():
    """Each command and the Python as printed, with a shorter training and fewer levels."""
    save_example("pcgrl/guide.md", "size: 11x7", "dungeon.yaml")
    save_example("pcgrl/guide.md", "P????", "vault.txt")
    Path("art.tsx").write_text('<tileset tilewidth="16" tileheight="16" tilecount="64"/>')
    guide = (DOCS / "pcgrl/guide.md").read_text("utf-8").replace("-n 500", "-n 25")
    for command in re.findall(r"^rlkernel (.*)", guide, re.M):
        words = [file for word in command.split() for file in sorted(Path().glob(word)) or [word]]
        result = invoke(*words, *(BRIEFLY if command.startswith("run") else ()))
        assert (result.exit_code, "Warning" in result.stderr) == (0, False), result.output
    lengths = re.findall(r"path-length (\d+)\), and meets every goal", result.stdout)
    assert lengths == [str(length) for length in range(16, 41)]
    assert len(list(Path("world").glob("*.tmx"))) == 25
    results = rlkernel.RunDirectory("runs/dungeon").results()
    goals = {row.system: row for row in results if row.measure == "meets every goal"}
    assert goals["untrained"].high < goals["trained"].low

    save_example("pcgrl/README.md", "generate_by_search(", "script.py")
    Path("collection.xsb").write_text("#####\n#@$.#\n#####\n")
    script = re.sub(r'"runs/\w+", \d+', '"runs/dungeon", 5', Path("script.py").read_text())
    exec(script.replace(", 10,", ", 1,"), made := {})
    assert [len(made[name]) for name in ("levels", "curve", "searched")] == [5, 5, 1]
    assert made["level"].playable


def test_the_envs_are_made_by_name():
    save_example("pcgrl/games.md", "gymnasium.make(", "script.py")
    assert runpy.run_path("script.py")["envs"].num_envs == 256


def test_the_game_in_yaml_is_the_game_in_python_and_takes_a_function():
    save_example("pcgrl/own-game.md", "size: 8x6", "escape.yaml")
    save_example("pcgrl/own-game.md", "class Escape", "escape.py")
    save_example("pcgrl/own-game.md", "def rows_apart", "rules.py")
    save_example("pcgrl/own-game.md", "climb:", "goal.yaml")
    games = ["escape.yaml", "escape.py", "escape.py:Escape"]
    found = [rlkernel_pcgrl.generate_by_search(game, 1)[0] for game in games]
    assert len({(level.map.tobytes(), level.headline) for level in found}) == 1
    Path("climb.yaml").write_text(Path("escape.yaml").read_text() + Path("goal.yaml").read_text())
    (level,) = rlkernel_pcgrl.generate_by_search("climb.yaml", 1, targets={"climb": 5})
    assert sorted((level.map > 1).nonzero()[0]) == [0, 5]


@pytest.mark.parametrize(
    ("page", "holding"),
    [("kernel/config.md", "name: zelda "), ("pcgrl/trainer.md", "use: gymnasium")],
)
def test_a_printed_config_trains(page, holding):
    save_example(page, holding, "config.yaml")
    assert rlkernel.run("config.yaml", SHORT).status() == "finished"
