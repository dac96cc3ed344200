"""A run's components, brought to life: started, saved, restored and finished together."""

import contextlib
import importlib.util
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from rlkernel import randomness
from rlkernel.components import Component, walk
from rlkernel.context import Run
from rlkernel.errors import InputError, RunError
from rlkernel.results import Result
from rlkernel.store.checkpoints import MODEL
from rlkernel.trainer import Trainer

_RANKS = "ranks"  # No config key has this name or MODEL's, so no component's folder does.


def choose_device(wanted: str) -> str:
    """The device to use. A trainer that needs no torch runs on the CPU without it."""
    wanted = wanted.lower()
    if wanted == "cpu":
        return wanted
    if importlib.util.find_spec("torch"):
        import rlkernel.torch

        return rlkernel.torch.choose_device(wanted)
    if wanted != "auto":
        raise InputError(f"device: {wanted} needs torch, which is not installed")
    return "cpu"


@attrs.frozen
class Session:
    run: Run
    components: dict[str, Component[Any]]
    """By their paths in the config."""
    trainer: Trainer
    _complaints: set[str] = attrs.field(init=False, factory=set)

    @classmethod
    @contextlib.contextmanager
    def start(cls, run: Run) -> Iterator["Session"]:
        observers = {
            label: observer
            for label, observer in run.config.observers.items()
            if run.rank == 0 or getattr(observer.instance, "distributed", False)
        }
        components = dict(walk(attrs.evolve(run.config, observers=observers)))
        with contextlib.ExitStack() as stack:
            randomness.seed(run.seed)
            for component in components.values():
                component.call("on_start", run=run)
                stack.callback(_finish, component, run)
            randomness.seed(run.seed)  # Again: adding an observer must not change the model.
            trainer = run.config.trainer.call("make_trainer", run=run)
            if not isinstance(trainer, Trainer):
                lacks = [
                    name for name in vars(Trainer) if name[0] != "_" and not hasattr(trainer, name)
                ]
                raise RunError(f"what {run.config.trainer} made lacks {', '.join(lacks)}")
            randomness.seed_rank(run.seed, run.rank)  # Only now, so that all have one model.
            yield cls(run, components, trainer)

    def implementing(self, hook: str) -> dict[str, Component[Any]]:
        return {path: each for path, each in self.components.items() if each.implements(hook)}

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the trainer; an error names it."""
        with self.run.config.trainer.blamed(method):
            return getattr(self.trainer, method)(*arguments)

    def write(self, method: str, folder: Path) -> None:
        """Have the trainer write into a folder. On a full disk torch's error does not say so."""
        try:
            self.ask(method, folder)
        except RunError:
            (folder / "room").write_bytes(bytes(1 << 20))
            raise

    def observe(self) -> None:
        """After an update: collect its metrics, write them, and let the components see it."""
        run = self.run
        for path, component in self.implementing("collect_metrics").items():
            try:
                with component.blamed("collect_metrics"):
                    for name, value in (component.call("collect_metrics", run=run) or {}).items():
                        run.record(name, value)
            except (InputError, RunError) as error:
                if path not in self._complaints:
                    self._complaints.add(path)
                    run.log.warning("metrics_failed", message=f"{error}; the run goes on")
        run._commit()
        for component in self.implementing("on_step").values():
            component.call("on_step", run=run)
        run._commit()

    def validate(self) -> float:
        """The trainer's validation score. Every rank calls this, and rank 0 does the work."""
        run, value = self.run, 0.0
        if run.rank == 0:
            with randomness.fixed(randomness.VALIDATION_SEED), run._recording_under("validation/"):
                value = float(self.ask("validate"))
                if not math.isfinite(value):
                    raise RunError(f"{run.config.trainer} gave the validation score {value}")
                run.record("score", value)
        return run._ranks.first(value)

    def shrink(self, reason: str) -> bool:
        because = f": {reason}" if reason else ""
        if shrank := bool(self.ask("shrink")):
            self.run.log.warning("shrink", message=f"the trainer now uses less memory{because}")
        else:
            self.run.log.warning("cannot_shrink", message=f"the trainer cannot shrink{because}")
        return shrank

    def save(self, checkpoint: Path) -> None:
        folder = self._own(checkpoint)
        (folder / MODEL).mkdir(parents=True)
        self.write("save", folder / MODEL)
        for path, component in self.implementing("on_checkpoint").items():
            (folder / path).mkdir()
            component.call("on_checkpoint", run=self.run, directory=folder / path)

    def load_model(self, checkpoint: Path) -> None:
        self.ask("load", self._saved(checkpoint, MODEL))

    def restore(self, checkpoint: Path) -> None:
        self.load_model(checkpoint)
        for path, component in self.implementing("on_restore").items():
            if (folder := self._saved(checkpoint, path)).is_dir():
                component.call("on_restore", run=self.run, directory=folder)

    def _own(self, checkpoint: Path) -> Path:
        return checkpoint / _RANKS / str(self.run.rank) if self.run.rank else checkpoint

    def _saved(self, checkpoint: Path, name: str) -> Path:
        """This rank's folder of that name, or rank 0's if this one saved nothing there."""
        own = self._own(checkpoint) / name
        return own if any(own.glob("*")) else checkpoint / name

    def evaluate(self) -> list[Result]:
        with randomness.fixed(randomness.EVALUATION_SEED):
            return list(self.ask("evaluate"))


def _finish(component: Component[Any], run: Run) -> None:
    try:
        component.call("on_finish", run=run)
    except (InputError, RunError) as error:
        run.log.warning("finish_failed", message=str(error))
