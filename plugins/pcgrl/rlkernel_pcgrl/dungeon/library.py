"""The distinct rooms of a game's examples, and the doorways and items that each can have."""

import functools
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.dungeon.doorways import EAST, NORTH, SOUTH, WEST, Doorways, members
from rlkernel_pcgrl.dungeon.invention import crosses
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game

UNMARKED = -1


@attrs.frozen(eq=False, slots=False)
class Library:
    """``R`` rooms. Arrays that begin ``(R, SETS)`` have an entry for each set of doorways."""

    game: Game
    doorways: Doorways
    rooms: Levels
    """``(R, height, width)`` terrain, with every doorway closed."""
    frequencies: Floats
    """``(R,)``: each room's share of the examples' rooms. Its flips have equal parts of it."""
    marks: Levels
    """``(R, height, width)``: the item that an example has in each cell, or ``UNMARKED``."""
    rock: Levels
    """``(height, width)``: what fills a cell of the grid that has no room."""

    @classmethod
    def learn(cls, game: Game) -> Self:
        """Cut a game's examples into rooms, or raise ``InputError``."""
        if not game.rooms or not game.example_levels:
            raise rlkernel.InputError(
                "a dungeon on a grid needs a game with `examples: [FILE]` and `rooms: {size: WxH}`"
            )
        if game.movement.gravity:
            raise rlkernel.InputError("a dungeon on a grid is seen from above, with no gravity")
        legend, shape = game.legend, game.rooms.size[::-1]
        drawn = np.concatenate([cut(level, shape) for level in game.example_levels])
        terrain = np.concatenate([cut(game.terrain_under(e), shape) for e in game.example_levels])
        is_room = np.isin(terrain, legend.passable).any((1, 2))
        doorways = Doorways.learn(terrain[is_room], legend)
        rooms = doorways.closed(terrain[is_room])
        marks = np.where(np.isin(drawn, game.items), drawn, np.int8(UNMARKED))[is_room]
        flips: list[tuple[int, ...]] = _flips(doorways) if game.style.mirror else [()]
        rooms, marks = (np.concatenate([np.flip(e, f) for f in flips]) for e in (rooms, marks))
        rooms, kinds, counts = np.unique(rooms, axis=0, return_inverse=True, return_counts=True)
        merged = np.full_like(rooms, UNMARKED)
        np.maximum.at(merged, kinds.ravel(), marks)
        rock = np.full(shape, legend.wall, np.int8)
        if not is_room.all():
            empty, uses = np.unique(terrain[~is_room], axis=0, return_counts=True)
            rock = empty[uses.argmax()]
        library = cls(game, doorways, rooms, counts / counts.sum(), merged, rock)
        if not library.fits[:, 1:].any(0).all():
            raise rlkernel.InputError(
                "the examples need a room in which a player could walk between all four doorways"
            )
        return library._with_new_rooms(game.rooms.new, flips, 1 / is_room.sum())

    def _with_new_rooms(self, count: int, flips: list[tuple[int, ...]], share: float) -> Self:
        """Add up to ``count`` rooms in one piece, each with this ``share``, and their flips."""
        if not count:
            return self
        crossed = np.array([*crosses(self.rooms, flips)], np.int8).reshape(-1, *self.shape)
        trial = attrs.evolve(self, rooms=crossed)
        new = crossed[trial.fits[:, 1:].any(1) & (trial.pockets == 0)][:count]
        flipped = np.concatenate([np.flip(new, axes) for axes in flips])
        new, counts = np.unique(flipped, axis=0, return_counts=True)
        frequencies = np.concatenate([self.frequencies, share * counts / len(flips)])
        return attrs.evolve(
            self,
            rooms=np.concatenate([self.rooms, new]),
            frequencies=frequencies / frequencies.sum(),
            marks=np.concatenate([self.marks, np.full_like(new, UNMARKED)]),
        )

    @property
    def shape(self) -> tuple[int, int]:
        """A room's height and width, with its walls."""
        height, width = self.rock.shape
        return height, width

    @functools.cached_property
    def doors(self) -> tuple[int, ...]:
        """The tiles that go in doorways."""
        return tuple(self.game.legend.locks)

    @functools.cached_property
    def items(self) -> tuple[int, ...]:
        """The tiles that go on sites."""
        placed = range(len(self.game.tiles))
        return tuple(item for item in self.game.items if item in placed and item not in self.doors)

    @functools.cached_property
    def opened(self) -> Levels:
        """``(R, SETS, height, width)`` terrain."""
        return self.doorways.opened(self.rooms)

    @functools.cached_property
    def regions(self) -> Flags:
        """``(R, SETS, height, width)``: the largest region within the border, where doors stand."""
        legend = self.game.legend
        inner = self.opened.reshape(-1, *self.shape)[:, 1:-1, 1:-1]
        grid = Grid(inner, len(legend))
        largest = grid.holds(legend.passable) & (grid.connectivity(legend.passable)[0] == 0)
        return np.pad(largest, [(0, 0), (1, 1), (1, 1)]).reshape(self.opened.shape)

    @functools.cached_property
    def sites(self) -> Flags:
        """``(R, SETS, height, width)``: the region's plain ground that is not beside a doorway."""
        near = np.tensordot(members(), _grown(self.doorways.cells), 1)
        sites: Flags = self.regions & np.isin(self.opened, self.game.legend.grounds) & ~near
        return sites

    @functools.cached_property
    def capacities(self) -> Ints:
        """``(R, SETS)``: the number of sites."""
        capacities: Ints = self.sites.sum((2, 3))
        return capacities

    @functools.cached_property
    def fits(self) -> Flags:
        """``(R, SETS)``: whether the region joins all these doorways, and has a site."""
        touched = np.tensordot(self.regions, _grown(self.doorways.thresholds), ((2, 3), (1, 2)))
        fits: Flags = (touched | ~members()).all(2) & (self.capacities > 0)
        return fits

    @functools.cached_property
    def most_items(self) -> Ints:
        """``(SETS,)``: the most sites of any room that fits."""
        most: Ints = (self.capacities * self.fits).max(0)
        return most

    @functools.cached_property
    def tile_counts(self) -> Ints:
        """``(R, tiles)``: the terrain of each closed room."""
        counts: Ints = (self.rooms[..., None] == np.arange(len(self.game.legend))).sum((1, 2))
        return counts

    @functools.cached_property
    def pockets(self) -> Ints:
        """``(R,)``: the regions of each closed room other than its largest."""
        legend = self.game.legend
        return (Grid(self.rooms, len(legend)).regions(legend.passable) - 1).clip(0)

    def odds(self, doorways: int, items: int) -> Floats:
        """Return the ``(R,)`` frequencies of the rooms that can have these doorways and items."""
        suits = self.fits[:, doorways] & (self.capacities[:, doorways] >= items)
        odds: Floats = self.frequencies * suits
        return odds


def cut(level: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Cut a level into ``(cells, height, width)`` rooms, row by row."""
    height, width = shape
    if level.shape[0] % height or level.shape[1] % width:
        raise rlkernel.InputError(
            f"a level of {level.shape[1]}x{level.shape[0]} cannot be cut into rooms of "
            f"{width}x{height}; its sides must be multiples of theirs"
        )
    rows = level.reshape(-1, height, level.shape[1] // width, width)
    return rows.swapaxes(1, 2).reshape(-1, height, width)


def _flips(doorways: Doorways) -> list[tuple[int, ...]]:
    """Return the axes of ``(R, height, width)`` rooms to flip by. Walls must stay in place."""
    depths = doorways.depths
    upright = [(), (2,)] if depths[EAST] == depths[WEST] else [()]
    return upright + [(1, *each) for each in upright if depths[NORTH] == depths[SOUTH]]


def _grown(cells: Flags) -> Flags:
    """Add to ``(n, height, width)`` masks the cells beside them."""
    wide = np.pad(cells, [(0, 0), (1, 1), (1, 1)])
    return cells | wide[:, :-2, 1:-1] | wide[:, 2:, 1:-1] | wide[:, 1:-1, :-2] | wide[:, 1:-1, 2:]
