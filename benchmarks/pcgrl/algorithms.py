"""What `rlkernel pcgrl train` learns with no flag but the game, representation and algorithm.

Each line has the wins on held-out maps, and the CPU-seconds of the command without its closing
table. Arguments such as `zelda` or `binary-narrow-sac` choose among the 27 combinations.

    python -m benchmarks.pcgrl.algorithms [--validation] [PATTERN...]
"""

import argparse
import contextlib
import io
import itertools
import tempfile
import time

import rlkernel
from rlkernel_pcgrl.commands.train import train
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import by_policy
from rlkernel_pcgrl.envs.tiles.tuned import TIMESTEPS

MAPS = 300


def wins(trainer, generate, stream):
    ((_, start),) = trainer.evaluator.starts(MAPS, stream)
    return f"{generate(start).stats.wins.mean():.0%}"


def measure(game, representation, algorithm, stream):
    flags = f"--game {game} --representation {representation} --algorithm {algorithm}"
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        train.main([*flags.split(), "--experiment-name=a", "evaluate=false"], standalone_mode=False)
    seconds = time.process_time() - began
    with rlkernel.load("runs/a") as trainer:
        line = f"{wins(trainer, by_policy(trainer.policy_fn()), stream)} in {seconds:.0f} s"
        if algorithm == "ppo":  # The others have the same untrained policy, and the same search.
            untrained = by_policy(trainer.policy_fn(trainer._untrained()))
            line += f"; untrained {wins(trainer, untrained, stream)}"
            if representation == "wide":
                search = trainer.task.baselines()["greedy search"].generate
                line += f"; greedy search {wins(trainer, search, stream)}"
    return line


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""])
    parser.add_argument("--validation", action="store_true", help="Use the maps for tuning.")
    arguments = parser.parse_args()
    stream = seeds.VALIDATION if arguments.validation else seeds.EVALUATION
    for pair, algorithm in itertools.product(TIMESTEPS, ["ppo", "a2c", "sac"]):
        name = "-".join([*pair, algorithm])
        if any(pattern in name for pattern in arguments.patterns):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                print(f"{name}: {measure(*pair, algorithm, stream)}", flush=True)
