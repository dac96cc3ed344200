"""The trainer: each update learns from a batch of every task."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import torch

import rlkernel
from rlkernel import Score
from rlkernel.torch import ScheduledOptimizer, load_snapshot, save_snapshot
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.models.adapters import read_adapter
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.tasks.answers import AnswerEvaluator, Answers
from rlkernel_distill.tasks.building import build_tasks
from rlkernel_distill.tasks.distillation import DistillationTask
from rlkernel_distill.tasks.precomputing import precompute_test, precompute_training, write_answers
from rlkernel_distill.tasks.task import StepOutput, Task

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_STATE = "state.json"
_REWARDS_ONLY_SCORE = (
    "The rewards score this run's answers and choose its best checkpoint. To train on them, use "
    "the recipe distill/reward"
)
_TRAINS_END_TOKEN = "The student was never trained on its end token, so that token's row learns too"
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
        self._test_answers: Answers | None = None
        """The trained model's, which both ``export`` and ``evaluate`` need."""
        if not run.training:
            return
        source = options.initial_weights if run.step == 0 else None
        adapter = source and read_adapter(source, options.lora)
        self._precompute()
        if adapter:
            self.pair.student.start_from(adapter)
        self._steps = self._plan_steps()
        if self.pair.student.token_rows and run.step == 0:
            run.log.info("end_token", message=_TRAINS_END_TOKEN)
        if not self._steps:
            run.log.warning("nothing_to_train", message="every loss and module has weight 0")
        if (
            run.config.rewards
            and options.algorithm != "grpo"
            and options.teacher_writes == "nothing"
        ):
            run.log.info("rewards_only_score", message=_REWARDS_ONLY_SCORE)

    @functools.cached_property
    def tasks(self) -> list[Task]:
        return build_tasks(self.options, self.run)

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
        for _ in range(self.options.steps_per_batch):
            for optimizer, tasks in self._steps:
                outputs |= {task: task.train_step(self.pair) for task in tasks}
                optimizer.step(self.run)
        if self.options.algorithm != "grpo":  # Its loss is near zero by construction.
            self._log_epoch(self.run.gather(outputs[self._main]))
        return sum(output.tokens for output in outputs.values())

    @torch.no_grad()
    def validate(self) -> float:
        """Minus the weighted losses; with rewards, those stand in for the main task's losses.

        With no validation rows, the last model wins.
        """
        total, tasks = 0.0, self._trained
        if (evaluator := self._evaluator) and (rows := evaluator.task.dataset.rows.validation):
            total = evaluator.answer(rows, self.pair).mean_reward
            tasks = [task for task in tasks if task is not evaluator.task]
        for task in tasks:
            if rows := task.dataset.rows.validation:
                cases = list(task.stream(rows, self.pair, held_out=True))
                total -= task.validation_loss(cases, self.pair).loss
        return total

    def shrink(self) -> bool:
        return self.pair.shrink()

    def save(self, directory: Path) -> None:
        if self.run.rank:  # Every rank has the same state.
            return
        save_snapshot(directory, self.pair.student.state(), self._optimizers)
        state = {
            "epoch": [self._epoch.loss, self._epoch.tokens],
            "shrinks": self.pair.shrinks,
            "batch_size": self.tasks[0].batch_size,
        }
        (directory / _STATE).write_text(json.dumps(state), "utf-8")

    def load(self, directory: Path) -> None:
        self._test_answers = None
        if not self.run.training:
            self.pair.restore(load_snapshot(directory, []))
            return
        state = json.loads((directory / _STATE).read_bytes())
        self._keep_batch_size(state.get("batch_size", self.tasks[0].batch_size))
        planned = len(self.pair.student.weights)
        self.pair.restore(load_snapshot(directory, []))
        if len(self.pair.student.weights) != planned:  # An older run trains no end token.
            self._steps = self._plan_steps()
        load_snapshot(directory, self._optimizers)
        self._epoch = StepOutput(*state["epoch"])
        for _ in range(state["shrinks"] - self.pair.shrinks):
            self.pair.shrink()

    def export(self, directory: Path) -> None:
        from rlkernel_distill.exports import folder  # It imports transformers.

        if self.run.config.evaluate and (answers := self._answer_test()):
            answers.write(directory / "answers.jsonl")
        if isinstance(task := self.tasks[0], DistillationTask):
            task.written.save(task.dataset.rows.train, self.pair, directory / "teacher.jsonl")
        if self.options.train == "all":
            folder.save_model(self.pair.student, directory / "model")
        else:
            folder.save_adapter(self.pair.student, directory / "adapter")

    def evaluate(self) -> list[rlkernel.Result]:
        trained = self.scores()
        with self.pair.student.untrained():
            untrained = self.scores()
        baselines = _merged(task.baseline(self.pair) for task in self._tested)
        results = self._answer_results()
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

    def _answer_test(self) -> Answers | None:
        evaluator = self._evaluator
        if self._test_answers is None and evaluator and evaluator.task.dataset.rows.test:
            self._test_answers = evaluator.answer(evaluator.task.dataset.rows.test, self.pair)
        return self._test_answers

    def _answer_results(self) -> list[rlkernel.Result]:
        """The rewards of the untrained model, of the same with worked examples, and of this one."""
        trained, evaluator = self._answer_test(), self._evaluator
        if not (trained and evaluator):
            return []
        rows, examples = evaluator.task.dataset.rows.test, evaluator.few_shot_examples()
        with self.pair.student.untrained():
            systems = {"untrained": evaluator.answer(rows, self.pair).scores(self.run)}
            if examples:
                systems["few-shot"] = evaluator.answer(rows, self.pair, examples).scores(self.run)
        systems["trained"] = trained.scores(self.run)
        results = []
        for measure in systems["trained"]:
            # A reward may give None for all of one system's answers.
            scored = {name: each[measure] for name, each in systems.items() if measure in each}
            results += rlkernel.compare(measure, scored, None if "untrained" in scored else ())
        return [
            attrs.evolve(row, system="change") if row.system == "change from untrained" else row
            for row in results
        ]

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
        """The user's own rows come first, so that a shipped sample is never the headline."""
        tested = [task for task in self.tasks if task.dataset.rows.test]
        return sorted(tested, key=lambda task: task.dataset.rows.test.file.path.parent == SAMPLES)

    @property
    def _evaluator(self) -> AnswerEvaluator | None:
        rewards = self.run.config.rewards
        return AnswerEvaluator(self.run, self.options, self.tasks[0]) if rewards else None

    @property
    def _main(self) -> Task:
        """The task whose rows make an epoch."""
        return self._trained[0]

    def _precompute(self) -> None:
        """Check the rows, fill the teacher's cache and unload it, before the student is loaded."""
        if self._precomputed:
            return
        for task in self.tasks:
            task.check_rows(self.pair)
        options, run = self.options, self.run
        self.pair.student_source.require_layers(options.lora.layers or ())
        limits = [self.length, run.config.stop.updates] if run.training else []
        updates = min((limit for limit in limits if limit is not None), default=None)
        write_answers(self.tasks[0], self.pair, updates)
        if run.training and options.cache.enabled:
            precompute_training(self._trained, self.pair, updates)
        if run.rank == 0:
            precompute_test(self.tasks, self.pair)
        grades_samples = options.on_policy or (options.algorithm == "grpo" and run.config.losses)
        if not run.training or (options.cache.enabled and not grades_samples):
            self.pair.unload_teacher()
        elif self.pair.has_teacher_logits:
            self.pair.teacher.load()
        self._precomputed = True

    def _keep_batch_size(self, size: int) -> None:
        """The default depends on the device, and a run that moves must keep its batches."""
        if size != self.tasks[0].batch_size:
            self.tasks[0] = attrs.evolve(self.tasks[0], batch_size=size)
            self._precomputed = False
            self._precompute()
            self._steps = self._plan_steps()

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
        options, groups = self.options, self.pair.student.parameter_groups()
        return ScheduledOptimizer(
            _OPTIMIZERS[options.optimizer](groups, weight_decay=options.weight_decay),
            learning_rate,
            schedule=options.schedule,
            warmup_updates=options.warmup_updates,
            max_grad_norm=options.max_grad_norm,
            prefix=prefix,
        )

    def _log_epoch(self, parts: list[StepOutput]) -> None:
        output = StepOutput(sum(part.loss for part in parts), sum(part.tokens for part in parts))
        before, tokens = self._epoch, self._epoch.tokens + output.tokens
        mean = before.loss + (output.loss - before.loss) * output.tokens / max(1, tokens)
        self._epoch = StepOutput(mean, tokens)
        number, rest = divmod(self.run.step, self._main.epoch)
        if not rest:
            self.run.record("epoch_loss", mean)
            self.run.log.info("epoch", message=f"Epoch {number}: loss {mean:.4g}", loss=mean)
            self._epoch = StepOutput(0.0, 0)


def _merged(parts: Iterable[Mapping[str, Score]]) -> dict[str, Score]:
    return {measure: score for part in parts for measure, score in part.items()}
