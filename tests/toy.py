"""A real but tiny trainer that needs no torch: a point climbs its rewards by random search."""

import json
import os
import random
import signal
import time
from typing import ClassVar

import attrs
import numpy as np

import rlkernel


@attrs.frozen(kw_only=True, eq=False)
class PointBatch(rlkernel.Batch):
    points: np.ndarray

    @property
    def shape(self):
        return self.points.shape


@attrs.define
class Climber:
    """Move a point towards higher reward."""

    reward_batch: ClassVar = PointBatch
    loss_batch: ClassVar = PointBatch
    distributed: ClassVar = True

    samples: int = attrs.field(default=16, validator=attrs.validators.gt(0))
    """Points tried in each update."""
    lr: float = attrs.field(default=0.1, metadata=rlkernel.ADJUSTABLE)
    pause: float = attrs.field(default=0.0, metadata=rlkernel.ADJUSTABLE)
    length: int | None = None

    @rlkernel.hookimpl
    def make_trainer(self, run):
        return Climb(self, run, self.samples, self.length)


@attrs.define
class Climb:
    options: Climber
    run: rlkernel.Run
    samples: int
    length: int | None
    point: float = 0.0

    def update(self):
        time.sleep(self.options.pause)
        noise = np.random.normal(size=self.samples) * random.uniform(0.9, 1.1)
        rewards = self.run.reward(PointBatch(points=self.point + noise))
        slopes = self.run.gather(np.mean((rewards - rewards.mean()) * noise))
        self.point += self.options.lr * float(np.mean(slopes))
        self.run.record("point", self.point)
        self.run.record("progress", self.run.progress)
        return self.samples

    def rewards_near(self, point):
        return self.run.reward(PointBatch(points=point + 0.1 * np.random.normal(size=50)))

    def validate(self):
        return self.rewards_near(self.point).mean()

    def shrink(self):
        before, self.samples = self.samples, max(4, self.samples // 2)
        return self.samples < before

    def save(self, directory):
        (directory / "point.json").write_text(json.dumps([self.point, self.samples]))

    def load(self, directory):
        self.point, self.samples = json.loads((directory / "point.json").read_text())

    def export(self, directory):
        (directory / "point.txt").write_text(repr(self.point))

    def evaluate(self):
        return [
            rlkernel.Result.of_mean(system, "reward", self.rewards_near(point))
            for system, point in [("untrained", 0.0), ("trained", self.point)]
        ]


@attrs.define
class Near:
    """Reward points near a goal."""

    goal: float = 3.0

    @rlkernel.hookimpl
    def compute_reward(self, batch: PointBatch):
        return -((batch.points - self.goal) ** 2)


@attrs.define
class Count:
    """An observer with state of its own."""

    seen: int = attrs.field(init=False, default=0)

    @rlkernel.hookimpl
    def collect_metrics(self):
        self.seen += 1
        return {"seen": self.seen}

    @rlkernel.hookimpl
    def on_checkpoint(self, directory):
        (directory / "seen").write_text(str(self.seen))

    @rlkernel.hookimpl
    def on_restore(self, directory):
        self.seen = int((directory / "seen").read_text())


@attrs.define
class Ask:
    """Make a request, or send a signal to this process, at one update."""

    distributed: ClassVar = True

    action: str
    at: int
    rank: int = 0

    @rlkernel.hookimpl
    def on_step(self, run):
        if (run.step, run.rank) != (self.at, self.rank):
            return
        if self.action.startswith("SIG"):
            os.kill(os.getpid(), getattr(signal, self.action))
        else:
            run.request(self.action, "the test asked")


def use(name):
    return f"{__file__}:{name}"


def config(**changes):
    return {
        "name": "toy",
        "device": "cpu",
        "stop": {"updates": 20},
        "validate": {"every_updates": 5},
        "trainer": {"use": use("Climber")},
        "rewards": {"near": {"use": use("Near")}},
    } | changes
