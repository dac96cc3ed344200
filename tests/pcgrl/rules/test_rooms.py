"""Statistics of the graph of rooms, on a grid and in free-form levels."""

import collections

import numpy as np
import pytest

import rlkernel
from rlkernel_pcgrl.formats import picture
from rlkernel_pcgrl.grid.rooms import RoomGraph
from tests.pcgrl import drawn

pytestmark = pytest.mark.slow
GAME = """\
size: 15x10
tiles:
  floor: {symbol: ".", probability: 1}
  wall: {symbol: "#", passable: false}
  water: {symbol: "~", passable: false}
  player: {symbol: P}
  key: {symbol: k}
  door: {symbol: D, opened_by: key}
  boss: {symbol: B}
  monster: {symbol: M}
goals:
  rooms: {rooms: all, want: 0..}
  guarded: {rooms: monster, want: 0..}
  loops: {loops: rooms, want: 0..}
  area: {room_area: boss, want: 0..}
  exits: {room_exits: boss, want: 0..}
  company: {in_room: monster, with: player, want: 0..}
  depth: {rooms_between: [player, boss], want: 0..}
"""
ON_GRID = GAME + "rooms: {size: 5x5}\n"
RING = """\
###############
#PM.##...##...#
#.k......DD.B.#
#...##...##...#
##.####.#######
##.####.#######
#...##...######
#.M......######
#.M.##...######
###############
"""
CAVE = """\
.......#####...#
.P~~~........B.#
..~~~..#####...#
.......#####.###
#M#.########.###
###.####...#####
###......M.#####
########...#####
"""


def measured(game, rows):
    (level,) = drawn.levels(game, rows)
    return {name: int(value[0]) for name, value in level.game.stats(level.map[None]).items()}


@pytest.mark.parametrize("game", [GAME, ON_GRID])
def test_a_grid_and_passages_give_the_same_graph(game):
    expected = {"rooms": 5, "guarded": 2, "loops": 1, "exits": 1, "company": 1, "depth": 2}
    assert measured(game, RING) == expected | {"area": 10 if game is ON_GRID else 9}


def test_a_room_that_cannot_be_crossed_does_not_join_its_doorways():
    flooded = RING.replace("#.k......DD", "#.k...~~.DD").replace("#PM.##...#", "#PM.##~~~#")
    stats = measured(ON_GRID, flooded)
    assert (stats["rooms"], stats["loops"], stats["depth"]) == (5, 0, 4)


def test_ponds_and_alcoves_are_parts_of_their_rooms():
    assert measured(GAME, CAVE) == {
        "rooms": 3,
        "guarded": 2,
        "loops": 0,
        "area": 9,
        "exits": 1,
        "company": 1,
        "depth": 1,
    }


def test_a_wide_door_parts_two_rooms():
    assert measured(GAME, "Pk.D...\n...D.B.\n...D...\n")["rooms"] == 2


def test_a_boss_that_blocks_is_reached_from_beside_it():
    game = ON_GRID.replace("symbol: B", "symbol: B, passable: false")
    assert measured(game, RING)["depth"] == 2


def test_a_boss_in_a_passage_is_a_fault():
    (level,) = drawn.levels(GAME, CAVE.replace("......B.", "...B...."))
    assert "area needs boss in a room, and none in a passage" in level.faults


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5x5", "4x5", "a level of 15x10 cannot be cut into rooms of 4x5"),
        ("with: player, ", "", "in_room needs with"),
        ("[player, boss]", "player", "rooms_between takes a start and an end"),
        ("loops: rooms", "loops: boss", "rooms"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(rlkernel.InputError, match=message):
        drawn.levels(ON_GRID.replace(old, new), RING)


def plain_graph(room, is_open):
    """Return each open cell's node, named by its least cell, and the nodes beside each."""
    node = {tuple(cell): tuple(cell) for cell in np.argwhere(is_open).tolist()}
    pairs = [((y, x), b) for y, x in node for b in [(y + 1, x), (y, x + 1)] if b in node]
    while apart := [(a, b) for a, b in pairs if room[a] == room[b] and node[a] != node[b]]:
        for a, b in apart:
            node[a] = node[b] = min(node[a], node[b])
    beside = collections.defaultdict(set)
    for a, b in pairs:
        if node[a] != node[b]:
            beside[node[a]].add(node[b])
            beside[node[b]].add(node[a])
    return node, beside


@pytest.mark.parametrize("size", [None, (4, 3)])
def test_a_batch_has_the_depths_and_exits_of_a_plain_search(size):
    is_open = np.random.default_rng(0).random((30, 12, 16)) < 0.8
    is_open[:, 0, 0], start = True, np.zeros_like(is_open)
    start[:, 0, 0] = True
    graph = RoomGraph.on_grid(is_open, size) if size else RoomGraph.free_form(is_open, ~is_open)
    for room, cells, depths in zip(graph.room, is_open, graph.depths(start), strict=True):
        node, beside = plain_graph(room, cells)
        hops, front = {}, {node[0, 0]}
        for depth in range(len(node)):
            hops |= dict.fromkeys(front, -(-depth // graph.edges_per_doorway))
            front = {other for each in front for other in beside[each]} - hops.keys()
        assert [depths[cell] for cell in node] == [hops.get(n, -1) for n in node.values()]
        for number in set(room[cells].tolist()) - {0}:
            assert graph.exits[number] == sum(len(beside[n]) for n in beside if room[n] == number)


def test_a_pool_beside_a_passage_is_no_room():
    assert measured(GAME, "P......B\n##~~~###\n##~~~###\n")["rooms"] == 0
    assert measured(GAME, "P...B\n~~.~~\n~~.~~\n")["rooms"] == 1


def test_pictures_tint_rooms_but_not_passages():
    (level,) = drawn.levels(GAME, RING)
    (plain,) = drawn.levels(GAME.split("  rooms:")[0] + "  keys: {count: key, want: 1}\n", RING)
    tinted, bare = (
        np.array(picture.draw(each.game, each.map, side=4, walls=(0, 0)))[::4, ::4]
        for each in (level, plain)
    )
    assert (tinted[4, 2] == bare[4, 2]).all()
    assert len({tuple(tinted[cell]) for cell in [(4, 2), (6, 1), (6, 8)]}) == 3
