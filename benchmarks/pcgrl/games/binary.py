"""pcg_benchmark's binary-v0: one region, with a path of 28 moves."""

import attrs

from rlkernel_pcgrl import Count, Goal, Regions
from rlkernel_pcgrl.games.binary import SOLID, Binary


@attrs.define(slots=False, kw_only=True)
class Maze(Binary):
    goals = (
        Goal("regions", 1, 1, of=Regions()),
        # For variety: two maps can differ in half of their cells only if about half are walls.
        Goal("walls", 44, 56, of=Count("solid"), weight=1, percent=True),
        Goal("path-length", 28, None, weight=1),
    )
    random_density: bool = False

    def measure(self, grid):
        return {**super().measure(grid), "walls": grid.count(SOLID)}
