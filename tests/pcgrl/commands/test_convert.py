"""`convert`, and the rules that it and `check` take from a run or from the file."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import tiny_config
from rlkernel_pcgrl.games import sokoban
from tests.support import invoke

GAME = """size: 5x4
tiles:
  floor: {symbol: ".", probability: 0.7}
  wall: {symbol: "#", probability: 0.2, passable: false}
  hero: {symbol: H, probability: 0.05}
  exit: {symbol: E, probability: 0.05}
goals:
  way: {route: [hero, exit], want: 3..}
"""
CODE = "open('ran', 'w').close()\ndef rows(level): return len(level)\n"
OWN = "H.#\n..E\n\nH....#\n####.#\nE....#\n"
XSB = "#####\n#@$.#\n#####\n\n  ####\n###  #\n#.$ @#\n######\n"


def maps(file, game):
    return [level.map.tolist() for level in rlkernel_pcgrl.check(file, game)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run of GAME that asks for more than its file does, and one whose game has code."""
    folder = tmp_path_factory.mktemp("rules")
    (folder / "plain.yaml").write_text(GAME)
    (folder / "coded.yaml").write_text(GAME + '  rows: {function: "code.py:rows", want: 2}\n')
    (folder / "code.py").write_text(CODE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("plain", "coded"):
            game = {"use": f"{name}.yaml", "ranges": {"way": [9, None]}}
            changes = [{"env.game": None}, {"env.game": game, "stop.updates": 0, "evaluate": False}]
            rlkernel.run(tiny_config("pcgrl", folder), changes, out=name, quiet=True)
    for file in ("plain.yaml", "coded.yaml", "code.py"):
        (folder / file).unlink()
    return folder


@pytest.mark.slow
def test_a_run_lends_its_rules_without_its_game_file_model_or_rewards(runs):
    shutil.copytree(runs / "plain", "run", ignore=shutil.ignore_patterns("checkpoints"))
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("use: level_quality", "use: gone.py:score"))
    assert "gone.py" in config.read_text()
    Path("own.txt").write_text(OWN)
    assert invoke("pcgrl", "check", "own.txt", "--game", "run").stdout.splitlines()[:2] == [
        "level 1: playable (way 3), but way is 3, and should be 9 or more",
        "level 2: playable (way 10), and meets every goal",
    ]
    assert len(maps("own.txt", rlkernel.RunDirectory("run"))) == 2
    result = invoke("pcgrl", "convert", "run/artifacts/levels.jsonl", "--out", "a.txt")
    assert "Using the rules of run;" in result.stderr
    assert maps("a.txt", "run") == maps("run/artifacts/levels.jsonl", "run")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["check", "convert"])
def test_a_runs_game_runs_no_code_without_trust(runs, command):
    shutil.copytree(runs / "coded", "sent")
    config = Path("sent/config.yaml")  # Code that this process has already run would not run again.
    config.write_text(config.read_text().replace("close()", f"close() or '{command}'"))
    Path("own.txt").write_text(OWN)
    refused = invoke("pcgrl", command, "own.txt", "--game", "sent")
    assert (refused.exit_code, "--trust" in refused.stderr) == (2, True)
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel_pcgrl.check("own.txt", "sent")
    assert not Path("ran").exists()
    assert "rows 3" in invoke("pcgrl", command, "own.txt", "--game", "sent", "--trust").stdout
    assert Path("ran").exists()


def test_a_folder_does_not_hide_an_installed_game():
    Path("sokoban").mkdir()
    Path("in.xsb").write_text(XSB)
    assert len(maps("in.xsb", "sokoban")) == 2
    for game, message in [("./sokoban", "has no run.json"), ("runs/gone", "does not exist")]:
        assert message in invoke("pcgrl", "check", "in.xsb", "--game", game).stderr


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "xsb", "tmx", "tmj", "ldtk"])
def test_levels_of_mixed_sizes_go_there_and_back_with_no_game_named(suffix):
    Path("in.txt").write_text(XSB)
    assert invoke("pcgrl", "convert", "in.txt", "--out", f"out.{suffix}").exit_code == 0
    result = invoke("pcgrl", "convert", *sorted(Path().glob(f"out*.{suffix}")), "--out", "b.xsb")
    assert "Using the rules of sokoban" in result.stderr
    assert maps("b.xsb", "sokoban") == maps("in.txt", "sokoban")
    assert "Solution: lL\n" in Path("b.xsb").read_text()


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "tmx", "tmj", "ldtk"])
def test_a_file_names_its_yaml_game_which_is_used_unless_it_has_code(suffix):
    Path("game.yaml").write_text(GAME)
    Path("twin.yaml").write_text(GAME)
    Path("own.txt").write_text(OWN)
    invoke("pcgrl", "convert", "own.txt", "--game", "game.yaml", "--out", f"out/a.{suffix}")
    file = min(Path("out").glob(f"a*.{suffix}"))
    assert Path.cwd().name not in file.read_text()
    result = invoke("pcgrl", "convert", file, "--out", "a.png")
    assert "Using the rules of game.yaml" in result.stderr
    with Image.open("a.png") as picture:
        assert picture.width > 5 * 24
    Path("game.yaml").unlink()
    assert "is of game.yaml, which is neither" in invoke("pcgrl", "convert", file).stderr
    Path("out/game.yaml").write_text(GAME + '  rows: {function: "code.py:rows", want: 2}\n')
    Path("out/code.py").write_text(CODE)
    assert "runs code; name its rules with --game" in invoke("pcgrl", "convert", file).stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("\ufeff\r\n;Game: Binary \r\n#.\r\n..", "Using the rules of Binary"),
        ('{"map": [[0, 1]], "game": "zelda"}', "Using the rules of zelda"),
        ("#.\n..", "does not say which game it is of; name its rules with --game"),
        ('{"map": [[0, 1]]}', "does not say which game"),
        ("; game: code:Game\n#.", "is of the game code:Game, which is not installed"),
        ("; game: code.py\n#.", "is of the game code.py, which is not installed"),
    ],
)
def test_a_game_is_taken_only_if_the_file_names_it(content, said):
    Path("in.txt").write_text(content, "utf-8")
    Path("code.py").write_text(CODE)
    result = invoke("pcgrl", "convert", "in.txt")
    assert said in result.stderr
    assert result.exit_code == (0 if "rules of" in said else 2)
    assert not Path("ran").exists()


@pytest.mark.slow
def test_a_game_is_not_recorded_as_the_installed_one_that_it_extends():
    class Sokoban(sokoban.Sokoban):
        pass

    Path("in.xsb").write_text(XSB)
    for number, game in enumerate([Sokoban(), "sokoban-large"]):
        rlkernel_pcgrl.write_levels(rlkernel_pcgrl.check("in.xsb", game), f"{number}.jsonl")
    assert '"game": ""' in Path("0.jsonl").read_text()
    assert '"game": "sokoban-large"' in Path("1.jsonl").read_text()


@pytest.mark.parametrize(("source", "out"), [("in.xsb", "in.xsb"), ("a-001.tmx", "a.tmx")])
def test_a_file_is_not_converted_onto_itself(source, out):
    Path("in.xsb").write_text("Title: kept\n#####\n#@$.#\n#####\n")
    invoke("pcgrl", "convert", "in.xsb", "--out", "a.tmx")
    before = Path(source).stat().st_mtime_ns
    assert f"{source} is an input" in invoke("pcgrl", "convert", source, "--out", out).stderr
    assert Path(source).stat().st_mtime_ns == before


def test_levels_that_the_solver_gives_up_on_are_still_written():
    Path("in.xsb").write_text("#########\n#@ $   .#\n#       #\n#########\n")
    result = invoke("pcgrl", "convert", "in.xsb", "--out", "out.xsb", "--budget", 2)
    assert "the solver gave up on 1" in result.stderr
    assert maps("out.xsb", "sokoban") == maps("in.xsb", "sokoban")
