"""Level generators trained by reinforcement learning. Importing this registers their envs."""

import itertools

import gymnasium

from rlkernel_pcgrl.api import (
    generate,
    generate_by_search,
    generate_from_pack,
    learn_taste,
    write_pack,
)
from rlkernel_pcgrl.batch import LevelBatch, PolicyBatch, StepBatch
from rlkernel_pcgrl.envs.core.episodes import Episodes
from rlkernel_pcgrl.envs.core.rollouts import Baseline, play
from rlkernel_pcgrl.envs.core.task import Layout, LevelTask
from rlkernel_pcgrl.envs.tiles.gym import LevelEnv, LevelVectorEnv
from rlkernel_pcgrl.evaluation.checking import check
from rlkernel_pcgrl.formats.writing import write_levels
from rlkernel_pcgrl.games.sokoban.large import SokobanLarge
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game, Stats, Style
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.rules.movement import Movement
from rlkernel_pcgrl.rules.prefab import Prefab
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps, Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.room_grid import RoomGrid
from rlkernel_pcgrl.rules.room_statistics import (
    InRoom,
    Loops,
    RoomArea,
    RoomExits,
    Rooms,
    RoomsBetween,
)
from rlkernel_pcgrl.rules.selectors import Selector
from rlkernel_pcgrl.rules.statistics import Count, Function, Nearest, Regions, Route
from rlkernel_pcgrl.rules.tiles import FREE, Tile
from rlkernel_pcgrl.survey.proposal import Proposal, init_game
from rlkernel_pcgrl.taste.model import Taste

__all__ = [
    "FREE",
    "Baseline",
    "Count",
    "Detour",
    "Episodes",
    "Function",
    "Game",
    "Gates",
    "Goal",
    "Grid",
    "InRoom",
    "Jumps",
    "Layout",
    "Level",
    "LevelBatch",
    "LevelEnv",
    "LevelTask",
    "LevelVectorEnv",
    "Loops",
    "Movement",
    "Nearest",
    "PolicyBatch",
    "Prefab",
    "Proposal",
    "Reach",
    "Regions",
    "RoomArea",
    "RoomExits",
    "RoomGrid",
    "Rooms",
    "RoomsBetween",
    "Route",
    "Selector",
    "SokobanLarge",
    "Stats",
    "StepBatch",
    "Style",
    "Taste",
    "Tile",
    "Traps",
    "Unreachable",
    "check",
    "generate",
    "generate_by_search",
    "generate_from_pack",
    "init_game",
    "learn_taste",
    "play",
    "write_levels",
    "write_pack",
]

for _game, _representation in itertools.product(
    ("binary", "zelda", "sokoban"), ("narrow", "turtle", "wide")
):
    gymnasium.register(
        f"pcgrl/{_game}-{_representation}-v0",
        entry_point="rlkernel_pcgrl:LevelEnv",
        vector_entry_point="rlkernel_pcgrl:LevelVectorEnv",
        kwargs={"game": _game, "representation": _representation},
    )
