import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.games.sokoban import solver
from rlkernel_pcgrl.games.zelda import Zelda
from tests.support import invoke
from tools.pcgrl import plain

GOLDEN = Path(__file__).parents[1] / "golden"
SHAPES = array_shapes(min_dims=2, max_dims=2)

# Model-written levels, laid out in the ways that published collections are.
COLLECTION = """\
Title: Small puzzles, née 1999
##########

; 1
#####
#@$.#
#####
Title: One push

Level 2 #two
    ####
#####  #
#+ $ * #  ; a crate on its target
#     ##
#######

'A hollow in the wall'
########
#-@$.# #
########
; stuck
####
#$@#
#. #
####
"""

FOUR_CRATES = """\
##########
#.       #
#  $  #  #
#   #  $ #
#.   @   #
#  #   # #
# $   $  #
#    #  .#
#.       #
##########
"""


def check(content, game, *flags, name="levels.txt"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return invoke("pcgrl", "check", name, "--game", game, *flags)


def verdicts(content, game, *flags):
    return [json.loads(line) for line in check(content, game, "--json", *flags).stdout.splitlines()]


@pytest.mark.parametrize("game", ["binary", "zelda", "sokoban"])
def test_json_gives_each_levels_statistics_in_order(golden, game):
    found = verdicts((GOLDEN / f"{game}.jsonl").read_text(), game)
    for verdict, row in zip(found, golden(game), strict=True):
        assert verdict["stats"]["regions"] == row["stats"]["regions"]
        assert verdict["playable"] or verdict["faults"]
        if game == "sokoban":
            assert (verdict["playable"], len(verdict["solution"] or "")) == (
                bool(row["optimal"]),
                row["optimal"] or 0,
            )
        else:
            assert verdict["win"] is (None if game == "binary" else row["win"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_published_collection_is_read_as_it_stands(encoding, newline):
    found = verdicts(COLLECTION.replace("\n", newline).encode(encoding), "Sokoban")
    assert [each["solver"] for each in found] == ["solved", "solved", "solved", "unsolvable"]
    assert (found[0]["solution"], found[1]["stats"]["crate"], found[1]["stats"]["target"]) == (
        "R",
        2,
        2,
    )


@pytest.mark.slow
def test_the_default_budget_solves_ten_by_ten_with_four_crates():
    (solved,), (undecided,) = (
        verdicts(FOUR_CRATES, "sokoban", *f) for f in ([], ["--budget", 200_000])
    )
    level = [[" #@$.".index(symbol) for symbol in row] for row in FOUR_CRATES.splitlines()]
    assert plain.solves(level, solved["solution"])
    assert (undecided["solver"], undecided["playable"], undecided["win"]) == (
        "undecided",
        None,
        None,
    )


def test_a_level_is_solved_once(monkeypatch):
    calls, solve = [], solver.solve
    monkeypatch.setattr(solver, "solve", lambda *given: calls.append(given) or solve(*given))
    assert verdicts("P.C.T", "sokoban")[0]["solution"] == "rRR"
    assert len(calls) == 1


@given(st.data())
@settings(max_examples=40)
def test_text_is_read_however_it_was_saved(tmp_path_factory, data):
    levels = data.draw(
        st.lists(arrays(np.int8, SHAPES, elements=st.integers(0, 7)), min_size=1, max_size=3)
    )
    spell, gap, end, newline, encoding = (
        data.draw(st.sampled_from(choices))
        for choices in (
            [str.upper, str.lower],
            ["\n", " \n\n", "; née\n"],
            ["\n", " \t\n"],
            ["\n", "\r\n", "\r"],
            ["utf-8", "utf-8-sig"],
        )
    )
    blocks = ["".join("".join(".#PKDBSX"[t] for t in row) + end for row in each) for each in levels]
    file = tmp_path_factory.getbasetemp() / "niveaux d'été.TXT"
    file.write_text(spell(gap + gap.join(blocks)), encoding, newline=newline)
    found = rlkernel_pcgrl.check(file, Zelda())
    assert [level.map.tolist() for level in found] == [level.tolist() for level in levels]


def test_faults_are_given_in_words():
    levels = "P.K#D\n\n; another\npp..b\n##.##\n#k#.d\n\nP.K.D\n...BS\n"
    assert check(levels, "zelda").stdout.splitlines() == [
        "level 1: not playable: the door is walled in; "
        "the number of enemies is 0, and should be 2 to 5",
        "level 2: not playable: the number of players is 2, and should be 1; "
        "the number of enemies is 1, and should be 2 to 5; "
        "the number of separate regions is 3, and should be 1",
        "level 3: playable (path-length 4), "
        "but the way to key and door is 4, and should be 16 or more",
        "1 of 3 playable.",
    ]


@pytest.mark.parametrize(
    ("game", "suffix"),
    [
        ("binary", "txt"),
        ("zelda", "txt"),
        ("zelda", "jsonl"),
        ("sokoban", "txt"),
        ("sokoban", "xsb"),
    ],
)
def test_what_is_written_reads_back(game, suffix):
    levels = [
        level
        for level in rlkernel_pcgrl.check(GOLDEN / f"{game}.jsonl", game)
        if level.playable or suffix != "xsb"
    ]
    rlkernel_pcgrl.write_levels(levels, f"levels.{suffix}")
    again = list(rlkernel_pcgrl.check(f"levels.{suffix}", game))
    assert [level.verdict() for level in again] == [level.verdict() for level in levels]
    assert (
        suffix != "xsb"
        or f"Solution: {levels[-1].details['solution']}\n" in Path("levels.xsb").read_text()
    )


@pytest.mark.parametrize(
    ("content", "game", "message"),
    [
        ("\n\n", "zelda", "holds no level"),
        ("P.K\n..\n", "zelda", "line 2: row 2 has 2 tiles, but the first has 3"),
        ("P.K\n.?D", "zelda", "level 1 has no tile at 1, 1; only a sketch"),
        ("\nP.Z\n", "zelda", "line 2: 'Z' is no tile"),
        ('{"map": [[0]]}\n{"map": [[0, 1], [0]]}', "binary", "line 2: row 2 has 1 tiles"),
        ('{"map": [[2]]}', "binary", "2 is no tile of this game, which has 0 to 1"),
        ('{"level": []}', "binary", 'whose "map" is a list'),
        ('{"map": [[0]]', "binary", "one JSON object on each line"),
        ("#####\n#@$.#\n# ? #\n#####", "sokoban", "line 3: '?' is not one of XSB's symbols"),
        (COLLECTION, "zelda", "check it with --game sokoban"),
        ("." * 1001, "binary", "over the limit of 1000"),
        ("P.K".encode("utf-16"), "zelda", "save it as UTF-8"),
        ("P.K", "zleda", "did you mean 'zelda'"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_line(content, game, message):
    result = check(content, game)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.slow
@given(st.text('# @$.*+PC;\n\n{}[],01"', max_size=40))
def test_any_text_is_judged_or_refused_but_never_crashes(tmp_path_factory, content):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_text(content)
    try:
        said = [level.playable or level.faults for level in rlkernel_pcgrl.check(file, "sokoban")]
    except rlkernel.InputError as error:
        said = [str(file) in str(error)]
    assert said
    assert all(said)
