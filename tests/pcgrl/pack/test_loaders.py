"""The loader of each language, run on its own runtime, against the one in Python."""

import collections
import os
import shutil
from pathlib import Path

import pytest
from gdtoolkit.parser import parser

import rlkernel
from rlkernel_pcgrl.pack import loader
from rlkernel_pcgrl.pack.format import Choice, Pack, Slot, Template, encode, read
from tools.pcgrl import engines

LOADERS = Path(loader.__file__).with_name("loaders")
# The symbols are those that JSON escapes, and those that take two UTF-16 units.
POOL = (
    Choice(("..\\", '."😀'), 1, (0, 1, 3), ((1,), ())),
    Choice(("~~.", "..."), 3, (2, 3, 4, 5), ((), (4, 5))),
)
PACK = Pack(
    game="odd.yaml",
    tiles={"floor": ".", "]": "}"},
    background="#",
    statistics=["size", "twist"],
    items=["é", "🐉"],
    layouts=[
        Template(8, 4, (2 * n, n % 3), (Slot(n % 2, 0, POOL, "éé🐉"), Slot(5, 2, POOL, "🐉")))
        for n in range(9)
    ],
)


def stats(targets):
    return {tuple(loader.generate(PACK, seed, targets).stats.values()) for seed in range(100)}


@pytest.mark.slow
@pytest.mark.parametrize("engine", engines.COMMANDS)
def test_each_language_makes_the_same_floors_and_refuses_the_same_mistakes(engine):
    if not engines.is_installed(engine) and not os.getenv("CI"):
        pytest.skip(f"needs {engine}")
    folder = shutil.copytree(LOADERS, Path("levels"))
    (folder / "pack.json").write_text(encode(PACK), "utf-8")
    seeds = [*range(200), 2**31 - 1, 2**31, 2**32 - 1]
    requests = [(seed, t) for seed in seeds for t in ({}, {"size": 5}, {"twist": 7, "size": -2})]
    mistakes = [(1, {"sizes": 1}), (-1, {}), (2**32, {})]
    expected = [loader.generate(PACK, *request) for request in requests]
    assert engines.floors(engine, folder, requests + mistakes) == [*expected, None, None, None]


def test_the_gdscript_loader_parses_as_that_of_godot_4():
    tree = parser.parse((LOADERS / "levels.gd").read_text("utf-8"))
    assert "generate" in [header.children[0] for header in tree.find_data("func_header")]


def test_the_generator_is_mulberry32():
    random = loader.Mulberry32(1)
    assert [random.below(2**32) for _ in range(3)] == [2693262067, 11749833, 2265367787]


def test_a_target_gives_all_of_the_nearest_layouts():
    assert len(stats({})) == 9
    assert stats({"size": 4}) == {(4, 2)}
    assert stats({"size": 5}) == {(4, 2), (6, 0)}
    assert stats({"size": 99}) == {(16, 2)}
    assert stats({"twist": 0}) == {(0, 0), (6, 0), (12, 0)}


def test_pieces_are_drawn_by_weight_and_items_take_their_marks_first():
    floors = (loader.generate(PACK, seed).rows for seed in range(4000))
    pieces = collections.Counter(rows[2][5:] + rows[3][5:] for rows in floors)
    shares = {piece: count / 4000 for piece, count in pieces.items()}
    marked = dict.fromkeys(["~~..🐉.", "~~...🐉"], 3 / 8)
    unmarked = dict.fromkeys(['🐉.\\."😀', '.🐉\\."😀', '..\\🐉"😀'], 1 / 12)
    assert shares == pytest.approx(marked | unmarked, abs=0.02)


def test_no_item_replaces_another():
    cells = ["".join(loader.generate(PACK, seed).rows) for seed in range(200)]
    assert {(each.count("é"), each.count("🐉")) for each in cells} == {(2, 2)}


def test_a_pack_is_read_as_it_was_written():
    Path("pack.json").write_text(encode(PACK), "utf-8")
    assert read(".") == read("pack.json") == PACK


@pytest.mark.parametrize(
    ("content", "problem"),
    [("[1]", "is not a pack"), ('{"format": 1}', "is not a pack"), ('{"format": 2}', "format 2")],
)
def test_another_file_is_refused(content, problem):
    Path("pack.json").write_text(content)
    with pytest.raises(rlkernel.InputError, match=problem):
        read(".")
