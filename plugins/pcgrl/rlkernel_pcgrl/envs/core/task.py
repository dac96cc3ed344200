"""The interface of a kind of env of levels. Training, evaluation and generation use no other."""

import abc
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import attrs
import numpy as np
from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import Episodes, Groups
from rlkernel_pcgrl.envs.core.options import LevelOptions
from rlkernel_pcgrl.envs.core.rollouts import Baseline, LevelGenerator, Rollout, by_policy
from rlkernel_pcgrl.envs.core.vector import TaskVectorEnv
from rlkernel_pcgrl.policies.actor import Actor
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.tiles import FREE

Split: TypeAlias = Literal["test", "validation", "train"]
Ranges: TypeAlias = Mapping[str, tuple[int, int]]
"""The least and greatest value of each statistic that is asked for."""

_TEST_BUDGET = 4e7
"""Test levels, times their cells squared: edits grow with the area, and so does their cost."""
_TUNED = {
    "n_envs": 64,
    "n_steps": 16,
    "batch_size": 128,
    "n_epochs": 2,
    "hidden": [48, 32],
    "gamma": 0.8,
    "gae_lambda": 0.5,
    "ent_coef": 0.01,
    "learning_rate": 3e-3,
}


@attrs.frozen
class Layout:
    """The network that suits a task's observations, and the sizes of their parts.

    - ``features``: an MLP on a flat vector, which it standardises.
    - ``cells``: each cell's inputs in turn, and then the level's. The sizes are ``cells``,
      ``channels``, ``level_inputs``, ``tiles`` and ``outcomes``.
    - ``candidates``: each candidate's inputs in turn, and then the level's. ``groups`` counts the
      candidates of each kind, which has a network of its own. Each has ``channels`` inputs, of
      which the first is 1 if it must not be taken. The level has ``level_inputs``.
    - ``plain``: Stable-Baselines3's own network for the observation space.
    """

    network: Literal["features", "cells", "candidates", "plain"]
    sizes: Mapping[str, Any] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class LevelTask(LevelOptions, abc.ABC):
    """An env component that makes levels. A subclass needs ``start`` and ``action_factors``.

    A sketch is a ``(height, width)`` map of the tiles that must stay, with ``FREE`` elsewhere.
    """

    reward_batch: ClassVar[type[LevelBatch]] = LevelBatch
    unedited: ClassVar[str] = "no edits"
    """What the closing table calls the levels that episodes start from."""
    unsteered_share: ClassVar[float] = 0
    """How often in training a steered statistic keeps its goal's own range. A policy that has
    learnt that needs no target for a statistic that the user leaves open."""
    judged_by_time: ClassVar[bool] = False
    """Whether search meets the goals too, so that a policy must be quicker to be better."""

    @abc.abstractmethod
    def start(
        self, sketches: Levels, rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> Episodes:
        """Start an episode on each of ``B`` sketches. ``targets`` is for ``draw_bounds``."""

    @property
    @abc.abstractmethod
    def action_factors(self) -> tuple[int, ...]:
        """The sizes of an action's parts. An action is a flat index into this shape."""

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run, count: int) -> Any:
        if run.training and not run.config.rewards:
            raise rlkernel.InputError("rewards: there is none; add rewards.level_quality.weight=1")
        task = self.for_run(run) if run.training else self
        with rlkernel.progress("Learning the game, and compiling its rules on first use"):
            task.warm_up()
            return TaskVectorEnv(task, count, run.reward)

    # Starting episodes.

    @property
    def own_maps(self) -> Sequence[Levels]:
        """The user's maps that episodes start from, in place of sketches, if there are any."""
        return ()

    def for_run(self, run: rlkernel.Run) -> Self:
        """Return the task with its ``own_maps`` split as the run trains, validates and tests."""
        return self.for_rewards(run.config.rewards.values())

    def for_rewards(self, terms: Iterable[rlkernel.Component[Any]]) -> Self:
        """Return the task with what its episodes need from a run's rewards."""
        return self

    def sketches(self, split: Split) -> Sequence[Levels]:
        """Return what episodes start from: a blank of each size."""
        sizes = map(notation.parse_size, self.sizes if split == "train" else ())
        return [np.full(shape, FREE, np.int8) for shape in [s[::-1] for s in sizes] or [self.shape]]

    def random_maps(self, sketches: Levels, rng: np.random.Generator) -> Levels:
        """Fill the free cells of ``B`` sketches as the game fills its start maps."""
        count, height, width = sketches.shape
        maps = self.rules.start_maps(rng, (count, height, width), first=False)
        return np.where(sketches == FREE, maps, sketches).astype(np.int8)

    def draw_bounds(
        self, sketches: Levels, rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> Ints:
        """Return each goal's low and high for each of ``B`` sketches, as ``(2, goals, B)``.

        A steered statistic is drawn from its range in ``targets``, or else as in training.
        """
        count = len(sketches)
        bounds = self.rules.bounds_at(sketches[0].size).repeat(count, 2)
        for name, target in self.steered.items():
            aimed = np.ones(count, bool)
            if targets and name in targets[0]:
                low, high = np.transpose([each[name] for each in targets])
                values: Ints = rng.integers(low, high, count, endpoint=True)
            else:
                values = target.draw(rng, count)
                if self.unsteered_share:
                    aimed = rng.random(count) >= (1 if targets else self.unsteered_share)
            slack = [[-target.tolerance], [target.tolerance]]
            bounds[:, self.rules.rows[name], aimed] = values[aimed] + slack
        return bounds

    def start_stats(self, levels: Levels, bounds: Ints) -> Stats:
        """Measure ``B`` start maps, with the ``bounds`` that were drawn for steered statistics."""
        stats, rows = self.rules.stats(levels), [self.rules.rows[name] for name in self.steered]
        stats.bounds[:, rows] = bounds[:, rows]
        return stats

    def start_groups(
        self, sketches: Sequence[Levels], rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> Groups:
        """Like ``start``, for sketches of any sizes."""
        groups: Groups = []
        order = sorted(range(len(sketches)), key=lambda row: sketches[row].shape)
        for _, group in itertools.groupby(order, lambda row: sketches[row].shape):
            rows = list(group)
            stacked = np.array([sketches[row] for row in rows])
            own = [targets[row] for row in rows] if targets else ()
            groups.append((np.array(rows), self.start(stacked, rng, own)))
        return groups

    def start_split(self, split: Split, count: int, rng: np.random.Generator) -> Groups:
        """Start ``count`` episodes, on the sketches of a split in turn."""
        sketches = itertools.islice(itertools.cycle(self.sketches(split)), count)
        return self.start_groups(list(sketches), rng)

    def start_training(self, count: int, seed: int) -> Groups:
        """Start the first episodes of a vector env."""
        groups = self.start_split("train", count, rng := np.random.default_rng(seed))
        for _, episodes in groups:  # Or else all rows would stay in the same phase.
            episodes.steps[:] = rng.integers(episodes.step_limit, size=len(episodes))
        return groups

    def restart(self, episodes: Any, rows: Ints) -> None:
        """Begin new training episodes in some rows of those that ``start_training`` gave."""
        pool = [each for each in self.sketches("train") if each.shape == episodes.levels.shape[1:]]
        drawn = [pool[each] for each in episodes.rng.integers(len(pool), size=len(rows))]
        episodes.put(rows, self.start(np.array(drawn), episodes.rng))

    # What the policy and the trainer need.

    @property
    def layout(self) -> Layout:
        return Layout("features")

    @functools.cached_property
    def observation_space(self) -> spaces.Space[Any]:
        return spaces.Box(-np.inf, np.inf, self.sample(1).observe().shape[1:], np.float32)

    @property
    def clip_inputs(self) -> bool:
        """Whether observations clip large values. A stored policy records it."""
        return False

    @property
    def general_inputs(self) -> bool:
        """Whether observations mean the same in every game. A stored policy records it."""
        return False

    def for_policy(self, policy: StoredPolicy) -> Self:
        """Return the task with the observations that a stored policy was trained on."""
        return self

    def shipped_policy(self) -> StoredPolicy | None:
        """Return a policy that needs no training for this game, and that training starts from."""
        return None

    def sample(self, count: int) -> Episodes:
        """Return the same few training episodes each time, at their start."""
        return self.start(np.array([self.sketches("train")[0]] * count), np.random.default_rng(0))

    def sample_observations(self) -> Any:
        """Return the observations by which a new policy standardises its inputs."""
        return self.sample(int(np.clip(20_000 // self.sketches("train")[0].size, 2, 32))).observe()

    @property
    def idle_actions(self) -> int:
        """How many of the first actions only wait or move, for ``trainer.idle_gamma``."""
        return 0

    def tuned(self, algorithm: str) -> dict[str, Any]:
        """Return values for the trainer's options that the config leaves null."""
        return dict(_TUNED)

    def warm_up(self) -> None:
        """Compile what training will need, so that the wait is shown under its own name."""

    # Evaluation.

    def baselines(self) -> dict[str, Baseline]:
        """Return what the policy is compared with. The last is the best, for ``--search``."""
        return {self.unedited: Baseline(Rollout.unedited)}

    def measures(self, rollouts: Mapping[str, Sequence[Rollout]]) -> list[rlkernel.Result]:
        """Return further rows of the closing table, given each system's rollouts."""
        return [
            rlkernel.Result(system, "edits", round(np.hstack([r.lengths for r in each]).mean()))
            for system, each in rollouts.items()
        ]

    @property
    def test_episodes(self) -> int:
        """How many episodes the closing table plays, unless the config says."""
        cells = max(sketch.size for sketch in self.sketches("test"))
        return int(np.clip(_TEST_BUDGET // cells**2, 32, 100))

    @property
    def holds_out(self) -> bool:
        """Whether test episodes start from maps that training did not see."""
        return True

    # Generation.

    def actor(self, policy: StoredPolicy, rng: np.random.Generator | None) -> Actor:
        keys = list(getattr(self.observation_space, "spaces", ()))
        return Actor(policy, rng, self.action_factors, self.layout.sizes.get("groups", ()), keys)

    def generator(self, policy: StoredPolicy, rng: np.random.Generator | None) -> LevelGenerator:
        """Return how ``generate`` plays a policy. Without ``rng`` it takes the likeliest action."""
        return by_policy(self.actor(policy, rng))

    def attempt(
        self,
        sketches: Sequence[Levels],
        rng: np.random.Generator,
        targets: Sequence[Ranges],
        generate: LevelGenerator,
    ) -> Iterator[tuple[Levels, Rollout]]:
        """Attempt a level for each sketch. Yield them in groups, each with its start maps."""
        for _, start in self.start_groups(sketches, rng, targets):
            yield start.levels, generate(start)

    def with_taste(self, taste: Callable[[Levels], Floats]) -> Self:
        """Return the task with episodes that pursue the scores of ``taste``, if they can."""
        return self

    @property
    def choices_for_taste(self) -> int:
        """How many levels ``generate`` makes for each one that a taste chooses."""
        return 8

    def for_search(self) -> Self:
        """Return the task as ``generate --search`` plays it, with no policy's budget to match."""
        return self

    def has_pockets(self, levels: Levels) -> Flags:
        """Return which levels, made from blanks, have sealed cells that they should not."""
        return np.zeros(len(levels), bool)

    def attempts_at_once(self, cells: int) -> int:
        """Return how many levels of so many cells ``generate`` attempts in one batch."""
        return max(1, min(32, 32_000 // cells))

    @property
    def variety(self) -> float:
        """The share of free cells that the filter for near copies takes to vary between levels."""
        return 1
