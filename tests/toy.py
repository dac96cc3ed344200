"""The kernel's tiny trainer, with the options and observers that tests of the loop need."""

import os
import signal
import time
from typing import ClassVar

import attrs

import rlkernel
from rlkernel.testing import points
from rlkernel.testing.points import Near, PointBatch  # noqa: F401


@attrs.define
class Climber(points.Climber):
    """Move a point towards higher reward."""

    pause: float = attrs.field(default=0.0, metadata=rlkernel.ADJUSTABLE)
    length: int | None = None

    @rlkernel.hookimpl
    def make_trainer(self, run):
        return Climb(self, run, self.samples, self.length)


@attrs.define
class Climb(points.Climb):
    length: int | None

    def update(self):
        time.sleep(self.options.pause)
        self.run.record("progress", self.run.progress)
        return super().update()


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
