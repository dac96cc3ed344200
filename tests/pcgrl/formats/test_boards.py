"""No line that looks like part of a board is dropped in silence."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.loading.games import find_game

ROOM = "#######\n#     #\n# @$. #\n#     #\n#######\n"
ONE_LINE = "7#|#5-#|#-@$.-#|#5-#|7#\n"
RAGGED = ["  ####", "###  #", "#.$@ ##", "# *#  #", "#     #", "##*####"]
PLAIN = "#######\n#.....#\n#.PCT.#\n#.....#\n#######\n"


def read(content, game="sokoban", file=Path("levels.txt")):
    file.write_text(content, encoding="utf-8")
    return [level.tolist() for level in read_levels(file, find_game(game))]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        (f"{ROOM}\n{ONE_LINE}\n{ROOM}", 3),
        (ONE_LINE * 3, 3),
        (f"{ROOM}-------\n{ROOM}", 2),
        ("7#|#5-#|\n#-@$.-#\n#5_#|7#|", 1),
        ("7#\n#5 #\n# @$. #\n#5 #\n7#", 1),
        ("2(3(#))#|#2(2-)-#|#-pb.-#|#5-#|7#", 1),
        ("#######|#     #|# @$. #|#     #|#######", 1),
        (ROOM.replace("@$", "pb").replace(" ", "-"), 1),
        (f":: Wall: #  # ::\n::  --3#|3#-#|#pb.#|5#\nGame: Sokoban\n\n#1\n{ROOM}", 1),
        (f"## Level 1\n{ROOM}##### 2 #####\n{ROOM}\n* * *\n\n1.\n{ROOM}2024-01-05", 3),
        (f"{ROOM}Title: #1 of #2\n\nSolution 1/1\n3r2(dr)R*\n[]U{{ul}}\n\nTwo\n---\n{ROOM}", 2),
    ],
)
def test_each_form_of_sok_gives_the_same_board(content, count):
    assert read(content) == read(PLAIN) * count


def test_crates_on_targets_may_be_the_wall_and_a_row_may_be_empty():
    (level,) = read(" ###\n-\n*###*\n*+$ *\n*****")
    assert (len(level), level[3]) == (5, [5, 6, 3, 0, 5])
    assert read("#####\n#Pb-#\n#B--#\n#####") == read("#####\n#+$ #\n#*  #\n#####")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROOM.replace(". #\n", ". #\n# $#  # <- hard\n#   . #\n"), "line 4: '<' is not"),
        (ROOM.replace(". #\n", ". #\n# $o  #\n# $o  #\n"), "line 4: 'o' is not"),
        (f"{ROOM}\n" + ROOM.replace("#######", "###x###"), "line 7: 'x' is not"),
        (f"{ROOM}\n" + ROOM.replace("\n", "\n\t"), r"line 8: '\\t' is not"),
        (f"{ROOM}\n> #####\n> #@$.#\n> #####", "line 7: '>' is not"),
        (f"{ROOM}\nThe second of these puzzles: {ONE_LINE}", "line 7: 'T' is not"),
        (
            f"{ROOM}\n{ONE_LINE.replace('5-', '5(-')}",
            "line 7: the run-length encoding is malformed",
        ),
        (f"{ROOM}\n999(999(999#))", "line 7: .* too large"),
        (ROOM.replace(". #\n", ". #\n\n"), "line 3: the player can walk off"),
        (ROOM.replace(". #\n", ". #\nsomething else\n"), "line 3: the player can walk off"),
        (ROOM.removesuffix("#######\n"), "line 4: the player can walk off"),
        (f"Game: Hexoban\n{ROOM}", "line 1: this is Hexoban"),
        (
            PLAIN.replace("\n#.....#\n#.P", "\n;.....#\n#.P"),
            "line 2: this comment looks like a row",
        ),
        ('{"map": [[0]], "Map": [[1]]}', 'line 1: "map" is given twice'),
        ('[\n{"map": [[0]]}\n]', "line 1: this is a JSON array"),
    ],
)
def test_what_would_cut_a_board_short_is_refused_by_line(content, message):
    with pytest.raises(rlkernel.InputError, match=message):
        read(content)


@pytest.mark.slow
@given(st.integers(0, 5), st.integers(0, 7), st.sampled_from(["o", "?", "é", " <- see the notes"]))
def test_a_slip_in_any_row_is_refused(tmp_path_factory, y, x, slip):
    file, rows = tmp_path_factory.getbasetemp() / "slip.xsb", RAGGED.copy()
    assert len(read(ROOM + "\n" + "\n".join(rows), file=file)) == 2
    rows[y] = rows[y] + slip if len(slip) > 1 else rows[y][:x] + slip + rows[y][x + 1 :]
    with pytest.raises(rlkernel.InputError, match=rf"line {7 + y}:"):
        read(ROOM + "\n" + "\n".join(rows), file=file)


@pytest.mark.parametrize(("game", "level"), [("zelda", ".P.#.#\n#.#K.D\n"), ("sokoban", PLAIN)])
def test_symbols_may_have_a_space_between_them(game, level):
    assert read(re.sub(r"(?<=.)(?=.)", " ", level), game) == read(level, game)


@pytest.mark.parametrize("content", ["#####\n#PKD#\n#   #\n#####", "# . #\n# PKD #"])
def test_other_spaces_are_named(content):
    with pytest.raises(rlkernel.InputError, match="a space is no tile"):
        read(content, "zelda")


@pytest.mark.parametrize("suffix", ["xsb", "txt", "jsonl", "png", "tmx"])
def test_checked_levels_can_be_written_as_they_come(suffix):
    Path("in.sok").write_text(ONE_LINE * 2, encoding="utf-8")
    rlkernel_pcgrl.write_levels(rlkernel_pcgrl.check("in.sok", "sokoban"), f"out.{suffix}")
    files = list(Path().glob(f"out*.{suffix}"))
    assert len(files) == (2 if suffix == "tmx" else 1)
    if suffix != "png":
        again = [level for file in files for level in rlkernel_pcgrl.check(file, "sokoban")]
        assert [level.details["solution"] for level in again] == ["R", "R"]
