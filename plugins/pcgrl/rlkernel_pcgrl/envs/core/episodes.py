"""The base class of a batch of episodes: an env's state and dynamics, with no reward."""

import abc
from typing import Any, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, read_only
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.rules.game import Stats

PLAYABLE_BONUS = 5.0
"""What being playable adds to the score that edits are compared by."""
_CELLS_AT_ONCE = 64_000


@attrs.define(eq=False, kw_only=True)
class Episodes(abc.ABC):
    """``B`` episodes on levels of one size.

    Their whole state, which a checkpoint keeps, is ``rng``, ``stats`` and the fields that are
    arrays, each with ``B`` rows. ``levels`` and ``stats`` are replaced and never altered, since
    rewards may keep a batch.
    """

    rng: np.random.Generator
    levels: Levels
    stats: Stats
    step_limit: int
    steps: Ints = attrs.Factory(lambda self: np.zeros(len(self), np.int32), takes_self=True)

    @abc.abstractmethod
    def observe(self) -> Any:
        """Return the policy's ``(B, ...)`` inputs. It must draw no random number."""

    @abc.abstractmethod
    def step(self, actions: Ints) -> LevelBatch:
        """Apply ``(B,)`` actions to a copy of the levels, and return ``advance`` of it."""

    def advance(
        self,
        actions: Ints,
        levels: Levels,
        table: Ints | None = None,
        changed: Flags | None = None,
    ) -> LevelBatch:
        """End a step on ``levels``. Give their ``Stats.table``, and which changed, if known."""
        previous, before = self.levels, self.stats
        table = before.game.table(levels) if table is None else table
        changed = (levels != previous).any((1, 2)) if changed is None else changed
        self.levels = levels
        if table is not before.table:  # Or else keep what it has cached.
            self.stats = Stats(before.game, table, before.bounds)
        self.steps += 1
        return LevelBatch(
            levels=read_only(levels),
            previous_levels=read_only(previous),
            stats=self.stats,
            previous_stats=before,
            changed=changed,
            ended=self.finished() | (self.steps >= self.step_limit),
            actions=actions,
            work=self.stats["work"] * changed,
        )

    def finished(self) -> Flags:
        """Return which episodes are over, whatever steps they have left."""
        return self.stats.meets_every_goal

    def truncated(self) -> Flags:
        """Return which episodes were cut short. By default the step limit is part of the task."""
        return np.zeros(len(self), bool)

    def progress(self) -> Floats:
        """Return the share of its budget that each episode has spent."""
        return self.steps / self.step_limit

    @property
    def chunk_size(self) -> int:
        """How many episodes a rollout plays at once."""
        return max(1, _CELLS_AT_ONCE // self.levels[0].size)

    def __len__(self) -> int:
        return len(self.levels)

    def take(self, rows: Ints) -> Self:
        """Return a copy of some of the episodes, which shares their ``rng``."""
        taken: dict[str, Any] = {name: array[rows] for name, array in self._arrays().items()}
        return attrs.evolve(self, stats=self.stats.take(rows), **taken)

    def put(self, rows: Ints, others: Self) -> None:
        """Replace these rows with other episodes."""
        table, bounds = self.stats.table.copy(), self.stats.bounds.copy()
        table[:, rows], bounds[..., rows] = others.stats.table, others.stats.bounds
        self.levels, self.stats = self.levels.copy(), Stats(self.stats.game, table, bounds)
        for name, array in others._arrays().items():
            getattr(self, name)[rows] = array

    def save_state(self) -> dict[str, Any]:
        stats = {"table": self.stats.table, "bounds": self.stats.bounds}
        return {"arrays": self._arrays(), "stats": stats, "generator": self.rng.bit_generator.state}

    def load_state(self, state: dict[str, Any]) -> None:
        for name, array in state["arrays"].items():
            setattr(self, name, array.copy())
        self.stats = Stats(self.stats.game, **state["stats"])
        self.rng.bit_generator.state = state["generator"]

    def _arrays(self) -> dict[str, NDArray[Any]]:
        fields = attrs.asdict(self, recurse=False)
        return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}


Groups: TypeAlias = list[tuple[Ints, Episodes]]
"""Episodes on levels of several sizes: for each size, its rows of the whole, and its episodes."""
