"""The base class of the options of an env with candidate edits."""

import abc
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal, Self, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_pcgrl import migrations
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import CandidateEpisodes, Layout
from rlkernel_pcgrl.envs.tiles.options import LevelSpec
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.tiles import FREE

Split: TypeAlias = Literal["test", "validation", "train"]

_KEY = "env.start_maps"


@attrs.frozen(kw_only=True)
class CandidateSpec(LevelSpec, abc.ABC):
    reward_batch: ClassVar[type[LevelBatch]] = LevelBatch
    unedited: ClassVar[str] = "no edits"
    """What the closing table calls the levels that episodes start from."""
    unsteered_share: ClassVar[float] = 0
    """How often in training a steered statistic keeps its goal's own range. A policy that has
    learnt that needs no target for a statistic that the user leaves open."""

    _parts: dict[str, list[Levels]] = attrs.field(init=False, factory=dict, eq=False, repr=False)
    """The ``own_maps`` of each split, once ``split_by`` has drawn them."""
    _held_out: set[str] = attrs.field(init=False, factory=set, eq=False, repr=False)
    """The groups of the validation and test maps."""

    @abc.abstractmethod
    def start(self, sketches: Levels, bounds: Ints, rng: np.random.Generator) -> CandidateEpisodes:
        """Start an episode on each of ``(B, height, width)`` sketches, with its goals' bounds."""

    @property
    @abc.abstractmethod
    def layout(self) -> Layout:
        """The parts of an observation."""

    def for_search(self) -> "CandidateSpec":
        """Return the task as ``generate --game`` searches it, with no policy's budget to match."""
        return self

    def measures(self, levels: Mapping[str, Sequence[Levels]]) -> list[rlkernel.Result]:
        """Return further rows of the closing table, given each system's levels."""
        return []

    @functools.cached_property
    def variety(self) -> float:
        """The share of free cells that the filter for near copies takes to vary between levels."""
        return 1

    @property
    def own_maps(self) -> Sequence[Levels]:
        """The user's maps that episodes start from, if there are any."""
        return ()

    def split_by(self, run: rlkernel.Run) -> Self:
        """Return the task with its ``own_maps`` split as the run trains, validates and tests."""
        if self._parts or not (maps := self.own_maps):
            return self
        task = attrs.evolve(self)  # A copy, since what it has cached may come from all the maps.
        groups, is_former = [*map(self._group, maps)], False

        def former() -> rlkernel.Splits[NDArray[np.intp]]:
            nonlocal is_former
            is_former = True
            return migrations.former_split(maps)

        run.pin(_KEY, rlkernel.digest(map(_digest, maps)), "the maps")
        rows = run.split(_KEY, groups, validation=(0.1, 250), test=(0.2, 1000), former=former)
        for part in get_args(Split):
            task._parts[part] = [maps[row] for row in getattr(rows, part)]
        if not is_former:  # Such a run learnt its style from any map, and resumes exactly.
            task._held_out.update(groups[row] for row in [*rows.validation, *rows.test])
        return task

    @property
    def holds_out(self) -> bool:
        """False if there are too few ``own_maps``, so that the test starts from training maps."""
        return not self.own_maps or bool(self._parts.get("test"))

    def without_held_out(self, levels: Sequence[Levels]) -> Sequence[Levels]:
        """Leave out the copies of the maps that are kept for validation and the test."""
        if not self._held_out:
            return levels
        return [each for each in levels if self._group(each) not in self._held_out]

    def _group(self, level: Levels) -> str:
        """Name a map's terrain, whatever its items are and however it is turned or flipped."""
        terrain = self.rules.terrain_under(level)
        return min(
            _digest(np.rot90(side, turns)) for side in (terrain, terrain.T) for turns in range(4)
        )

    def sketches(self, split: Split) -> Sequence[Levels]:
        """Return what episodes start from: a part of ``own_maps``, or else a blank of each size."""
        if self.own_maps:
            return self._parts.get(split) or self._parts.get("train") or self.own_maps
        sizes = map(notation.parse_size, self.sizes if split == "train" else ())
        return [np.full(shape, FREE, np.int8) for shape in [s[::-1] for s in sizes] or [self.shape]]

    def start_groups(
        self,
        sketches: Sequence[Levels],
        rng: np.random.Generator,
        targets: Sequence[Mapping[str, tuple[int, int]]] = (),
    ) -> Iterator[tuple[Ints, CandidateEpisodes]]:
        """Start an episode on each sketch, and yield the rows and the episodes of each size.

        Each steered statistic is drawn from its range in ``targets``, or else as in training.
        """
        order = sorted(range(len(sketches)), key=lambda row: sketches[row].shape)
        for _, group in itertools.groupby(order, lambda row: sketches[row].shape):
            rows = np.array(list(group))
            stacked = np.array([sketches[row] for row in rows])
            bounds = self.rules.bounds_at(stacked[0].size).repeat(len(rows), 2).transpose(2, 0, 1)
            for name, target in self.steered.items():
                free = np.zeros(len(rows), bool)
                if targets and name in targets[0]:
                    low, high = np.transpose([targets[row][name] for row in rows])
                    values: Ints = rng.integers(low, high, len(rows), endpoint=True)
                else:
                    values = target.draw(rng, len(rows))
                    if self.unsteered_share:
                        free = rng.random(len(rows)) < (1 if targets else self.unsteered_share)
                slack = [-target.tolerance, target.tolerance]
                bounds[~free, :, self.rules.rows[name]] = values[~free, None] + slack
            yield rows, self.start(stacked, np.ascontiguousarray(bounds), rng)


def _digest(level: Levels) -> str:
    return rlkernel.digest([str(level.shape), level.tobytes()])
