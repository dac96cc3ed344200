"""The trainer: each update learns from a batch of every task."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import torch

import rlkernel
from rlkernel import Score
from rlkernel.torch import ScheduledOptimizer, load_snapshot, save_snapshot
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.tasks.building import build_tasks
from rlkernel_distill.tasks.precomputing import precompute_test, precompute_training
from rlkernel_distill.tasks.task import StepOutput, Task

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_STATE = "state.json"
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": functools.partial(torch.optim.AdamW, fused=True),
    "adafactor": torch.optim.Adafactor,
    "sgd": functools.partial(torch.optim.SGD, momentum=0.9),
}


class Distillation:
    """The trainer. In an opened run, rows and models load as needed: a chat needs no data file."""

    next_command = "rlkernel distill chat {directory}"

    def __init__(self, options: DistillConfig, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        self._precomputed = False
        self._epoch = StepOutput(0.0, 0)
        self._steps: list[tuple[ScheduledOptimizer, list[Task]]] = []
        if run.training:
            self._precompute()
            self._steps = self._plan_steps()
            if not self._steps:
                run.log.warning("nothing_to_train", message="every loss and module has weight 0")

    @functools.cached_property
    def tasks(self) -> list[Task]:
        run, share = self.run, self.options.test_share
        tasks = build_tasks(self.options, run)
        for task in tasks:
            if run.training or task.dataset.drawn:
                run.pin_split(task.key, task.dataset.digest, task.dataset.path, share)
        return tasks

    @functools.cached_property
    def pair(self) -> ModelPair:
        from rlkernel_distill.model_pair import ModelPair  # transformers takes seconds to import.

        return ModelPair(self.options, self.run)

    @property
    def length(self) -> int | None:
        if not self._trained:
            return 0
        stop = self.run.config.stop
        if self.options.epochs is None and (stop.updates, stop.steps, stop.minutes) != (None,) * 3:
            return None
        return (self.options.epochs or 1) * self._main.epoch

    def update(self) -> int:
        outputs: dict[Task, StepOutput] = {}
        for scheduled, tasks in self._steps:
            outputs |= {task: task.train_step(self.pair) for task in tasks}
            scheduled.step(self.run)
        self._log_epoch(self.run.gather(outputs[self._main]))
        return sum(output.tokens for output in outputs.values())

    @torch.no_grad()
    def validate(self) -> float:
        """Minus the weighted sum of all losses. With no validation rows, the last model wins."""
        total = 0.0
        for task in self._trained:
            if rows := task.dataset.rows.validation:
                cases = list(task.stream(rows, self.pair, held_out=True))
                total -= task.validation_loss(cases, self.pair).loss
        return total

    def shrink(self) -> bool:
        return self.pair.shrink()

    def save(self, directory: Path) -> None:
        if self.run.rank:  # Every rank has the same state.
            return
        save_snapshot(directory, self.pair.student.weights, self._optimizers)
        state = {"epoch": [self._epoch.loss, self._epoch.tokens], "shrinks": self.pair.shrinks}
        (directory / _STATE).write_text(json.dumps(state), "utf-8")

    def load(self, directory: Path) -> None:
        self.pair.restore(load_snapshot(directory, self._optimizers))
        if not self.run.training:
            return
        state = json.loads((directory / _STATE).read_bytes())
        self._epoch = StepOutput(*state["epoch"])
        for _ in range(state["shrinks"] - self.pair.shrinks):
            self.pair.shrink()

    def export(self, directory: Path) -> None:
        if self.options.train == "all":
            self.pair.student.save_whole(directory / "model")
        else:
            self.pair.student.save_adapter(directory / "adapter")

    def evaluate(self) -> list[rlkernel.Result]:
        trained = self.scores()
        with self.pair.student.untrained():
            untrained = self.scores()
        baselines = _merged(task.baseline(self.pair) for task in self._tested)
        results = []
        for measure, score in trained.items():
            results += [
                untrained[measure].result("untrained", measure),
                score.result("trained", measure),
                score.change(untrained[measure], "change", measure),
            ]
            if measure in baselines:
                results += [
                    baselines[measure].result("baseline", measure),
                    score.change(baselines[measure], "change from baseline", measure),
                ]
        return [result for result in results if math.isfinite(result.value)]

    @torch.no_grad()
    def scores(self) -> dict[str, Score]:
        """The student as it now is, on the test rows of every task, by measure."""
        self._precompute()
        return _merged(task.score(self.pair) for task in self._tested)

    @property
    def _optimizers(self) -> list[torch.optim.Optimizer]:
        return [scheduled.optimizer for scheduled, _ in self._steps]

    @property
    def _trained(self) -> list[Task]:
        return [task for task in self.tasks if task.trains]

    @property
    def _tested(self) -> list[Task]:
        return [task for task in self.tasks if task.dataset.rows.test]

    @property
    def _main(self) -> Task:
        """The task whose rows make an epoch."""
        return self._trained[0]

    def _precompute(self) -> None:
        """Check the rows, fill the teacher's cache and unload it, before the student is loaded."""
        if self._precomputed:
            return
        for task in self.tasks:
            task.check_rows(self.pair.encoder)
        options, run = self.options, self.run
        self.pair.student_source.require_layers(options.lora.layers or ())
        if run.training and options.cache.enabled:
            limits = [self.length, run.config.stop.updates]
            updates = min((limit for limit in limits if limit is not None), default=None)
            precompute_training(self._trained, self.pair, updates)
        if run.rank == 0:
            precompute_test(self.tasks, self.pair)
        if not run.training or (options.cache.enabled and not options.on_policy):
            self.pair.unload_teacher()
        elif options.teacher:
            self.pair.teacher.load()
        self._precomputed = True

    def _plan_steps(self) -> list[tuple[ScheduledOptimizer, list[Task]]]:
        """Adam ignores the scale of a lone loss, so each learning rate needs its own optimiser."""
        shared = [task for task in self._trained if task.learning_rate is None]
        steps = [(self._optimizer(self.options.learning_rate), shared)] if shared else []
        return steps + [
            (self._optimizer(task.learning_rate, f"modules/{task.label}/"), [task])
            for task in self._trained
            if task.learning_rate is not None
        ]

    def _optimizer(self, learning_rate: float, prefix: str = "") -> ScheduledOptimizer:
        options, weights = self.options, list(self.pair.student.weights.values())
        return ScheduledOptimizer(
            _OPTIMIZERS[options.optimizer](weights, weight_decay=options.weight_decay),
            learning_rate,
            schedule=options.schedule,
            warmup_updates=options.warmup_updates,
            max_grad_norm=options.max_grad_norm,
            prefix=prefix,
        )

    def _log_epoch(self, parts: list[StepOutput]) -> None:
        output = StepOutput(sum(part.loss for part in parts), sum(part.tokens for part in parts))
        before, tokens = self._epoch, self._epoch.tokens + output.tokens
        mean = before.loss + (output.loss - before.loss) * output.tokens / tokens
        self._epoch = StepOutput(mean, tokens)
        number, rest = divmod(self.run.step, self._main.epoch)
        if not rest:
            self.run.record("epoch_loss", mean)
            self.run.log.info("epoch", message=f"Epoch {number}: loss {mean:.4g}", loss=mean)
            self._epoch = StepOutput(0.0, 0)


def _merged(parts: Iterable[Mapping[str, Score]]) -> dict[str, Score]:
    return {measure: score for part in parts for measure, score in part.items()}
