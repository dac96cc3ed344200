"""The binary problem of gym-pcgrl (Khalifa et al., 2020)."""

from collections.abc import Mapping

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.statistics import Regions
from rlkernel_pcgrl.rules.tiles import Tile

EMPTY, SOLID = range(2)


@attrs.define(slots=False, kw_only=True)
class Binary(Game):
    """A maze: one region, whose longest path is 20 moves longer than the start map's."""

    size = (14, 14)
    tiles = (Tile("empty", ".", 0.5), Tile("solid", "#", 0.5, passable=False))
    goals = (
        Goal("regions", 1, 1, of=Regions(), to_win=True, label="the number of separate regions"),
        Goal(
            "path-length",
            20,
            None,
            weight=1,
            to_win=True,
            growing=True,
            relative=True,
            label="the longest path",
        ),
    )

    random_density: bool = True
    """After the first episode, draw each start map's share of empty cells uniformly."""

    def start_maps(
        self, generator: np.random.Generator, shape: tuple[int, int, int], *, first: bool
    ) -> Levels:
        if first or self.probabilities or not self.random_density:
            return super().start_maps(generator, shape, first=first)
        empty = generator.random((shape[0], 1, 1), np.float32)
        return (generator.random(shape, np.float32) >= empty).astype(np.int8)

    def measure(self, grid: Grid) -> Mapping[str, ArrayLike]:
        regions = grid.regions(EMPTY)
        length, _ = grid.longest_path(EMPTY)
        return {"regions": regions, "path-length": length, "playable": regions == 1}

    def planes(self, grid: Grid) -> list[ArrayLike]:
        """Return features of each cell's place on the longest path, and of edits' effects on it."""
        batch, height, width = grid.levels.shape
        length, ends = grid.longest_path(EMPTY)
        length = length[:, None, None]
        cells = np.arange(height * width).reshape(height, width)
        a, b = (grid.distances(cells == end[:, None, None], EMPTY) for end in ends.T)
        reached = a >= 0
        detour = np.where(reached, a + b - length, 0)  # Negative for a wall that hides a short cut.
        on_path = reached & (detour == 0) & (grid.levels == EMPTY)
        # How many cells of shortest paths lie as far along: blocking a lone one forces a detour.
        stage = np.where(on_path, a + 1, 0) + (cells.size + 1) * np.arange(batch)[:, None, None]
        layer_size = np.bincount(stage.ravel())[stage]
        return [
            reached,
            on_path,
            on_path / layer_size,
            on_path & (layer_size == 1),
            np.clip(detour, -12, 0) / 6,
            np.clip(detour, 0, 12) / 6,
            reached * np.clip(np.maximum(a, b) - length + 6, 0, 8) / 6,
            np.maximum(a, b) > length,
            reached * np.minimum(a, b) / (length + 1) * 2,
        ]
