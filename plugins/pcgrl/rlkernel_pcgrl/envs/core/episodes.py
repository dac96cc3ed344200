"""The base class of a batch of episodes that choose among candidate edits."""

import abc
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.rules.game import Game, Stats


class Layout(NamedTuple):
    """The parts of an observation: each candidate's inputs in turn, and then the level's."""

    groups: tuple[int, ...]
    """The number of candidates of each kind. Each kind has a network of its own."""
    channels: int
    """The inputs of one candidate. The first is 1 if it is empty and must not be taken."""
    level_inputs: int


@attrs.define(eq=False, kw_only=True)
class CandidateEpisodes(abc.ABC):
    """``B`` episodes on levels of one size.

    Their whole state is ``rng`` and the fields that are arrays, each with ``B`` rows. A step
    replaces ``levels`` and never alters it, since rewards may keep the batch.
    """

    game: Game
    rng: np.random.Generator
    edit_limit: int
    levels: Levels
    table: Ints
    """``(B, rows)``: the game's statistics."""
    bounds: Ints
    """``(B, 2, goals)``."""
    steps: Ints

    @abc.abstractmethod
    def observe(self) -> Floats:
        """Return ``(B, n)`` inputs as ``Layout`` describes them. It must draw no random number."""

    @abc.abstractmethod
    def step(self, actions: Ints) -> LevelBatch:
        """Take one candidate in each level, and draw the next candidates."""

    @abc.abstractmethod
    def search(self) -> Ints:
        """Return the candidates that search would take."""

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def stats(self) -> Stats:
        return Stats(self.game, self.table.T.copy(), self.bounds.transpose(1, 2, 0).copy())

    def arrays(self) -> dict[str, NDArray[Any]]:
        fields = attrs.asdict(self, recurse=False)
        return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}

    def take(self, rows: Ints) -> Self:
        taken: dict[str, Any] = {name: array[rows] for name, array in self.arrays().items()}
        return attrs.evolve(self, **taken)

    def put(self, rows: Ints, others: Self) -> None:
        """Replace these rows with other episodes, leaving the levels of earlier batches alone."""
        self.levels = self.levels.copy()
        for name, array in others.arrays().items():
            getattr(self, name)[rows] = array
