"""Wide zelda steps per CPU-second under random edits, with and without the policy's inputs.

Each side has a process of its own, and they take turns. A step includes the reward and any reset.

    python -m benchmarks.pcgrl.env_speed [--gym-pcgrl FOLDER]
"""

import argparse
import contextlib
import multiprocessing
import random
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from tools.pcgrl import plain

ACTIONS = 11 * 7 * 8
ROUNDS = 5


def rate(step, actions):
    step(actions[0])  # Compile, or load from the cache.
    start = time.process_time()
    for action in actions:
        step(action)
    return len(actions) / (time.process_time() - start)


def single_edits(count):
    return [(random.randrange(11), random.randrange(7), random.randrange(8)) for _ in range(count)]


def ours(count, inputs):
    """With inputs, this is the step that the trainer takes."""
    import numpy as np

    from rlkernel_pcgrl import LevelVectorEnv
    from rlkernel_pcgrl.rewards.level_quality import LevelQuality

    env, quality = LevelVectorEnv(count), LevelQuality()
    env.observe_terminated = False
    env.reset(seed=0)

    def rules_only(actions):
        ((_, episodes),) = env.groups
        batch = episodes.step(actions)
        quality.compute_reward(batch)
        if batch.ended.any():
            episodes.restart(np.flatnonzero(batch.ended))

    steps = max(32, (25_000 if inputs else 100_000) // count)  # At least two episodes.
    actions = np.random.default_rng(0).integers(ACTIONS, size=(steps, count))
    return count * rate(env.step if inputs else rules_only, actions)


def twin():
    env = plain.Zelda()
    env.reset()
    return rate(lambda edit: env.write(*edit)[1] and env.reset(), single_edits(2000))


def gym_pcgrl():
    """With the one-hot wrappers that it trains through."""
    from gym_pcgrl.wrappers import ActionMapImagePCGRLWrapper

    env = ActionMapImagePCGRLWrapper("zelda-wide-v0")
    env.reset()
    actions = random.choices(range(ACTIONS), k=1000)
    return rate(lambda action: env.step(action)[2] and env.reset(), actions)


def prefer(paths):
    sys.path[:0] = paths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gym-pcgrl", metavar="FOLDER", help="It holds gym 0.23 and NumPy 1 too.")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:

        def process(paths):
            spawn = multiprocessing.get_context("spawn")
            pool = stack.enter_context(ProcessPoolExecutor(1, spawn, prefer, (paths,)))
            return lambda *call: pool.submit(*call).result()

        here = process([])
        sides = {"ours": lambda *case: here(ours, *case), "the twin": lambda *_: here(twin)}
        if arguments.gym_pcgrl:
            peer = process([arguments.gym_pcgrl])
            sides["gym-pcgrl"] = lambda *_: peer(gym_pcgrl)
        for inputs in (True, False):
            for count in (128, 1024):
                rounds = [[side(count, inputs) for side in sides.values()] for _ in range(ROUNDS)]
                print(f"{count} levels, {'with' if inputs else 'without'} inputs:")
                for column, name in enumerate(sides):
                    speed = statistics.median(each[column] for each in rounds)
                    ratio = statistics.median(each[0] / each[column] for each in rounds)
                    print(f"  {name}: {speed:,.0f} steps/s; ours is {ratio:.1f} times that")


if __name__ == "__main__":
    main()
