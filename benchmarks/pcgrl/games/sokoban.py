"""pcg_benchmark's sokoban-v0 and sokoban-large-v0: solutions of 10 and of 48 moves.

The judge's solver gives up after a few thousand steps, so these have few crates and little floor.
They ask for longer solutions than it does, as long ones differ more, and as its solver may find
fewer moves than the solution with the fewest pushes has.
"""

import attrs

from rlkernel_pcgrl import Count, Goal, SokobanLarge


def goals(ranges):
    """Return the game's own goals, with other ranges for some."""
    kept = {goal.statistic: (goal.low, goal.high) for goal in SokobanLarge.goals} | ranges
    return tuple(
        attrs.evolve(goal, low=kept[goal.statistic][0], high=kept[goal.statistic][1])
        for goal in SokobanLarge.goals
    )


class Small(SokobanLarge):
    size = (5, 5)
    goals = goals(
        {"crates": (2, 3), "moves": (40, None), "crate-changes": (3, None), "pushes": (12, None)}
    )


class Large(SokobanLarge):
    size = (8, 8)
    goals = (
        Goal("floor", 0, 26, of=Count("empty"), weight=1),
        *goals(
            {
                "crates": (2, 2),
                "moves": (60, None),
                "crate-changes": (3, None),
                "pushes": (20, None),
            }
        ),
    )
