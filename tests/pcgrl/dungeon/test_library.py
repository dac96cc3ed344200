from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.dungeon.doorways import EAST, NORTH, SOUTH, WEST
from rlkernel_pcgrl.dungeon.layout import PASSAGE, WALL, Lattice, Layout, fill
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.loading.games import find_game

KEEP = Path(rlkernel_pcgrl.__file__).with_name("games") / "keep.yaml"
GAME = """size: 16x14
examples: [floor.txt]
rooms: {size: 8x7}
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  water: {symbol: "~", passable: false}
  player: {symbol: P}
  key: {symbol: k}
  door: {symbol: D, opened_by: key}
goals:
  players: {count: player, want: 1}
  regions: {regions: passable, want: 1}
"""
FLOOR = """\
################
#k.....##......#
#......##......#
#..............#
#......##......#
#......##~~~~~~#
###..###########
###..###########
#......#########
#......#########
#......#########
#......#########
#......#########
################
"""


def windows(rooms):
    cells = np.lib.stride_tricks.sliding_window_view(rooms, (3, 3), (1, 2))
    return {window.tobytes() for window in cells.reshape(-1, 9)}


@pytest.fixture
def learn(tmp_path):
    def learn(floor=FLOOR, game=GAME):
        (tmp_path / "floor.txt").write_text(floor)
        (tmp_path / "game.yaml").write_text(game)
        return Library.learn(find_game(tmp_path / "game.yaml"))

    return learn


def test_rooms_are_counted_without_their_doorways_and_share_with_their_flips(learn):
    assert sorted(learn().frequencies) == pytest.approx([1 / 6, 1 / 6, 2 / 3])
    assert len(learn(game=GAME + "style: {mirror: false}").rooms) == 2


def test_doorways_have_the_place_and_width_of_the_examples(learn):
    cells = learn().doorways.cells
    assert np.argwhere(cells[NORTH]).tolist() == [[0, 3], [0, 4]]
    assert np.argwhere(cells[EAST]).tolist() == [[3, 7]]


def test_a_room_does_not_fit_a_doorway_that_its_water_blocks(learn):
    library = learn()
    fitting = library.fits.sum(0)
    assert fitting[1 << EAST | 1 << WEST] == 3
    assert fitting[1 << SOUTH] == 2
    assert fitting[1 << NORTH | 1 << SOUTH] == 1


def test_every_filling_is_in_one_piece_and_reads_back_as_its_layout(learn):
    library, rng = learn(), np.random.default_rng(0)
    links = np.array([PASSAGE, WALL, library.doors[0], PASSAGE])
    items = np.array([[1, 0], [0, 3], [0, 0], [0, 1]])
    layout = Layout(Lattice(2, 2), np.ones(4, bool), links, items)
    levels = np.array([fill(layout, library, rng) for _ in range(30)])
    assert library.game.stats(levels)["regions"].tolist() == [1] * 30
    for level in levels:
        read = Layout.read(level, library)
        assert (read.links == links).all()
        assert (read.items == items).all()


def test_an_item_goes_where_the_examples_have_it(learn):
    library = learn(game=GAME + "style: {mirror: false}")
    links, items = np.array([WALL, WALL, PASSAGE, WALL]), np.array([[0, 1], *[[0, 0]] * 3])
    layout = Layout(Lattice(2, 2), np.array([True, False, True, False]), links, items)
    level = fill(layout, library, np.random.default_rng(0))
    assert library.game.legend.rows(level)[1].startswith("#k.")


@pytest.mark.parametrize(
    ("floor", "problem"),
    [
        (FLOOR.replace("#", ".", 1), "no wall at its corner"),
        (FLOOR.replace("###..###", "########"), "need a doorway"),
        (FLOOR + "#" * 16, "cannot be cut"),
    ],
)
def test_examples_that_are_not_a_grid_of_rooms_are_refused(learn, floor, problem):
    with pytest.raises(rlkernel.InputError, match=problem):
        learn(floor)


def test_new_rooms_are_whole_and_made_of_the_drawn_rooms_windows(learn):
    floors, game = KEEP.with_suffix(".txt").read_text(), KEEP.read_text().replace("keep", "floor")
    drawn, more = learn(floors, game), learn(floors, game.replace("13x9}", "13x9, new: 10}"))
    new = more.rooms[len(drawn.rooms) :]
    flips = [{np.flip(room, axes).tobytes() for axes in [(), 0, 1, (0, 1)]} for room in new]
    assert len({min(each) for each in flips}) == 10
    assert not set().union(*flips) & {room.tobytes() for room in drawn.rooms}
    assert windows(new) <= windows(drawn.rooms)
    assert not more.pockets.any()
    assert more.frequencies[len(drawn.rooms) :].sum() == pytest.approx(
        10 / (10 + 41)
    )  # 41 are drawn.


def test_one_drawn_room_gives_no_new_ones(learn):
    assert len(learn(FLOOR.replace("~", "."), GAME.replace("8x7}", "8x7, new: 5}")).rooms) == 1
