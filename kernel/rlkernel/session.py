"""A run's components, brought to life: started, saved, restored and finished together."""

import contextlib
import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from rlkernel import randomness
from rlkernel.components import Component, walk
from rlkernel.context import Run
from rlkernel.errors import InputError, RunError
from rlkernel.results import Result
from rlkernel.trainer import Trainer

_TRAINER = "model"  # No config key has this name, so no component's folder does.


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

    @classmethod
    @contextlib.contextmanager
    def start(cls, run: Run) -> Iterator["Session"]:
        components = dict(walk(run.config))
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
            yield cls(run, components, trainer)

    def implementing(self, hook: str) -> dict[str, Component[Any]]:
        return {path: each for path, each in self.components.items() if each.implements(hook)}

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the trainer; an error names it."""
        with self.run.config.trainer.blamed(method):
            return getattr(self.trainer, method)(*arguments)

    def save(self, folder: Path) -> None:
        (folder / _TRAINER).mkdir()
        self.ask("save", folder / _TRAINER)
        for path, component in self.implementing("on_checkpoint").items():
            (folder / path).mkdir()
            component.call("on_checkpoint", run=self.run, directory=folder / path)

    def load_model(self, folder: Path) -> None:
        self.ask("load", folder / _TRAINER)

    def restore(self, folder: Path) -> None:
        self.load_model(folder)
        for path, component in self.implementing("on_restore").items():
            if (folder / path).is_dir():
                component.call("on_restore", run=self.run, directory=folder / path)

    def evaluate(self) -> list[Result]:
        with randomness.fixed(randomness.EVALUATION_SEED):
            return list(self.ask("evaluate"))


def _finish(component: Component[Any], run: Run) -> None:
    try:
        component.call("on_finish", run=run)
    except (InputError, RunError) as error:
        run.log.warning("finish_failed", message=str(error))
