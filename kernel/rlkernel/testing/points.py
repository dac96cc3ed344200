"""The kernel's own tiny job. It needs no torch: a point climbs its rewards by random search."""

import json
import random
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel


@attrs.frozen(kw_only=True, eq=False)
class PointBatch(rlkernel.Batch):
    points: NDArray[np.float64]

    @classmethod
    def near(cls, centre: float, noise: NDArray[np.float64]) -> "PointBatch":
        return cls(points=centre + noise, actions=noise.round().astype(int), work=abs(noise))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.points.shape

    @property
    def entropy(self) -> NDArray[np.float64]:
        return np.full(self.shape, np.log(2 * np.pi * np.e) / 2)


@attrs.define
class Near:
    """Reward points near a goal."""

    goal: float = 3.0

    @rlkernel.hookimpl
    def compute_reward(self, batch: PointBatch) -> NDArray[np.float64]:
        return -((batch.points - self.goal) ** 2)


@attrs.define
class Climber:
    """Move a point towards higher reward."""

    reward_batch: ClassVar = PointBatch
    loss_batch: ClassVar = PointBatch
    distributed: ClassVar = True

    samples: int = attrs.field(default=16, validator=attrs.validators.gt(0))
    """Points tried in each update."""
    lr: float = attrs.field(default=0.1, metadata=rlkernel.ADJUSTABLE)

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        return Climb(self, run, self.samples)


@attrs.define
class Climb:
    options: Climber
    run: rlkernel.Run
    samples: int
    point: float = attrs.field(default=0.0, init=False)

    def update(self) -> int:
        noise = np.random.normal(size=self.samples) * random.uniform(0.9, 1.1)
        batch = PointBatch.near(self.point, noise)
        rewards = self.run.reward(batch)
        self.run.loss(batch)
        slopes = self.run.gather(np.mean((rewards - rewards.mean()) * noise))
        self.point += self.options.lr * float(np.mean(slopes))
        self.run.record("point", self.point)
        return self.samples

    def rewards_near(self, point: float) -> NDArray[np.float64]:
        return self.run.reward(PointBatch.near(point, 0.1 * np.random.normal(size=50)))

    def validate(self) -> float:
        return float(self.rewards_near(self.point).mean())

    def shrink(self) -> bool:
        before, self.samples = self.samples, max(4, self.samples // 2)
        return self.samples < before

    def save(self, directory: Path) -> None:
        (directory / "point.json").write_text(json.dumps([self.point, self.samples]), "utf-8")

    def load(self, directory: Path) -> None:
        self.point, self.samples = json.loads((directory / "point.json").read_bytes())

    def export(self, directory: Path) -> None:
        (directory / "point.txt").write_text(repr(self.point), "utf-8")

    def evaluate(self) -> list[rlkernel.Result]:
        return [
            rlkernel.Result.of_mean(system, "reward", self.rewards_near(point), better="higher")
            for system, point in [("untrained", 0.0), ("trained", self.point)]
        ]


def points(_folder: Path) -> dict[str, Any]:
    """A point that climbs a hill, for any term on a plain Batch and for any observer."""
    return {"trainer": {"use": Climber}, "rewards": {"height": {"use": Near}}}
