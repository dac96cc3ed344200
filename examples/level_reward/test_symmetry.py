import numpy as np
from rlkernel_symmetry import score

from rlkernel_pcgrl import LevelEnv


def rewards(axis, walls):
    env = LevelEnv(lambda batch: score(batch, axis), width=4, height=4)
    env.reset(options={"map": np.zeros((4, 4), int)})
    return [env.step((y * 4 + x) * 8 + 1)[1] for y, x in walls]


def test_a_wall_costs_until_it_is_mirrored():
    walls = [(0, 0), (0, 3), (3, 0)]
    assert rewards("x", walls) == [-1, 1, -1]
    assert rewards("y", walls) == [-1, -1, 1]
