"""The trainer: each update learns from a batch of every task."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import torch

import rlkernel
from rlkernel import Score
from rlkernel.torch import Muon, ScheduledOptimizer, load_snapshot, save_snapshot
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.answers import Answers
from rlkernel_distill.building import build_tasks
from rlkernel_distill.checks.closing import failed_checks
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.row_options import shared_tools
from rlkernel_distill.models.adapters import read_adapter
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.tasks import evaluation
from rlkernel_distill.tasks.supervised import SupervisedTask
from rlkernel_distill.tasks.task import StepOutput, Task

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_STATE = "state.json"
_LOW_MASS = 0.9
_REWARDS_ONLY_SCORE = (
    "The rewards score this run's answers and choose its best checkpoint. To train on them, use "
    "the recipe distill/reward"
)
_TRAINS_END_TOKEN = "The student was never trained on its end token, so that token's row learns too"
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": functools.partial(torch.optim.AdamW, fused=True),
    "adafactor": torch.optim.Adafactor,
    "muon": functools.partial(Muon, momentum=0.8),
    "sgd": functools.partial(torch.optim.SGD, momentum=0.9),
}


class DistillTrainer:
    """The trainer. In an opened run, rows and models load as needed: a chat needs no data file."""

    next_command = "rlkernel distill chat {directory}"

    def __init__(
        self, options: DistillConfig, algorithm: rlkernel.Component[Algorithm], run: rlkernel.Run
    ) -> None:
        self.options, self.algorithm, self.run = options, algorithm, run
        self._precomputed = False
        self._epoch = StepOutput(0.0, 0)
        self._steps: list[tuple[ScheduledOptimizer, list[Task[Any]]]] = []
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
        if run.config.rewards and not self.tasks[0].uses_rewards:
            run.log.info("rewards_only_score", message=_REWARDS_ONLY_SCORE)

    @functools.cached_property
    def tasks(self) -> list[Task[Any]]:
        return build_tasks(self.options, self.algorithm, self.run, lambda: self.pair)

    @functools.cached_property
    def pair(self) -> ModelPair:
        from rlkernel_distill.model_pair import ModelPair  # transformers takes seconds to import.

        return ModelPair(self.options, self.run, self.algorithm.instance.samples_per_prompt)

    @property
    def length(self) -> int | None:
        if not self._trained:
            return 0
        stop = self.run.config.stop
        if self.options.epochs is None and (stop.updates, stop.steps, stop.minutes) != (None,) * 3:
            return None
        return self._main.length

    def update(self) -> int:
        outputs: dict[Task[Any], StepOutput] = {}
        for _ in range(self.tasks[0].steps_per_batch):
            for optimizer, tasks in self._steps:
                outputs |= {task: task.train_step() for task in tasks}
                optimizer.step(self.run, progress=tasks[0].progress, factor=tasks[0].rate_factor)
        self.tasks[0].end_update()
        if self._main in self._supervised:  # A policy gradient's loss shows no progress.
            self._log_epoch(self.run.gather(outputs[self._main]))
        return sum(output.tokens for output in outputs.values())

    @torch.no_grad()
    def validate(self) -> float:
        """Minus the weighted losses; with rewards, those stand in for the main task's losses.

        With no validation rows, the last model wins.
        """
        total, main = 0.0, self.tasks[0]
        if (self.run.config.rewards or self.run.config.env) and (
            rows := main.dataset.rows.validation
        ):
            total = evaluation.answer(main, rows).mean_reward
        for task in self._supervised:
            if task.trains:
                total -= task.validation_loss()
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
            "task": self.tasks[0].state(),
        }
        (directory / _STATE).write_text(json.dumps(state), "utf-8")

    def load(self, directory: Path) -> None:
        self._test_answers = None
        self.pair.restore(load_snapshot(directory, []))
        if not self.run.training:
            return
        state = json.loads((directory / _STATE).read_bytes())
        if state["batch_size"] != self.tasks[0].batch_size:  # Its default depends on the device.
            self.tasks[0].batch_size, self._precomputed = state["batch_size"], False
            self._precompute()
        self._steps = self._plan_steps()  # The checkpoint has decided which weights learn.
        load_snapshot(directory, self._optimizers)
        self._epoch = StepOutput(*state["epoch"])
        self.tasks[0].load_state(state.get("task"))
        for _ in range(state["shrinks"] - self.pair.shrinks):
            self.pair.shrink()

    def export(self, directory: Path) -> None:
        from rlkernel_distill.exports import folder  # It imports transformers.

        files = dict(self.tasks[0].artifacts())
        if self.run.config.evaluate and (answers := self._answer_test()):
            files["answers.jsonl"] = answers.worst_first()
        for name, rows in files.items():
            with (directory / name).open("w", encoding="utf-8") as lines:
                for row in rows:
                    print(json.dumps(row, ensure_ascii=False, default=str), file=lines)
        if self.run.config.env:
            (directory / "tools.json").write_text(
                json.dumps(shared_tools(self.run), indent=2), "utf-8"
            )
        if self.options.train == "all":
            folder.save_model(self.pair.student, directory / "model")
        else:
            folder.save_adapter(self.pair.student, directory / "adapter")

    def evaluate(self) -> list[rlkernel.Result]:
        trained = self.scores()
        with self.pair.student.reference():
            untrained = self.scores()
        baseline = _merged(task.baseline() for task in self._tested)
        scores = {
            "untrained": untrained,
            "few-shot": {},
            "SFT alone": {},
            "baseline": baseline,
            "trained": trained,
        }
        answers = {}
        if own := self._answer_test():
            answers = evaluation.baseline_answers(self.tasks[0]) | {"trained": own}
        for system, each in answers.items():
            scores[system] = each.measures | scores.get(system, {})
        results = []
        for measure in scores["trained"]:
            systems = {name: each[measure] for name, each in scores.items() if measure in each}
            results += rlkernel.compare(measure, systems)
        table = self.run.closing_table(
            [result for result in results if math.isfinite(result.value)],
            {system: each.rewards for system, each in answers.items()},
            headline=own.headline if own else next(iter(scores["trained"]), None),
        )
        if self.options.checks:
            table += failed_checks(self.tasks, answers)
        return [
            attrs.evolve(row, system="change") if row.system == "change from untrained" else row
            for row in table
        ]

    @torch.no_grad()
    def scores(self) -> dict[str, Score]:
        """The student as it now is, on the test rows of every task, by measure."""
        self._precompute()
        return _merged(task.score() for task in self._tested)

    @property
    def _optimizers(self) -> list[torch.optim.Optimizer]:
        return [scheduled.optimizer for scheduled, _ in self._steps]

    @property
    def _trained(self) -> list[Task[Any]]:
        return [task for task in self.tasks if task.trains]

    @property
    def _supervised(self) -> list[SupervisedTask[Any]]:
        return [task for task in self.tasks if isinstance(task, SupervisedTask)]

    @property
    def _tested(self) -> list[SupervisedTask[Any]]:
        """The user's own rows come first, so that a shipped sample is never the headline."""
        tested = [task for task in self._supervised if task.dataset.rows.test]
        return sorted(tested, key=lambda task: SAMPLES in task.dataset.rows.test.file.path.parents)

    @property
    def _main(self) -> Task[Any]:
        """The task whose rows make an epoch. Among modules alone, it is the longest."""
        if self.tasks[0].dataset.rows.train:
            return self._trained[0]
        return max(self._trained, key=lambda task: task.epoch)

    def _answer_test(self) -> Answers | None:
        rows = self.tasks[0].dataset.rows.test
        if self._test_answers is None and rows and evaluation.is_answered(self.tasks[0]):
            self._test_answers = evaluation.answer(self.tasks[0], rows)
        return self._test_answers

    def _precompute(self) -> None:
        """Check the rows, fill the teacher's cache and unload it, before the student is loaded."""
        if self._precomputed:
            return
        tasks, pair, options, run = self.tasks, self.pair, self.options, self.run
        if pair.tokenizer_difference and (problem := self.algorithm.instance.needs_logits(run)):
            raise rlkernel.InputError(
                f"trainer.teacher: {options.teacher} has another tokenizer than the student "
                f"({pair.tokenizer_difference}), so {problem}. Or choose a teacher from the "
                "student's family"
            )
        for task in tasks:
            task.check_rows()
        pair.student_source.require_layers(options.lora.layers or ())
        limits = [self.length, run.config.stop.updates] if run.training else []
        updates = min((limit for limit in limits if limit is not None), default=None)
        kept = [task.precompute(updates) for task in self._supervised]
        if run.training:  # Each rank has read its own part, and in later epochs wants the others'.
            self._report_cache([each for part in run.gather(kept) for each in part])
        if not run.training or (options.cache.enabled and not tasks[0].needs_live_teacher):
            pair.unload_teacher()
        elif pair.has_teacher_logits:
            pair.teacher.load()
        self._precomputed = True

    def _report_cache(self, kept: list[tuple[float, int]]) -> None:
        if not (tokens := sum(count for _, count in kept)):
            return
        mass, teacher = sum(total for total, _ in kept) / tokens, self.pair.teacher
        message = (
            f"The top {teacher.top_k} logits keep {mass:.1%} of the teacher's probability at "
            f"temperature {max(teacher.temperatures):g}"
        )
        self.run.record("cache/kept_mass", mass)
        if mass < _LOW_MASS:
            advice = "; raise trainer.cache.top_k, or set trainer.cache.enabled=false"
            self.run.log.warning("cache", message=message + advice, kept_mass=mass)
        else:
            self.run.log.info("cache", message=message, kept_mass=mass)

    def _plan_steps(self) -> list[tuple[ScheduledOptimizer, list[Task[Any]]]]:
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
