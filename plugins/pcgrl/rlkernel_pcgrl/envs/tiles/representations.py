"""The three action spaces of Khalifa et al. (2020). Cells are numbered row by row."""

from typing import Literal

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.envs.tiles.options import TileOptions


@attrs.frozen
class Wide:
    """Writes any tile anywhere: the action is ``(y * width + x) * tiles + tile``."""

    task: TileOptions

    @property
    def factors(self) -> tuple[int, ...]:
        places = (self.task.max_cells,) if self.task.sizes else self.task.shape
        return (*places, len(self.task.rules.tiles))

    def apply(
        self, actions: Ints, cursor: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        kinds = len(self.task.rules.tiles)
        cells = actions // kinds
        tiles = actions - cells * kinds
        if self.task.sizes:  # Writing on the padding does nothing.
            return cells % self.task.cells, np.where(cells < self.task.cells, tiles, -1), cursor
        return cells, tiles, cursor


@attrs.frozen
class Narrow:
    """Edits at a cursor that the env moves: 0 keeps the tile, and ``a`` writes ``a - 1``."""

    task: TileOptions

    @property
    def factors(self) -> tuple[int, ...]:
        return (1 + len(self.task.rules.tiles),)

    def apply(
        self, actions: Ints, cursor: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        if self.task.cursor == "scan":
            return cursor, actions - 1, (cursor + 1) % self.task.cells
        return cursor, actions - 1, rng.integers(self.task.cells, size=len(cursor))


@attrs.frozen
class Turtle:
    """Edits at its own cursor: 0 to 3 move left, right, up and down, and ``a`` writes ``a - 4``."""

    task: TileOptions

    @property
    def factors(self) -> tuple[int, ...]:
        return (4 + len(self.task.rules.tiles),)

    def apply(
        self, actions: Ints, cursor: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        return cursor, actions - 4, self.moved(cursor, actions)

    def moved(self, cursor: Ints, actions: Ints | int) -> Ints:
        y, x = np.divmod(cursor, self.task.shape[1])
        to = y - (actions == 2) + (actions == 3), x - (actions == 0) + (actions == 1)
        mode: Literal["wrap", "clip"] = "wrap" if self.task.wrap else "clip"
        return np.asarray(np.ravel_multi_index(to, self.task.shape, mode))

    def offsets(self, cursor: Ints) -> list[Ints]:
        """Return the signed moves to each row, ``(B, height)``, and column, ``(B, width)``."""
        places = np.unravel_index(cursor, self.task.shape)
        offsets: list[Ints] = []
        for place, side in zip(places, self.task.shape, strict=True):
            moves = np.arange(side, dtype=np.int16) - place[:, None].astype(np.int16)
            offsets.append((moves + side // 2) % side - side // 2 if self.task.wrap else moves)
        return offsets


_KINDS: dict[str, type[Wide | Narrow | Turtle]] = {"wide": Wide, "narrow": Narrow, "turtle": Turtle}


def representation(task: TileOptions) -> Wide | Narrow | Turtle:
    """Return the task's action space, which has ``LevelTask.action_factors`` as ``factors``.

    Its ``apply`` decodes actions into cells to write, their tiles (negative for none), and cursors.
    """
    return _KINDS[task.representation](task)
