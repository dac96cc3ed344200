"""What `generate` and `check` refuse before the work, and what they print."""

from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.generation.sampler import LevelSampler
from tests.pcgrl import drawn
from tests.support import invoke

GAME = """size: 4x3
tiles:
  floor: {symbol: "\\x9b", probability: 0.9}
  wall: {symbol: "█", probability: 0.1, passable: false}
goals:
  "walls\\e[2J": {count: wall, want: 9}
"""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-n", 20000, "--out", "new/x.png"], "20,000 levels are too many for one picture"),
        (["-n", 200, "--out", "x.gif"], "too many for one picture"),
        (["-n", 10**9], "1,000,000,000 levels are over the limit of 1,000,000"),
        (["--oversample", 10**9], "over the limit"),
        (["-n", 50000, "--size", "128x128"], "at this size"),
        (["-n", 200000, "--out", "x.tmx"], "Tiled maps are over the limit"),
        (["--minutes", "nan"], "minutes must be a number"),
        (["--out", "a.txt", "--out", "b.png"], "it takes one value, and got a.txt and b.png"),
        (["--target", "path-length=20", "--target", "Path_Length=30"], "is given twice"),
        (["--out", "x.bmp"], "its name must end in"),
        (["--out", "x.xsb"], "XSB holds only sokoban"),
        (["--out", "old-100.tmx/new/x.txt"], "cannot write"),
        (["--out", "x" * 260 + ".txt"], "cannot write"),
        (["--out", "old.tmx"], "old-100.tmx is from another series"),
        (["--out", "folder.tmx"], "folder-002.tmx: it is a folder"),
        (["--out", "x.tmx", "--tileset", "gone.tsx"], "cannot read gone.tsx"),
        (["--out", "x.tmx", "--tileset", "bare.tsx"], "no tile stands for empty"),
    ],
    ids=range(17),
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(flags, message, monkeypatch):
    monkeypatch.setattr(LevelSampler, "_verified", lambda *_: pytest.fail("the work began"))
    Path("old-100.tmx").touch()
    Path("folder-002.tmx").mkdir()
    Path("bare.tsx").write_text('<tileset tilecount="9"/>', "utf-8")
    before = set(Path().iterdir())
    result = invoke("pcgrl", "generate", "--game", "zelda", *flags)
    assert result.exit_code == 2
    assert message in result.stderr
    assert set(Path().iterdir()) == before


def test_a_games_text_cannot_command_the_terminal():
    Path("game.yaml").write_text(GAME, "utf-8")
    Path("level.txt").write_text("\x9b█", "utf-8")
    checked = invoke("pcgrl", "check", "level.txt", "--game", "game.yaml").stdout
    made = invoke("pcgrl", "generate", "--game", "game.yaml", "-n", 1, "--raw").stdout
    assert r"walls\x1b[2J is 1" in checked
    assert all(text in made for text in (r"walls\x1b[2J", r"\x9b", "█"))


@pytest.mark.parametrize("file", ["a.png", "a.tmx", "a.txt", "a.xsb"])
def test_levels_are_not_written_in_the_tiles_of_another_game(file):
    levels = [*drawn.levels("sokoban", "PCT"), *drawn.levels("zelda", "PKD")]
    with pytest.raises(rlkernel.InputError, match="different tiles"):
        rlkernel_pcgrl.write_levels(levels, file)
    assert not list(Path().glob("a*"))
