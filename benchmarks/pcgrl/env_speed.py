"""Zelda steps per CPU-second under random edits: rules, rewards and resets, with no observation.

python -m benchmarks.pcgrl.env_speed
"""

import statistics
import time

import numpy as np

from rlkernel_pcgrl import LevelQuality, LevelVectorEnv
from tests.pcgrl import plain

generator = np.random.default_rng(0)


def twin(steps=4000):
    env = plain.Zelda()
    env.reset()
    actions = generator.integers([11, 7, 8], size=(steps, 3)).tolist()
    start = time.process_time()
    for action in actions:
        if env.write(*action)[1]:
            env.reset()
    return steps / (time.process_time() - start)


def ours(count, steps=400_000):
    env, quality = LevelVectorEnv(count), LevelQuality()
    env.reset(seed=0)
    actions = generator.integers(env.single_action_space.n, size=(steps // count, count))
    start = time.process_time()
    for action in actions:
        batch, _ = env.episodes.step(action)
        quality.compute_reward(batch)
        if batch.ended.any():
            env.episodes.restart(np.flatnonzero(batch.ended))
    return actions.size / (time.process_time() - start)


ours(128, 4000)  # Compile, or load from the cache.
for count in (128, 1024, 4096):
    fast, slow = map(
        statistics.median, zip(*[(ours(count), twin()) for _ in range(5)], strict=True)
    )
    print(f"{count} levels: {fast:,.0f} steps/s, plain twin {slow:,.0f}: {fast / slow:.0f} times")
