"""Starting, calling and finishing a run's components and its trainer."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import attrs

from rlkernel.console.display import progress
from rlkernel.contract.attributes import ComponentAttributes, TrainerAttributes, declared
from rlkernel.contract.component import Component, walk
from rlkernel.contract.run import Run
from rlkernel.contract.trainer import Trainer
from rlkernel.discovery import hooks
from rlkernel.engine import rng
from rlkernel.engine.context import RunContext
from rlkernel.engine.state import EngineState
from rlkernel.errors import InputError, RunError
from rlkernel.evaluation.result import Result, with_headline
from rlkernel.store.atomic import require_room


@attrs.frozen
class Components:
    """A run's started components, and the trainer that they made."""

    state: EngineState
    run: Run
    by_path: dict[str, Component[Any]]
    """The components, by their paths in the config."""
    trainer: Trainer
    _failed_collectors: set[str] = attrs.field(init=False, factory=set)

    @classmethod
    @contextlib.contextmanager
    def start(cls, state: EngineState) -> Iterator[Self]:
        """Call ``on_start`` and ``make_trainer``, and after the block ``on_finish``."""
        run, config = RunContext(state), state.config
        observers = {
            label: observer
            for label, observer in config.observers.items()
            if run.rank == 0 or declared(ComponentAttributes, observer.instance).distributed
        }
        by_path = dict(walk(attrs.evolve(config, observers=observers)))
        with contextlib.ExitStack() as stack:
            with progress("Loading"):
                rng.seed(run.seed)
                for component in by_path.values():
                    hooks.call(component, "on_start", run=run)
                    stack.callback(_finish, component, run)
                rng.seed(run.seed)  # Again: adding an observer must not change the model.
                trainer = hooks.call(config.trainer, "make_trainer", run=run)
            if not isinstance(trainer, Trainer):
                lacks = [n for n in vars(Trainer) if n[0] != "_" and not hasattr(trainer, n)]
                raise RunError(f"what {config.trainer} made lacks {', '.join(lacks)}")
            rng.seed_rank(run.seed, run.rank)  # Only now, so that all have one model.
            yield cls(state, run, by_path, trainer)

    @property
    def trainer_attributes(self) -> TrainerAttributes:
        with self.run.config.trainer.blamed("an attribute"):
            return declared(TrainerAttributes, self.trainer)

    def implementing(self, hook: str) -> dict[str, Component[Any]]:
        return {path: each for path, each in self.by_path.items() if hooks.implements(each, hook)}

    def call_trainer(self, method: str, *arguments: object) -> Any:
        with self.run.config.trainer.blamed(method):
            return getattr(self.trainer, method)(*arguments)

    def write(self, method: str, folder: Path) -> None:
        """Call the trainer's ``save`` or ``export``, and name a full disk as the cause."""
        try:
            self.call_trainer(method, folder)
        except RunError:
            require_room(folder)
            raise

    def collect_metrics(self) -> None:
        run = self.run
        for path, component in self.implementing("collect_metrics").items():
            try:
                metrics = hooks.call(component, "collect_metrics", run=run)
                with component.blamed("collect_metrics"):
                    for name, value in (metrics or {}).items():
                        run.record(name, value)
            except (InputError, RunError) as error:
                if path not in self._failed_collectors:
                    self._failed_collectors.add(path)
                    run.log.warning("metrics_failed", message=f"{error}; the run goes on")

    def on_step(self) -> None:
        for component in self.implementing("on_step").values():
            hooks.call(component, "on_step", run=self.run)

    def validate(self) -> float:
        """Return the trainer's validation score. Every rank calls this; rank 0 does the work."""
        run, score = self.run, 0.0
        if run.rank == 0:
            self.state.metric_prefix = "validation/"
            try:
                with rng.fixed(rng.VALIDATION_SEED), progress("Validating"):
                    score = float(self.call_trainer("validate"))
                if not math.isfinite(score):
                    raise RunError(f"{run.config.trainer} gave the validation score {score}")
                run.record("score", score)
            finally:
                self.state.metric_prefix = ""
        return self.state.ranks.broadcast(score)

    def shrink(self, reason: str) -> bool:
        because = f": {reason}" if reason else ""
        if shrank := bool(self.call_trainer("shrink")):
            self.run.log.warning("shrink", message=f"the trainer now uses less memory{because}")
        else:
            self.run.log.warning("cannot_shrink", message=f"the trainer cannot shrink{because}")
        return shrank

    def evaluate(self) -> list[Result]:
        with rng.fixed(rng.EVALUATION_SEED), progress("Evaluating on the test set"):
            results = with_headline(list(self.call_trainer("evaluate")))
        leaked = self.state.test_set_leaked
        return [attrs.evolve(row, held_out=False) for row in results] if leaked else results


def _finish(component: Component[Any], run: Run) -> None:
    try:
        hooks.call(component, "on_finish", run=run)
    except (InputError, RunError) as error:
        run.log.warning("finish_failed", message=str(error))
