"""The env component ``rooms``."""

import functools
from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np
from attrs.validators import ge, gt

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.dungeon.layout import Lattice
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.envs.core.candidates import CandidateTask
from rlkernel_pcgrl.envs.core.polishing import PolishedTask
from rlkernel_pcgrl.envs.core.rollouts import Baseline, play
from rlkernel_pcgrl.envs.core.task import Layout, Ranges
from rlkernel_pcgrl.envs.rooms import edits
from rlkernel_pcgrl.envs.rooms.drafts import Pins
from rlkernel_pcgrl.envs.rooms.episodes import RoomEpisodes
from rlkernel_pcgrl.envs.rooms.painting import paint
from rlkernel_pcgrl.envs.rooms.starts import Starter
from rlkernel_pcgrl.rewards.taste import Scorer


@attrs.frozen(kw_only=True)
class RoomsTask(PolishedTask, CandidateTask):
    """Make dungeons on a grid from the rooms of a game's examples, by editing their layouts."""

    unedited: ClassVar = "random layouts"
    unsteered_share: ClassVar = 0.5
    judged_by_time: ClassVar = True

    max_edits: int = attrs.field(default=60, validator=gt(0))
    """An episode ends after trying this many edits, if it has not met every goal by then."""
    polishing_edits: int = attrs.field(default=16, validator=ge(0))
    """With the reward taste, the edits that are tried for it once a floor meets its goals."""

    @functools.cached_property
    def starter(self) -> Starter:
        return Starter(Library.learn(self.rules))

    def start(
        self, sketches: Levels, rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> RoomEpisodes:
        starter, library = self.starter, self.starter.library
        lattice = Lattice.of(sketches.shape[1:], library.shape)
        bounds, pins = self.draw_bounds(sketches, rng, targets), Pins.read(sketches, library)
        drafts, every = starter.drafts(lattice, pins, bounds, rng), np.ones(lattice.cells, bool)
        rows = enumerate(sketches)
        levels = np.array([paint(e, every, drafts[r], e, pins[r], library, rng) for r, e in rows])
        stats = self.start_stats(levels, bounds)
        limit = self.max_edits
        episodes = RoomEpisodes.of(drafts, pins, sketches, levels, stats, starter, limit, rng)
        episodes.polish = self.polish
        return episodes

    @functools.cached_property
    def layout(self) -> Layout:
        candidates, floors = self.start(
            self.sketches("train")[0][None], np.random.default_rng(0)
        ).inputs()
        sizes = {"channels": candidates.shape[2], "level_inputs": floors.shape[1]}
        return Layout("candidates", {"groups": (edits.COUNT,), **sizes})

    def baselines(self) -> dict[str, Baseline]:
        search = Baseline(lambda start: play(start, RoomEpisodes.search))
        return super().baselines() | {"search": search}

    @property
    def test_episodes(self) -> int:
        return 100

    def with_taste(self, taste: Scorer) -> Self:
        """Without training, choosing among more floors gains about as much, and sooner."""
        return self

    def attempts_at_once(self, cells: int) -> int:
        return max(1, min(16, 64_000 // cells))

    @property
    def variety(self) -> float:
        return float(self.starter.library.regions[:, 0].mean())
