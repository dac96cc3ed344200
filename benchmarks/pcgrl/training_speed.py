"""Narrow zelda training steps per CPU-second, beside RAPCG-MetaRL's set-up on the plain twin.

The peer is SB3's PPO with 1 env, 128 steps, batch 64, 10 epochs and an MLP on the raw dict
observation, without that project's blocking resource readings. Ours is the whole loop of the recipe
`pcgrl/zelda-narrow`, validation and checkpoints included.

    python -m benchmarks.pcgrl.training_speed
"""

import tempfile
import time

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

import rlkernel
from tools.pcgrl import plain


class Narrow(gymnasium.Env):
    action_space = spaces.Discrete(9)
    observation_space = spaces.Dict(
        map=spaces.Box(0, 7, (7, 11), np.uint8),
        heatmap=spaces.Box(0, 15, (7, 11), np.uint8),
        pos=spaces.Box(0, 10, (2,), np.uint8),
    )

    def __init__(self):
        self.game = plain.Zelda()

    def reset(self, *, seed=None, options=None):
        self.game.reset()
        self.heatmap = np.zeros((7, 11), np.uint8)
        return self.look(), {}

    def step(self, action):
        changes = self.game.changes
        reward, ended = self.game.write(self.x, self.y, int(action) - 1)
        self.heatmap[self.y, self.x] += self.game.changes - changes
        return self.look(), reward, ended, False, {}

    def look(self):
        self.x, self.y = self.game.random.randrange(11), self.game.random.randrange(7)
        parts = {"map": self.game.level, "heatmap": self.heatmap, "pos": (self.x, self.y)}
        return {key: np.array(part, np.uint8) for key, part in parts.items()}


class Clock:
    """Notes the CPU time and the steps after each update, and spares the run its closing table."""

    ticks = []  # noqa: RUF012

    @rlkernel.hookimpl
    def on_step(self, run):
        self.ticks.append((time.process_time(), run.steps_used))
        if run.progress >= 0.99:
            run.request("stop")


def ours(*overrides):
    Clock.ticks.clear()
    with tempfile.TemporaryDirectory() as out:
        rlkernel.run(
            "pcgrl/zelda-narrow", [{"observers.clock.use": Clock}, *overrides], out=out, quiet=True
        )
    seconds, steps = np.subtract(Clock.ticks[-1], Clock.ticks[0])
    return steps / seconds


def peer(steps=4096):
    torch.set_num_threads(1)
    model = PPO("MultiInputPolicy", Narrow(), n_steps=128, batch_size=64, n_epochs=10, device="cpu")
    model.set_logger(Logger(None, []))
    model.learn(128)
    start = time.process_time()
    model.learn(steps)
    return steps / (time.process_time() - start)


before, fast, after = peer(), ours(), peer()
slow = (before + after) / 2
print(f"ours {fast:,.0f} steps/s, peer {slow:,.0f}: {fast / slow:.0f} times")
