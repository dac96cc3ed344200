"""The manual's commands and examples, run as they are printed but for less training."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats import jsonl
from tests.docs.shell import pages, run_page
from tests.support import DOCS, ROOT, save_example
from tools.pcgrl.plain_moves import Walker

SHORT = ["stop.updates=2", "trainer.n_envs=8", "trainer.episodes=4"]
BRIEFLY = ["stop.updates=30", "trainer.n_envs=48", "trainer.batch_size=96", "trainer.episodes=16"]
GENERATORS = {
    "runs/zelda": BRIEFLY,
    "runs/dungeon": ["stop.updates=12", "trainer.n_envs=32", "trainer.episodes=8"],
}
"""The runs that must learn enough for later commands to get levels from them."""
STYLED = ["stop.updates=4", "trainer.n_envs=8", "trainer.episodes=1", "evaluate=false"]
OWN_TESTS = {
    "own-maps.md",
    "pack.md",
    "rooms.md",
    "sokoban.md",
    "README.md",
    "engines.md",
    "guide.md",
    "platformers.md",
    "styled.md",
    "taste.md",
}
GAMES = ROOT / "plugins/pcgrl/rlkernel_pcgrl/games"
pytestmark = pytest.mark.slow


def shorten(words):
    if words[0] == "run":
        return [*words, *GENERATORS.get(words[-1], SHORT)]
    if words[:2] == ["pcgrl", "train"]:
        return [*words, "stop.steps=64", "trainer.n_envs=2", "trainer.episodes=4"]
    return ["5" if word == "500" else word for word in words]


def test_the_readme_goes_from_a_recipe_and_a_reward_to_levels():
    results = run_page(DOCS / "pcgrl/README.md", shorten)
    assert results[-1].stdout.endswith("5 of 5 playable.\n")
    (own,) = (result.stdout for result in results if "runs/walls" in result.stdout)
    assert "reward walls" in own
    assert own.endswith("--trust\n")
    Path("walls.py").unlink()
    assert len(rlkernel_pcgrl.generate("runs/walls", 2, raw=True)) == 2


def test_the_guide_goes_from_rules_to_levels():
    save_example("pcgrl/guide.md", "#" * 22, "floors.txt")
    save_example("pcgrl/guide.md", "P????", "vault.txt")
    Path("art.tsx").write_text('<tileset tilewidth="16" tileheight="16" tilecount="64"/>')
    results = run_page(DOCS / "pcgrl/guide.md", shorten)
    assert not any("Warning" in result.stderr for result in results)
    lengths = re.findall(r"path-length (\d+)\), and meets every goal", results[-1].stdout)
    assert [(int(length) - 30) // 5 for length in lengths] == list(range(5))
    assert len(list(Path("world").glob("*.tmx"))) == 5
    for level in rlkernel_pcgrl.check("levels/level-001.tmx", "dungeon.yaml"):
        rows = level.game.legend.rows(level.map)
        assert Walker(level.game, rows, shut="key").route("player", "exit") == -1

    save_example("pcgrl/README.md", "generate_by_search(", "script.py")
    Path("collection.xsb").write_text("#####\n#@$.#\n#####\n")
    script = re.sub(r'"runs/\w+", \d+', '"runs/dungeon", 5', Path("script.py").read_text())
    exec(script.replace(", 10,", ", 1,"), made := {})
    assert [len(made[name]) for name in ("levels", "curve", "previews", "searched")] == [5, 5, 1, 1]
    assert made["level"].playable


@pytest.mark.parametrize("page", ["styled.md", "platformers.md"])
def test_the_styled_pages_make_levels_that_meet_every_goal(page):
    shutil.copy(GAMES / "crypt.txt", ".")
    save_example("pcgrl/styled.md", "; shrines.txt", "shrines.txt")
    Path("maps").mkdir()
    floors = (GAMES / "crypt.txt").read_text().partition("\n")[2]
    Path("maps/floors.txt").write_text(re.sub(r"\w", ".", floors))

    def briefly(words):
        if words[0] == "run":
            return [*words, *STYLED]
        return [*words, "-n", "1", "--size", "28x18"] if "--size" in words else words

    results = run_page(DOCS / "pcgrl" / page, briefly)
    written = [re.search(r"Wrote (\d+) .*; (\d+) meet", each.stdout) for each in results]
    assert {found[1] == found[2] for found in written if found} == {True}


def test_the_page_on_rooms_makes_floors_by_search_and_from_a_run():
    shutil.copy(GAMES / "keep.txt", ".")
    short = ["stop.updates=4", "trainer.n_envs=16", "evaluate=false", "validate=null"]
    results = run_page(DOCS / "pcgrl/rooms.md", lambda w: [*w, *short] if w[0] == "run" else w)
    written = [re.search(r"Wrote (\d+) .*; (\d+) meet", each.stdout) for each in results]
    assert [found.groups() for found in written if found] == [("4", "4"), ("5", "5"), ("4", "4")]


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


def test_levels_go_to_both_editors_and_back():
    assert run_page(DOCS / "pcgrl/engines.md", shorten)[-1].stdout.endswith("6 of 6 playable.\n")


def test_a_project_gets_the_game_that_the_page_shows_and_new_maps():
    shutil.copytree(ROOT / "examples/town", ".", dirs_exist_ok=True)
    shutil.copy("town.tmx", "sewers.tmx")
    page = DOCS / "pcgrl/own-maps.md"
    _, made, _ = run_page(page, lambda words: [*words, "-n", "2"] if "generate" in words else words)
    assert made.stdout.endswith("2 meet every goal.\n")
    rlkernel_pcgrl.init_game("town.tmx", "game.yaml", force=True)
    assert Path("game.yaml").read_text() in page.read_text("utf-8")


def test_a_pack_is_written_and_previewed():
    for name in ("keep.yaml", "keep.txt"):
        shutil.copy(GAMES / name, ".")
    results = run_page(DOCS / "pcgrl/pack.md", lambda words: [*words, "-n", "6"])
    assert results[-1].stdout.endswith("6 meet every goal.\n")
    save_example("pcgrl/pack.md", "write_pack(", "script.py")
    assert len(runpy.run_path("script.py")["levels"]) == 6


def test_marks_become_levels():
    rows = map(
        json.loads, jsonl.encode(rlkernel_pcgrl.generate_by_search("zelda", 40)).splitlines()
    )
    marked = [json.dumps(row | {"liked": row["stats"]["enemies"] > 3}) for row in rows]
    Path("marks.jsonl").write_text("\n".join(marked))

    def keep_attempts_of_the_short_run(words):
        return [*words, "--raw"] if "generate" in words and "runs/mine" in words else shorten(words)

    results = run_page(DOCS / "pcgrl/taste.md", keep_attempts_of_the_short_run)
    assert "Learnt from 40 marks: more bat/scorpion/spider tiles" in results[1].stderr
    save_example("pcgrl/taste.md", "learn_taste(", "script.py")
    assert len(runpy.run_path("script.py")["levels"]) == 4


def test_large_sokoban_goes_from_a_run_to_a_checked_pack():
    def shorten_and_keep_attempts(words):
        return [*words, "--raw", "-n", "2"] if "generate" in words else shorten(words)

    results = run_page(DOCS / "pcgrl/sokoban.md", shorten_and_keep_attempts)
    assert results[-1].stdout.endswith("2 of 2 playable.\n")
    save_example("pcgrl/sokoban.md", "??#TT???", "sketch.txt")
    assert rlkernel_pcgrl.generate_by_search("sokoban-large", 1, sketch="sketch.txt")


@pytest.mark.parametrize(
    "page",
    [page for page in pages("pcgrl") if page.name not in OWN_TESTS],
    ids=lambda page: page.name,
)
def test_each_other_pages_commands_run(page):
    run_page(page, shorten)
    assert {rlkernel.RunDirectory(run).status() for run in Path("runs").iterdir()} == {"finished"}


def test_the_examples_commands_run(install):
    example = ROOT / "examples/level_reward"
    source = (example / "rlkernel_symmetry.py").read_text("utf-8")
    install("mirrors", source, "[rlkernel.rewards]\nsymmetry = mirrors:score")
    results = run_page(example / "README.md", lambda words: [*words, *SHORT])
    assert "reward symmetry" in results[-1].stdout
