"""A request for levels (size, targets and sketch), and its feasibility checks."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Self, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.envs.core.task import LevelTask, Ranges
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.statistics import NO_VALUE
from rlkernel_pcgrl.rules.tiles import FREE, FREE_SYMBOL
from rlkernel_pcgrl.taste.model import Taste

Targets: TypeAlias = Mapping[str, int | tuple[int, int]]
"""A value, or a range over which to spread the levels, for each statistic."""

MAX_LEVELS, MAX_CELLS = 1_000_000, 200_000_000
"""All the levels of a request are held in memory, each with its start map and edits."""


def check_count(count: int, cells: int = 0) -> None:
    """Refuse a number of levels, of ``cells`` each, that could not be held."""
    most = min(MAX_LEVELS, MAX_CELLS // max(cells, 1))
    if count < 0:
        raise rlkernel.InputError(f"cannot make {count:,} levels")
    if count > most:
        raise rlkernel.InputError(
            f"{count:,} levels are over the limit of {most:,} at once"
            f"{' at this size' if most < MAX_LEVELS else ''}; make them in parts, with other seeds"
        )


def target_ranges(targets: Targets, statistics: Sequence[str]) -> Ranges:
    ranges = {
        notation.resolve_name("statistic", name, statistics): (
            ends if isinstance(ends, Sequence) else (ends, ends)
        )
        for name, ends in targets.items()
    }
    if len(ranges) < len(targets):
        raise rlkernel.InputError(f"the targets {', '.join(targets)} name one statistic twice")
    if not all(0 <= low <= high < 10**9 for low, high in ranges.values()):
        raise rlkernel.InputError("a target is a number of 0 or more, or a range from low to high")
    return ranges


@attrs.frozen(eq=False)
class Request:
    task: LevelTask
    ranges: Ranges
    sketch: Levels
    """``(height, width)``: the pinned tiles, and ``FREE`` elsewhere."""
    inputs: Sequence[os.PathLike[str]] = ()
    """The files and the run that it came from."""
    taste: Taste | None = None
    """What the levels should be like, beyond their goals."""

    @classmethod
    def of(
        cls,
        task: LevelTask,
        size: tuple[int, int] | None,
        targets: Targets,
        sketch: Levels | None,
        inputs: Sequence[os.PathLike[str]] = (),
    ) -> Self:
        """Build a request, or raise ``InputError`` if bounds alone show that it is infeasible."""
        if task.own_maps:
            if size or sketch is not None:
                raise rlkernel.InputError(
                    "start maps set the size and the tiles; drop --size and --from"
                )
            height, width = np.max([each.shape for each in task.own_maps], axis=0).tolist()
            blank = np.full((height, width), FREE)
            request = cls(task, target_ranges(targets, task.rules.goal_names), blank, inputs)
            request._check_fit()
            return request
        if sketch is None:
            width, height = notation.validate_size(*size or task.shape[::-1])
            sketch = np.full((height, width), FREE, np.int8)
        else:
            width, height = notation.validate_size(sketch.shape[1], sketch.shape[0])
            if size not in {None, (width, height)}:
                raise rlkernel.InputError(
                    f"the sketch sets the size, {width}x{height}; drop --size"
                )
        if sketch.shape != task.shape:
            task = task.resized(width, height)
        request = cls(task, target_ranges(targets, task.rules.goal_names), sketch, inputs)
        request._check_fit()
        request._check_limits()
        return request

    @classmethod
    def unconstrained(cls, task: LevelTask) -> Self:
        return cls(task, {}, np.full(task.shape, FREE, np.int8))

    def with_taste(self, taste: Taste) -> Self:
        return attrs.evolve(self, task=self.task.with_taste(taste.score), taste=taste)

    @functools.cached_property
    def free_cells(self) -> int:
        return int(np.count_nonzero(self.sketch == FREE))

    @property
    def sketches(self) -> Sequence[Levels]:
        """What attempts start from, in turn."""
        return self.task.own_maps or [self.sketch]

    def _check_fit(self) -> None:
        if unsteered := [name for name in self.ranges if name not in self.task.steered]:
            raise rlkernel.InputError(
                f"this run was not trained to steer {unsteered[0]} "
                f"(it steers {', '.join(self.task.steered) or 'nothing'}); "
                "train with env.targets, as pcgrl/steerable does, or use --game"
            )
        if not self.free_cells:
            raise rlkernel.InputError(
                f"the sketch pins every cell; free some with {FREE_SYMBOL}, or in Tiled erase them"
            )
        if (last := self.sketch.max()) >= len(self.task.rules.tiles):
            raise rlkernel.InputError(f"a sketch cannot hold {self.task.rules.legend.names[last]}")

    def _check_limits(self) -> None:
        game, (height, width) = self.task.rules, self.sketch.shape
        free = len(game.legend)
        grid = Grid(np.where(self.sketch == FREE, free, self.sketch)[None], free + 1, game.physics)
        setting = f"at {width}x{height}" if self.free_cells == height * width else "in this sketch"
        for goal, own in zip(game.goals, game.bounds_at(height * width)[..., 0].T, strict=True):
            if goal.of is None or goal.relative:
                continue
            low, high = self.ranges.get(goal.statistic, own)
            least, most = goal.of.limits(game.legend, grid)
            if most == NO_VALUE:
                problem = "has no way between its pinned waypoints"
            elif most < low:
                problem = f"is at most {most}, and should be at least {low}"
            elif least > high:
                problem = f"is at least {least}, and should be at most {high}"
            else:
                continue
            raise rlkernel.InputError(f"that is impossible: {setting}, {goal.statistic} {problem}")
