"""Telling a platformer from a game that is seen from above, and guessing its jump."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.movement import Movement
from rlkernel_pcgrl.rules.reachability import Reach
from rlkernel_pcgrl.survey import vocabulary as words
from rlkernel_pcgrl.survey.draft import Keys
from rlkernel_pcgrl.survey.inventory import Inventory, ground_under

_JUMPS = ((3, 4), (4, 6), (5, 8))
"""Heights and lengths. The least is preferred: what it can cross, a better jump can too."""


def is_seen_from_the_side(inventory: Inventory, game: Game) -> bool:
    """Whether the files' names, the objects' places or the lie of the walls suggest gravity."""
    assert game.project
    examples, wall = game.project.examples, game.legend.wall
    if words.PLATFORMER.are_in(*(file.stem for file in inventory.files)):
        return True
    things = [
        (each, example)
        for example in examples
        for each in example.objects
        if ground_under(each, example) == game.legend.floor
        if not words.DOOR.are_in(each.traits.class_)
    ]
    on_walls, under_walls = (
        sum(ground_under(*thing, rows_down=step) == wall for thing in things) for step in (1, -1)
    )
    # From above, as many things have a wall behind them as in front of them.
    if on_walls >= max(4, 0.3 * len(things), 2 * under_walls):
        return True
    heavy = [tile for tile in (wall, game.legend.find("hazard")) if tile is not None]
    return bool(np.mean([_lean(np.isin(each.terrain, heavy)) for each in examples]) > 0.4)


def _lean(cells: Flags) -> float:
    """Return how much more of a mask's bottom quarter is set than of its top quarter."""
    rows = max(1, len(cells) // 4)
    return float(cells[-rows:].mean() - cells[:rows].mean())


def movement(game: Game) -> Keys:
    """Return the least jump with which a player gets round the examples about as well as any."""
    legend, levels = game.legend, game.example_levels
    pit = any(np.isin(level[-1], legend.grounds).any() for level in levels)
    options = [
        {"gravity": True, "jump_height": height, "jump_length": length, "pit": pit}
        for height, length in _JUMPS
    ]
    if legend.find("player") is None:
        return options[0]

    def reach(keys: Keys) -> int:
        physics = Movement(**keys).physics(legend)
        grids = [Grid(level[None], len(legend), physics) for level in levels]
        return sum(max(0, int(Reach("player").measure(legend, grid)[0])) for grid in grids)

    reached = [*map(reach, options)]
    return next(o for o, n in zip(options, reached, strict=True) if n >= 0.9 * max(reached))
