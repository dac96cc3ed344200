"""The three meanings of an action, after Khalifa et al. (2020). Cells are numbered row by row."""

from collections.abc import Callable
from typing import Literal, Protocol

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.envs.task import Task


class Representation(Protocol):
    @property
    def factors(self) -> tuple[int, ...]:
        """An action is one index into an array of this shape."""

    def apply(
        self, actions: Ints, cursor: Ints, generator: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        """The cell that each action writes, its tile (negative for none), and the next cursor."""


@attrs.frozen
class Wide:
    """``(y * width + x) * tiles + tile``."""

    task: Task

    @property
    def factors(self) -> tuple[int, ...]:
        places = (self.task.room,) if self.task.sizes else self.task.shape
        return (*places, len(self.task.rules.tiles))

    def apply(
        self, actions: Ints, cursor: Ints, generator: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        kinds = len(self.task.rules.tiles)
        cells = actions // kinds
        tiles = actions - cells * kinds
        if self.task.sizes:  # Writing on the padding does nothing.
            return cells % self.task.cells, np.where(cells < self.task.cells, tiles, -1), cursor
        return cells, tiles, cursor


@attrs.frozen
class Narrow:
    """0 keeps the cursor's cell, and ``a`` writes the tile ``a - 1``."""

    task: Task

    @property
    def factors(self) -> tuple[int, ...]:
        return (1 + len(self.task.rules.tiles),)

    def apply(
        self, actions: Ints, cursor: Ints, generator: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        if self.task.cursor == "scan":
            return cursor, actions - 1, (cursor + 1) % self.task.cells
        return cursor, actions - 1, generator.integers(self.task.cells, size=len(cursor))


@attrs.frozen
class Turtle:
    """0 to 3 move left, right, up and down, and ``a`` writes the tile ``a - 4``."""

    task: Task

    @property
    def factors(self) -> tuple[int, ...]:
        return (4 + len(self.task.rules.tiles),)

    def apply(
        self, actions: Ints, cursor: Ints, generator: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        return cursor, actions - 4, self.moved(cursor, actions)

    def moved(self, cursor: Ints, actions: Ints | int) -> Ints:
        y, x = np.divmod(cursor, self.task.shape[1])
        to = y - (actions == 2) + (actions == 3), x - (actions == 0) + (actions == 1)
        mode: Literal["wrap", "clip"] = "wrap" if self.task.wrap else "clip"
        return np.asarray(np.ravel_multi_index(to, self.task.shape, mode))


_KINDS: dict[str, Callable[[Task], Representation]] = {
    "wide": Wide,
    "narrow": Narrow,
    "turtle": Turtle,
}


def representation(task: Task) -> Representation:
    return _KINDS[task.representation](task)
