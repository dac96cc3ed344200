"""What each algorithm learns on each pair in a short run, beside a random agent.

Every run has gym-pcgrl's rules (20% of the cells may change, and a win ends the episode) with a
limit of 1,000 steps, the tuned defaults, and the reward of its game's recipe. Each cell
is playable / wins on 200 held-out maps.

    python -m benchmarks.pcgrl.algorithms [GAME...]
"""

import itertools
import sys
import tempfile

import numpy as np

import rlkernel
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import play

STEPS = {"wide": 60_000, "narrow": 400_000, "turtle": 400_000}
SAC_STEPS = 25_000
GAMES = sys.argv[1:] or ["binary", "zelda", "sokoban"]


def score(evaluator, act):
    ((_, start),) = evaluator.starts(200, seeds.EVALUATION)
    stats = play(start, act).stats
    return f"{stats.playable.mean():.0%} / {stats.wins.mean():.0%}"


def train(game, representation, algorithm):
    settings = {
        "env": {"use": "pcgrl", "game": game, "representation": representation},
        "trainer": {"use": "sb3", "algorithm": algorithm, "episodes": 1},
        "stop": {"steps": SAC_STEPS if algorithm == "sac" else STEPS[representation]},
        "env.max_steps": 1000,
        "validate.every_updates": 10**9,
    }
    if game == "sokoban":
        del settings["env.max_steps"]  # Its own limit is lower.
    with tempfile.TemporaryDirectory() as out:
        rlkernel.run(f"pcgrl/{game}", settings, out=out, quiet=True)
        with rlkernel.load(out, checkpoint="last") as trainer:
            policy = trainer.policy_fn()
            return trainer.evaluator, score(trainer.evaluator, lambda now: policy(now.observe()))


def at_random(episodes):
    choices = np.prod(episodes.task.action_factors)
    return episodes.rng.integers(choices, size=len(episodes))


print("| game | representation | random | PPO | A2C | SAC |\n|---|---|---|---|---|---|")
for pair in itertools.product(GAMES, ["wide", "narrow", "turtle"]):
    runs = [train(*pair, algorithm) for algorithm in ("ppo", "a2c", "sac")]
    cells = [*pair, score(runs[0][0], at_random), *(cell for _, cell in runs)]
    print("|", " | ".join(cells), "|", flush=True)
