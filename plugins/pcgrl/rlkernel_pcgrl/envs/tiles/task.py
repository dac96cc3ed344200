"""The env component ``pcgrl``."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl import migrations
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.envs.core.episodes import Groups
from rlkernel_pcgrl.envs.core.rollouts import MAX_STEPS, Baseline, Rollout, play
from rlkernel_pcgrl.envs.core.task import Layout, Ranges
from rlkernel_pcgrl.envs.tiles import action_features, features, observations, search, tuned
from rlkernel_pcgrl.envs.tiles.episodes import TileEpisodes
from rlkernel_pcgrl.envs.tiles.options import TileOptions
from rlkernel_pcgrl.envs.tiles.representations import representation
from rlkernel_pcgrl.grid import sweeps
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.rewards.taste import Scorer
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.tiles import FREE

_TEST_BUDGET, _BATCH_BUDGET = 8e6, 2e6  # Levels, times cells, times edits.
_SEARCH_BUDGET = 1.5e9  # Cells read, at the most, by one search over all of its levels.
_SEARCH_CHANGE_FRACTION = 0.4
_POLISHING_IN_TRAINING = 20  # More would leave too few steps for learning to meet the goals.


@attrs.frozen(kw_only=True)
class TileTask(TileOptions):
    """Edit random maps, a tile at a time, into levels of a game."""

    _is_searched: bool = attrs.field(default=False, eq=False, repr=False)
    """Set by ``for_search``, and not by a config."""

    @staticmethod
    def obsolete_options(_given: dict[str, Any]) -> tuple[str, ...]:
        return migrations.OBSOLETE_ENV_OPTIONS

    def start(
        self, sketches: Levels, rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> TileEpisodes:
        episodes = TileEpisodes.start(self, self.random_maps(sketches, rng), rng, targets)
        episodes.step_limit = min(self.step_limit, max(MAX_STEPS, 2 * self.cells))
        if (pinned := sketches != FREE).any():
            episodes.pinned = pinned.reshape(len(sketches), -1)
        return episodes

    def start_training(self, count: int, seed: int) -> Groups:
        """Give each size a run of rows and a random stream of its own."""
        if self.polish and self.polishing_edits > _POLISHING_IN_TRAINING:
            shorter = attrs.evolve(self, polishing_edits=_POLISHING_IN_TRAINING)
            return shorter.start_training(count, seed)
        parts = [
            (self.with_size(notation.parse_size(size)), rlkernel.derive_seed(seed, index))
            for index, size in enumerate(self.sizes)
        ] or [(self, seed)]
        runs = np.array_split(np.arange(count), min(count, len(parts)))
        return [
            (rows, TileEpisodes.at_random(task, len(rows), np.random.default_rng(own), first=True))
            for rows, (task, own) in zip(runs, parts, strict=False)
        ]

    def restart(self, episodes: TileEpisodes, rows: Ints) -> None:
        episodes.restart(rows)

    @property
    def action_factors(self) -> tuple[int, ...]:
        return representation(self).factors

    @property
    def idle_actions(self) -> int:
        return 0 if self.representation == "wide" else action_features.groups(self)[0]

    @property
    def layout(self) -> Layout:
        if self.observation == "action_features":
            sample, groups = self.sample(1), action_features.groups(self)
            level_inputs = action_features.level_inputs(self, sample.levels, sample.stats)
            channels = (sample.observe().shape[1] - level_inputs) // sum(groups)
            sizes = {"groups": groups, "channels": channels, "level_inputs": level_inputs}
            return Layout("candidates", sizes)
        if self.observation != "features":
            return Layout("plain")
        if self.representation != "wide":
            return Layout("features")
        sample = self.sample(1)
        return Layout("cells", features.wide_sizes(self, sample.levels, sample.stats))

    @functools.cached_property
    def observation_space(self) -> spaces.Space[Any]:
        return observations.space(self, lambda: self.sample(1).observe())

    def for_policy(self, policy: StoredPolicy) -> Self:
        is_alike = policy.clip_inputs == self.clip_inputs
        return self if is_alike else attrs.evolve(self, clip_inputs=policy.clip_inputs)

    def sample(self, count: int) -> TileEpisodes:
        return TileEpisodes.at_random(self, count, np.random.default_rng(0))

    def sample_observations(self) -> Any:
        return self.sample(max(8, 20_000 // self.cells)).observe()

    def tuned(self, algorithm: str) -> dict[str, Any]:
        key = algorithm, self.representation
        values = dict(tuned.TUNED[key])
        if self.observation == "action_features":
            values |= tuned.WITH_ACTION_FEATURES[key]
        if algorithm == "sac":
            most = math.log(math.prod(self.action_factors))
            values["target_entropy"] = round(tuned.ENTROPY_SHARES[self.representation] * most, 2)
        if self.max_cells > 256:  # Keep a rollout of large levels about the size of one of 16 × 16.
            values["n_envs"] = max(2, values["n_envs"] * 256 // self.max_cells)
        return values

    def warm_up(self) -> None:
        episodes = self.sample(2)
        if sweeps.suits(episodes.levels.repeat(sweeps.LANES, 0)):  # Many have other kernels.
            episodes.take(np.zeros(sweeps.LANES, np.int64)).observe()
        episodes.step(np.zeros(2, np.int64))

    def baselines(self) -> dict[str, Baseline]:
        baselines = {}
        if self.representation == "narrow":
            at_cursor = functools.partial(play, act=search.greedy_at_cursor)
            baselines["greedy at the cursor"] = Baseline(at_cursor)
        for name, width in [("greedy search", 1), ("beam search", search.BEAM_WIDTH)]:
            affordable = min(500, int(_SEARCH_BUDGET // search.cost(self, width)))
            beam = functools.partial(search.beam, width=width)
            baselines[name] = Baseline(beam, affordable, is_batched=False)
        return baselines

    def measures(self, rollouts: Mapping[str, Sequence[Rollout]]) -> list[rlkernel.Result]:
        return [
            rlkernel.Result.of_share(system, "wins", np.hstack([r.stats.wins for r in each]))
            for system, each in rollouts.items()
        ]

    @property
    def test_episodes(self) -> int:
        return int(np.clip(_TEST_BUDGET // (self.cells * self.max_changes), 4, 1000))

    @property
    def holds_out(self) -> bool:
        """Whether random start maps seldom repeat, unlike those of a game that starts blank."""
        maps = self.sample(200).levels
        return len({each.tobytes() for each in maps}) > 0.9 * len(maps)

    def for_search(self) -> Self:
        return attrs.evolve(self, change_fraction=_SEARCH_CHANGE_FRACTION, is_searched=True)

    def with_taste(self, taste: Scorer) -> Self:
        """A policy that was not trained on a taste polishes for it slowly, and to little effect."""
        return super().with_taste(taste) if self._is_searched else self

    @property
    def choices_for_taste(self) -> int:
        return 4 if self._is_searched else super().choices_for_taste

    def attempts_at_once(self, cells: int) -> int:
        return int(np.clip(_BATCH_BUDGET // (cells * self.max_changes), 1, 256))
