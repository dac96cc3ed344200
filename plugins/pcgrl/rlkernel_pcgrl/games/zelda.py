"""The zelda problem of gym-pcgrl (Khalifa et al., 2020)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.statistics import Count, Nearest, Regions, Route
from rlkernel_pcgrl.rules.tiles import Tile

EMPTY, SOLID, PLAYER, KEY, DOOR, BAT, SCORPION, SPIDER = range(8)
ENEMIES = (BAT, SCORPION, SPIDER)
OPEN = (EMPTY, PLAYER, KEY, *ENEMIES)
_ENEMY_NAMES = ("bat", "scorpion", "spider")


@attrs.define(slots=False, kw_only=True)
class Zelda(Game):
    """A dungeon: fetch the key and reach the door, past a few enemies."""

    size = (11, 7)
    tiles = (
        Tile("empty", ".", 0.58),
        Tile("solid", "#", 0.30, passable=False),
        Tile("player", "P", 0.02),
        Tile("key", "K", 0.02),
        Tile("door", "D", 0.02, passable=False),
        Tile("bat", "B", 0.02),
        Tile("scorpion", "S", 0.02, like="bat"),
        Tile("spider", "X", 0.02, like="bat"),
    )
    goals = (
        Goal("player", 1, 1, of=Count("player"), label="the number of players"),
        Goal("key", 1, 1, of=Count("key"), label="the number of keys"),
        Goal("door", 1, 1, of=Count("door"), label="the number of doors"),
        Goal("enemies", 2, 5, of=Count(_ENEMY_NAMES), weight=1, label="the number of enemies"),
        Goal("regions", 1, 1, of=Regions(), label="the number of separate regions"),
        Goal(
            "nearest-enemy",
            4,
            None,
            of=Nearest("player", _ENEMY_NAMES, through="empty"),
            to_win=True,
            label="the way to an enemy",
        ),
        Goal(
            "path-length",
            16,
            None,
            of=Route(["player", "key", "door"]),
            to_win=True,
            growing=True,
            label="the way to key and door",
        ),
    )
    presets: ClassVar = {
        "solvability": {
            **dict.fromkeys(["player", "key", "door"], 5),
            "enemies": 1,
            "regions": 10,
            "nearest-enemy": 3,
            "path-length": 2,
        }
    }

    def measure(self, grid: Grid) -> Mapping[str, ArrayLike]:
        """Measure the levels as gym-pcgrl does, with no distances until a level is one region."""
        player, key, door = map(grid.count, (PLAYER, KEY, DOOR))
        enemies = grid.count(ENEMIES)
        regions = grid.regions(OPEN)
        walkable = (player == 1) & (regions == 1)
        complete = walkable & (key == 1) & (door == 1)
        nearest = grid.distance(PLAYER, ENEMIES, through=EMPTY, where=walkable & (enemies > 0))
        to_key = grid.distance(PLAYER, KEY, through=OPEN, where=complete)
        to_door = grid.distance(KEY, DOOR, through=OPEN, where=complete)
        _, height, width = grid.levels.shape
        return {
            "player": player,
            "key": key,
            "door": door,
            "enemies": enemies,
            "regions": regions,
            "nearest-enemy": np.where(nearest < 0, width * height, nearest),
            "path-length": to_key + to_door,  # A walled-in door adds -1, as in gym-pcgrl.
            "playable": to_door > 0,
        }

    def details(self, level: Levels, stats: Mapping[str, int]) -> dict[str, Any]:
        reachable = self.grid(level[None]).distance(DOOR, OPEN, through=())[0] > 0
        return {"faults": ["the door is walled in"]} if stats["door"] and not reachable else {}
