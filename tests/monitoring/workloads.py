"""Real but tiny components that cost work or memory, that fail, or that log samples."""

import json
import os
import signal
import time
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

import rlkernel
from tests import toy

MB = 2**20
WORK = np.array([0, 10, 400, 50])
PAY = np.array([0.0, 0.8, 1.0, 0.1])


@attrs.frozen(kw_only=True, eq=False)
class PullBatch(rlkernel.Batch):
    @property
    def shape(self):
        return self.actions.shape


@attrs.define
class Bandit:
    """REINFORCE on four arms, of which the best paid causes by far the most work."""

    reward_batch: ClassVar = PullBatch

    reports_work: bool = True

    @rlkernel.hookimpl
    def make_trainer(self, run):
        return BanditTrainer(run, self.reports_work)


@attrs.define
class BanditTrainer:
    run: rlkernel.Run
    reports_work: bool
    logits: np.ndarray = attrs.Factory(lambda: np.zeros(4))

    def pull(self, count):
        chances = np.exp(self.logits) / np.exp(self.logits).sum()
        arms = np.random.choice(4, count, p=chances)
        work = WORK[arms] if self.reports_work else None
        return arms, PAY[arms] + self.run.reward(PullBatch(actions=arms, work=work))

    def update(self):
        arms, rewards = self.pull(64)
        self.logits += 2 * np.bincount(arms, rewards - rewards.mean(), minlength=4) / 64
        return 64

    def validate(self):
        return self.pull(100)[1].mean()

    def shrink(self):
        return False

    def save(self, directory):
        (directory / "logits.json").write_text(json.dumps(self.logits.tolist()))

    def load(self, directory):
        self.logits = np.array(json.loads((directory / "logits.json").read_text()))

    def export(self, directory):
        self.save(directory)

    def evaluate(self):
        return [rlkernel.Result.of_mean("trained", "work", WORK[self.pull(200)[0]])]


@attrs.define
class Talker(toy.Climber):
    """The toy trainer, which also logs what it would have said at each update."""

    says: str = "Hello"

    @rlkernel.hookimpl
    def make_trainer(self, run):
        return Talk(self, run, self.samples, self.length)


@attrs.define
class Talk(toy.Climb):
    def update(self):
        says, step = self.options.says, self.run.step
        first = {"prompt": f"Say {says}", "completion": f"{says} #{step}", "reward": 0.75}
        second = first | {"completion": "\n  No.\nNever.", "reward": -0.5}
        first["rewards"] = {"exact": 1.0, "length": -0.25}
        second["rewards"] = {"exact": None, "length": -0.5}
        self.run.log.info("samples", samples=[first, second])
        return super().update()


@attrs.define
class Reader(toy.Climber):
    """The toy trainer, which also splits the lines of its data, and has options to pass on."""

    data: Path | None = None
    test_data: Path | None = None
    game: Path | None = None
    endpoint: dict[str, Any] = attrs.Factory(dict)

    @rlkernel.hookimpl
    def on_start(self, run):
        if self.test_data:
            rows, test = (each.read_text("utf-8").split() for each in (self.data, self.test_data))
            run.split("trainer.data", rows, validation=(0.2, 10), test=(0.2, 10), test_set=test)


@attrs.define
class Brittle(toy.Climber):
    """The toy trainer, with a fault from update 7 on, until a file named ``mended`` is made."""

    fault: str = "none"

    @rlkernel.hookimpl
    def on_start(self):
        if self.fault == "refuse" and not Path("mended").exists():
            raise rlkernel.InputError("there is no such data")

    @rlkernel.hookimpl
    def on_step(self, run):
        if run.step < 7 or Path("mended").exists():
            return
        if self.fault == "raise":
            raise ZeroDivisionError
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "hang":
            Path("hanging").touch()
            time.sleep(2)


@attrs.define
class MemoryHog:
    """Take memory for each sample while scoring it, and keep some more for good."""

    mb_per_sample: int = 0
    mb_kept: int = 0
    kept: list = attrs.field(init=False, factory=list)

    @rlkernel.hookimpl
    def compute_reward(self, batch):
        if batch.shape[0] <= 16:  # Training's, which shrink; not validation's.
            self.kept.append(np.empty(self.mb_kept * MB, np.uint8))
            scratch = np.empty(batch.shape[0] * self.mb_per_sample * MB, np.uint8)
            time.sleep(0.05)
            del scratch
        return 0.0


@attrs.define
class Ulimit:
    """Hold this process to what it has now, and so many megabytes more."""

    mb: int

    @rlkernel.hookimpl
    def on_start(self):
        import psutil

        limit = psutil.Process().memory_info().data + self.mb * MB
        psutil.Process().rlimit(psutil.RLIMIT_DATA, (limit, limit))


def use(name, **options):
    return {"use": f"{__file__}:{name}", **options}


def bandit(**changes):
    return toy.config(trainer=use("Bandit"), rewards={}) | changes


def train(out="run", *overrides, **changes):
    return rlkernel.run(toy.config(**changes), overrides, out=out, quiet=True)


def toy_file(**changes):
    Path("toy.yaml").write_text(json.dumps(toy.config(**changes)), "utf-8")
    return "toy.yaml"


def edit_record(path, **changes):
    record = rlkernel.RunDirectory(path).record() | changes
    (path / "run.json").write_text(json.dumps(record), "utf-8")


def edit_results(run, results):
    rows = [attrs.asdict(result) for result in results]
    edit_record(run.path, summary=run.record()["summary"] | {"results": rows})


def mark_as_sweep(folder, seeds=1):
    fields = {"tries": {}, "ranges": [], "first_settings": {}, "first_config": {}}
    plan = {"seeds": seeds, "metric": "validation/score", "minimize": False}
    Path(folder, "sweep.json").write_text(json.dumps(plan | fields), "utf-8")


def events(run, name):
    return [event for event in run.events() if event["event"] == name]
