"""The statistics that goals are built from. All but ``Function`` run on the compiled kernels."""

import abc
import itertools
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.player import Leg
from rlkernel_pcgrl.rules.tiles import Legend, Names

UNBOUNDED = 1 << 30
NO_VALUE = -1
"""What is measured of a level that has no route or no solution, and so is not playable."""


class Statistic(abc.ABC):
    weight: ClassVar[float] = 1
    """That of a goal which gives none."""
    partial: ClassVar[bool] = False
    """Whether some levels have ``NO_VALUE``."""

    @abc.abstractmethod
    def measure(self, legend: Legend, grid: Grid) -> Ints:
        """Return ``(B,)`` whole numbers, or ``NO_VALUE``."""

    def landmarks(self) -> Sequence[Names]:
        """Return the tiles whose distance the policy should see from each cell."""
        return ()

    def named(self) -> Sequence[Names | None]:
        """Return every tile that it names."""
        return self.landmarks()

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        """Bound the value, however a sketch's free cells (``len(legend)``) are filled."""
        return 0, UNBOUNDED

    def fault(self, name: str) -> str:
        """Describe in words what ``NO_VALUE`` means for this statistic."""
        return f"{name} has no value"


@attrs.frozen
class Count(Statistic):
    """The number of cells that hold one of ``tiles``."""

    weight: ClassVar = 3
    tiles: Names

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        return grid.count(legend.indices(self.tiles))

    def landmarks(self) -> Sequence[Names]:
        return [self.tiles]

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        pinned = int(self.measure(legend, sketch)[0])
        return pinned, pinned + int(sketch.count(len(legend))[0])


@attrs.frozen
class Regions(Statistic):
    """The number of connected components that ``tiles`` form; by default the passable ones."""

    weight: ClassVar = 5
    tiles: Names | None = None

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        return grid.regions(legend.indices(self.tiles))

    def named(self) -> Sequence[Names | None]:
        return [self.tiles]

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        tiles = legend.indices(self.tiles)
        possible = (*tiles, len(legend))
        joined = sketch.holds(possible) & (sketch.distances(sketch.holds(tiles), possible) >= 0)
        return int(Grid(joined.astype(np.int8), 2).regions(1)[0]), sketch.levels.size


@attrs.frozen
class Nearest(Statistic):
    """The fewest moves from a ``start`` to an ``end`` tile, or the level's area with no path."""

    weight: ClassVar = 2
    start: Names
    end: Names
    through: Names | None = attrs.field(default=None, kw_only=True)
    """By default the passable tiles."""

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        start, end, through = map(legend.indices, (self.start, self.end, self.through))
        if grid.is_plain:
            moves = grid.distance(start, end, through)
        else:
            moves = grid.player.route([(start, end, through)], grid.count(end) > 0)
        return np.where(moves < 0, grid.levels.shape[1] * grid.levels.shape[2], moves)

    def landmarks(self) -> Sequence[Names]:
        return [self.start, self.end]

    def named(self) -> Sequence[Names | None]:
        return [self.start, self.end, self.through]

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        return 0, int(self.measure(legend, sketch)[0]) if sketch.is_plain else UNBOUNDED


@attrs.frozen
class Route(Statistic):
    """The fewest moves through ``waypoints`` in order. A level must have one of each, and a way.

    A waypoint that is not passable, such as a door, is open once it has been reached.
    """

    partial: ClassVar = True
    waypoints: Sequence[Names] = attrs.field()
    through: Names | None = attrs.field(default=None, kw_only=True)
    """By default the passable tiles."""

    @waypoints.validator
    def _two_or_more(self, _field: object, waypoints: Sequence[Names]) -> None:
        if isinstance(waypoints, str) or len(waypoints) < 2:
            raise rlkernel.InputError("a route needs a list of two waypoints or more")

    def legs(self, legend: Legend) -> Iterator[Leg]:
        """Yield each leg's start, its end, and the tiles that it may cross."""
        through = legend.indices(self.through)
        for start, end in itertools.pairwise(map(legend.indices, self.waypoints)):
            through += start
            yield start, end, through

    def complete(self, legend: Legend, grid: Grid) -> Flags:
        """Return which levels have exactly one of each waypoint."""
        return _one_of_each(self.waypoints, legend, grid)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        complete = self.complete(legend, grid)
        if not grid.is_plain:
            return grid.player.route(list(self.legs(legend)), complete)
        legs = np.array([grid.distance(*leg, where=complete) for leg in self.legs(legend)])
        return np.where(complete & (legs.min(0) >= 0), legs.sum(0), NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return self.waypoints

    def named(self) -> Sequence[Names | None]:
        return [*self.waypoints, self.through]

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        _, height, width = sketch.levels.shape
        # A shortest path never fills a 2 × 2 block.
        longest = height * width - (height // 2) * (width // 2) - 1
        least = most = 0
        last_pinned = None
        for start, end, through in self.legs(legend):
            certain = int(sketch.distance(start, end, through)[0])
            most += longest if certain < 0 else certain
            last_pinned = start if sketch.count(start)[0] else last_pinned
            if last_pinned and sketch.count(end)[0]:
                shortest = int(sketch.distance(last_pinned, end, (*through, len(legend)))[0])
                if shortest < 0:
                    return NO_VALUE, NO_VALUE
                least += shortest
        return max(least, len(self.waypoints) - 1), most if sketch.is_plain else UNBOUNDED

    def fault(self, name: str) -> str:
        return f"there is no way from one {' to one '.join(map(spelled, self.waypoints))}"


@attrs.frozen
class Function(Statistic):
    """Your own function of one level, which it gets as a list of rows of symbols.

    It returns a whole number, or ``None`` (or a negative one) if the level is not playable.
    """

    partial: ClassVar = True
    function: Callable[[list[str]], int | None]
    needs_one: Sequence[Names] = attrs.field(default=(), kw_only=True)
    """A level without exactly one of each of these is not playable, and is not passed to it."""

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        values = np.full(len(grid.levels), NO_VALUE)
        for row in np.flatnonzero(_one_of_each(self.needs_one, legend, grid)):
            values[row] = self._call(legend, grid.levels[row])
        return values

    def landmarks(self) -> Sequence[Names]:
        return self.needs_one

    def _call(self, legend: Legend, level: Levels) -> int:
        try:
            value = self.function(legend.rows(level))
            if not isinstance(value, numbers.Integral | np.bool_ | None):
                raise TypeError(f"it must return a whole number or None, not {value!r}")
        except (Exception, SystemExit) as error:
            name = getattr(self.function, "__name__", self.function)
            problem = f"{name} failed on this level with {type(error).__name__}: {error}"
            raise rlkernel.RunError("\n  ".join([problem, *legend.rows(level)])) from error
        return NO_VALUE if value is None else min(max(int(value), NO_VALUE), UNBOUNDED)


def _one_of_each(tiles: Sequence[Names], legend: Legend, grid: Grid) -> Flags:
    complete = np.ones(len(grid.levels), bool)
    for names in tiles:
        indices = legend.indices(names)
        is_door = all(tile in legend.locks for tile in indices)  # Touching tiles are one door.
        complete &= (grid.regions(indices) if is_door else grid.count(indices)) == 1
    return complete


def spelled(names: Names) -> str:
    return names if isinstance(names, str) else " or ".join(names)
