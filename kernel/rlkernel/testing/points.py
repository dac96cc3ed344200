"""The kernel's own tiny job. It needs no torch: a point climbs its rewards by random search."""

import json
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel

_SAMPLES = 16


@attrs.frozen(kw_only=True, eq=False)
class PointBatch(rlkernel.Batch):
    points: NDArray[np.float64]
    entropy: NDArray[np.float64]

    @classmethod
    def near(cls, centre: float) -> "PointBatch":
        steps = np.random.randint(-2, 3, _SAMPLES)
        points, entropy = np.asarray(centre + steps, float), np.full(_SAMPLES, np.log(5))
        return cls(points=points, actions=steps, work=abs(steps), entropy=entropy)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.points.shape


@attrs.define
class Height:
    @rlkernel.hookimpl
    def compute_reward(self, batch: PointBatch) -> NDArray[np.float64]:
        return -((batch.points - 3) ** 2)


@attrs.define
class Climb:
    run: rlkernel.Run
    point: float = 0.0

    def update(self) -> int:
        batch = PointBatch.near(self.point)
        rewards = self.run.reward(batch)
        self.run.loss(batch)
        self.point += 0.05 * float(np.mean((rewards - rewards.mean()) * batch.actions))
        return _SAMPLES

    def validate(self) -> float:
        return float(self.run.reward(PointBatch.near(self.point)).mean())

    def shrink(self) -> bool:
        return False

    def save(self, directory: Path) -> None:
        (directory / "point.json").write_text(json.dumps(self.point))

    def load(self, directory: Path) -> None:
        self.point = json.loads((directory / "point.json").read_text())

    def export(self, directory: Path) -> None:
        self.save(directory)

    def evaluate(self) -> list[rlkernel.Result]:
        return [
            rlkernel.Result.of_mean(system, "reward", self.run.reward(PointBatch.near(point)))
            for system, point in [("untrained", 0.0), ("trained", self.point)]
        ]


@attrs.define
class Climber:
    reward_batch: ClassVar = PointBatch
    loss_batch: ClassVar = PointBatch

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        return Climb(run)


def points(_folder: Path) -> dict[str, Any]:
    """A point that climbs a hill, for any term on a plain Batch and for any observer."""
    return {"trainer": {"use": Climber}, "rewards": {"height": {"use": Height}}}
