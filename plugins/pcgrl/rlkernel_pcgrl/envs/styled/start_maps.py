"""Episodes that start from the user's own maps, of which some are held out."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_pcgrl import migrations
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.dressing import Dresser
from rlkernel_pcgrl.envs.core.candidates import CandidateTask
from rlkernel_pcgrl.envs.core.polishing import PolishedTask
from rlkernel_pcgrl.envs.core.rollouts import LevelGenerator, Rollout
from rlkernel_pcgrl.envs.core.task import Ranges, Split
from rlkernel_pcgrl.formats.collections import matching, read_matching
from rlkernel_pcgrl.formats.reading import read_drawings
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.artwork import Artwork

_KEY = "env.start_maps"


@attrs.frozen(kw_only=True)
class StartMapsTask(PolishedTask, CandidateTask):
    """The part of the env ``styled`` that reads and splits ``start_maps``."""

    start_maps: Path | None = None
    """A folder, or a file, of maps to start from in place of sampled ones."""

    _parts: dict[str, list[Levels]] = attrs.field(init=False, factory=dict, eq=False, repr=False)
    """The ``own_maps`` of each split, once ``for_run`` has drawn them."""
    _held_out: set[str] = attrs.field(init=False, factory=set, eq=False, repr=False)
    """The groups of the validation and test maps."""

    @functools.cached_property
    def own_maps(self) -> Sequence[Levels]:
        if not self.start_maps:
            return ()
        maps = read_matching(Path(), [str(self.start_maps)], self.rules)
        for each in maps:
            notation.validate_size(*each.shape[::-1])
        return maps

    @functools.cached_property
    def _own_art(self) -> list[Artwork | None]:
        files = matching(Path(), str(self.start_maps))
        return [each.art for file in files for each in read_drawings(file, self.rules)]

    def attempt(
        self,
        sketches: Sequence[Levels],
        rng: np.random.Generator,
        targets: Sequence[Ranges],
        generate: LevelGenerator,
    ) -> Iterator[tuple[Levels, Rollout]]:
        """A start map that is in the project's art keeps its own."""
        if not (self.start_maps and self.rules.project):
            yield from super().attempt(sketches, rng, targets, generate)
            return
        dresser = Dresser(self.rules)
        drawn = dict(zip(map(id, self.own_maps), self._own_art, strict=True))
        for rows, start in self.start_groups(sketches, rng, targets):
            made, own = generate(start), (drawn[id(sketches[row])] for row in rows)
            art = [
                each and dresser.refurnish(each, level, rng)
                for each, level in zip(own, made.levels, strict=True)
            ]
            yield start.levels, attrs.evolve(made, art=art)

    def for_run(self, run: rlkernel.Run) -> Self:
        if self._parts or not (maps := self.own_maps):
            return super().for_run(run)
        # A copy, since what it has cached may come from all the maps.
        task = attrs.evolve(super().for_run(run))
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
        own = self._parts.get(split) or self._parts.get("train") or self.own_maps
        return own or super().sketches(split)


def _digest(level: Levels) -> str:
    return rlkernel.digest([str(level.shape), level.tobytes()])
