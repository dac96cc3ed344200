"""Compare the multi-task training of `pcgrl/meta` with Reptile (Nichol et al., 2018).

    python -m benchmarks.pcgrl.reptile --out FOLDER

Both get the same games, env steps and PPO. Each is judged by the edits for a verified level: on the
recipe's validation games as it is, and on two other games after a few updates there.
"""

import argparse
from pathlib import Path

import attrs
import numpy as np
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import rlkernel
from rlkernel import Score
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.sb3.options import Sb3
from rlkernel_pcgrl.sb3.trainer import Sb3Trainer

INNER_UPDATES = 2
METHODS = {  # 128,000 steps each: 40 × 640 × 5, and 160 × 2 × 40 × 10.
    "multi-task": {"stop.updates": 40},
    "Reptile": {
        "stop.updates": 160,
        "trainer.use": "benchmarks.pcgrl.reptile:Reptile",
        "trainer.n_envs": 40,
        "trainer.n_steps": 10,
        "trainer.batch_size": 200,
        "trainer.schedule": "constant",
    },
}
BRIEF = {"evaluate": False, "trainer.episodes": 20, "validate.in_short_runs": 0}
ADAPTING = 4


class ReptileTrainer(Sb3Trainer):
    def __init__(self, options, run):
        super().__init__(options, run)
        games = enumerate(self.task.tasks("train"))
        self.episodes = [game.start_training(options.n_envs, seed) for seed, game in games]

    def update(self):
        """Train on one game, and keep a share of the change that falls from 1 to 0 over the run."""
        groups = self.adapter.vector.groups = self.episodes[self.run.step % len(self.episodes)]
        self.model.last_step = [groups[0][1].observe(), *self.model.last_step[1:]]
        weights = list(self.model.policy.parameters())
        before, steps = parameters_to_vector(weights).detach(), 0
        for _ in range(INNER_UPDATES):
            steps += super().update()
        after = parameters_to_vector(weights).detach()
        vector_to_parameters(torch.lerp(before, after, 1 - self.run.progress), weights)
        return steps


@attrs.frozen(kw_only=True)
class Reptile(Sb3):
    @rlkernel.hookimpl
    def make_trainer(self, run):
        return ReptileTrainer(self, run)


def edits(recipe, settings, out, count):
    """Train unless that is done, and return the edits for a verified level in validation."""
    if not out.exists():
        rlkernel.run(recipe, settings | BRIEF, out=out, quiet=True)
    task, rng = rlkernel.load_config(out, trust=True).env.instance, np.random.default_rng(0)
    generate = task.generator(StoredPolicy.read(rlkernel.RunDirectory(out).checkpoint("last")), rng)
    starts = task.start_split("validation", count, np.random.default_rng(1))
    rollouts = [generate(start) for _, start in starts]
    met = np.hstack([each.stats.meets_every_goal for each in rollouts])
    return str(Score.of_mean(np.hstack([each.lengths for each in rollouts]), met).result("", ""))


def main(out):
    print(f"| | validation games | crypt after {ADAPTING} updates | meadow after {ADAPTING} |")
    for name, settings in METHODS.items():
        cells = [edits("pcgrl/meta", settings, out / name, 160)]
        adapting = {"trainer.initial_weights": out / name, "stop.updates": ADAPTING}
        adapting["trainer.learning_rate"] = 1e-3  # As from the shipped policy.
        for recipe in ("styled", "platformer"):
            cells.append(edits(f"pcgrl/{recipe}", adapting, out / f"{name}-{recipe}", 96))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    main(parser.parse_args().out)
