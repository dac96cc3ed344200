"""pcg_benchmark's own quality test, as a goal's function."""

import numpy as np
import pcg_benchmark

JUDGE = pcg_benchmark.make("loderunnertile-v0")


def lode_runner(rows):
    """In whole percent, rounded down."""
    tiles = np.array([["#.PGeH-".index(symbol) for symbol in row] for row in rows])
    return int(100 * JUDGE.quality(JUDGE.info([tiles]))[1][0])
