"""The trainer: each update learns from a batch of every course."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import torch

import rlkernel
import rlkernel.torch
from rlkernel_distill.courses.course import Course, Lesson
from rlkernel_distill.courses.filling import fill_for_testing, fill_for_training
from rlkernel_distill.courses.reading import read_courses
from rlkernel_distill.options import Distill
from rlkernel_distill.scores import Score
from rlkernel_distill.stepper import Stepper

if TYPE_CHECKING:
    from rlkernel_distill.models.pair import Pair

_STATE = "state.json"


class Distillation:
    """When a run is only opened, rows and models load as needed: a chat needs no data file."""

    next_command = "rlkernel distill chat {directory}"

    def __init__(self, options: Distill, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        self._consulted = False
        self._epoch = Lesson(0.0, 0)
        self._steps: list[tuple[Stepper, list[Course]]] = []
        if run.training:
            self._consult_teacher()
            self._steps = self._plan_steps()
            if not self._steps:
                run.log.warning("nothing_to_train", message="every loss and module has weight 0")

    @functools.cached_property
    def courses(self) -> list[Course]:
        run, share = self.run, self.options.test_share
        courses = read_courses(self.options, run)
        for course in courses:
            if run.training or course.splits.drawn:
                run.pin(course.key, course.splits.digest, course.splits.path)
                run.pin("trainer.test_share", str(share), share)
        return courses

    @functools.cached_property
    def pair(self) -> Pair:
        from rlkernel_distill.models.pair import Pair  # transformers takes seconds to import.

        return Pair(self.options, self.run)

    @property
    def length(self) -> int | None:
        if not self._trained:
            return 0
        stop = self.run.config.stop
        if self.options.epochs is None and (stop.updates, stop.steps, stop.minutes) != (None,) * 3:
            return None
        return (self.options.epochs or 1) * self._lead.epoch

    def update(self) -> int:
        lessons: dict[Course, Lesson] = {}
        for stepper, courses in self._steps:
            lessons |= {course: course.learn(self.pair) for course in courses}
            stepper.step(self.run)
        self._note_epoch(self.run.gather(lessons[self._lead]))
        return sum(lesson.tokens for lesson in lessons.values())

    @torch.no_grad()
    def validate(self) -> float:
        """Minus the weighted sum of all losses. With no validation rows, the last model wins."""
        total = 0.0
        for course in self._trained:
            if rows := course.splits.rows["validation"]:
                cases = list(course.stream(rows, self.pair, held_out=True))
                total -= course.study(cases, self.pair).loss
        return total

    def shrink(self) -> bool:
        return self.pair.shrink()

    def save(self, directory: Path) -> None:
        if self.run.rank:  # Every rank has the same state.
            return
        rlkernel.torch.save_snapshot(directory, self.pair.student.weights, self._optimizers)
        state = {"epoch": [self._epoch.loss, self._epoch.tokens], "shrinks": self.pair.shrinks}
        (directory / _STATE).write_text(json.dumps(state), "utf-8")

    def load(self, directory: Path) -> None:
        self.pair.restore(rlkernel.torch.load_snapshot(directory, self._optimizers))
        if not self.run.training:
            return
        state = json.loads((directory / _STATE).read_bytes())
        self._epoch = Lesson(*state["epoch"])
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
        baselines = _merged(course.baseline(self.pair) for course in self._tested)
        results = []
        for measure, score in trained.items():
            results += [
                untrained[measure].result("untrained", measure),
                score.result("trained", measure),
                score.change(untrained[measure], "change", measure),
            ]
            if measure in baselines:
                results.append(baselines[measure].result("baseline", measure))
        return [result for result in results if math.isfinite(result.value)]

    @torch.no_grad()
    def scores(self) -> dict[str, Score]:
        """The student as it now is, on the test rows of every course, by measure."""
        self._consult_teacher()
        return _merged(course.score(self.pair) for course in self._tested)

    @property
    def _optimizers(self) -> list[torch.optim.Optimizer]:
        return [stepper.optimizer for stepper, _ in self._steps]

    @property
    def _trained(self) -> list[Course]:
        return [course for course in self.courses if course.trains]

    @property
    def _tested(self) -> list[Course]:
        return [course for course in self.courses if course.splits.rows["test"]]

    @property
    def _lead(self) -> Course:
        """The course whose rows make an epoch."""
        return self._trained[0]

    def _consult_teacher(self) -> None:
        """Let the teacher do its work and leave, before the student needs the room."""
        if self._consulted:
            return
        for course in self.courses:
            course.survey(self.pair.encoder)
        options, run = self.options, self.run
        self.pair.student_source.require_layers(options.lora.layers or ())
        if run.training and options.cache.enabled:
            limits = [self.length, run.config.stop.updates]
            updates = min((limit for limit in limits if limit is not None), default=None)
            fill_for_training(self._trained, self.pair, updates)
        if run.rank == 0:
            fill_for_testing(self.courses, self.pair)
        if not run.training or (options.cache.enabled and not options.on_policy):
            self.pair.dismiss_teacher()
        elif options.teacher:
            self.pair.teacher.load()
        self._consulted = True

    def _plan_steps(self) -> list[tuple[Stepper, list[Course]]]:
        weights, options = list(self.pair.student.weights.values()), self.options
        shared = [course for course in self._trained if course.learning_rate is None]
        steps = [(Stepper(weights, options, options.learning_rate), shared)] if shared else []
        return steps + [
            (Stepper(weights, options, course.learning_rate, f"modules/{course.label}/"), [course])
            for course in self._trained
            if course.learning_rate is not None
        ]

    def _note_epoch(self, parts: list[Lesson]) -> None:
        lesson = Lesson(sum(part.loss for part in parts), sum(part.tokens for part in parts))
        before, tokens = self._epoch, self._epoch.tokens + lesson.tokens
        mean = before.loss + (lesson.loss - before.loss) * lesson.tokens / tokens
        self._epoch = Lesson(mean, tokens)
        self.run.show("loss", f"loss {mean:.4g}")
        number, rest = divmod(self.run.step, self._lead.epoch)
        if not rest:
            self.run.record("epoch_loss", mean)
            self.run.log.info("epoch", message=f"Epoch {number}: loss {mean:.4g}", loss=mean)
            self._epoch = Lesson(0.0, 0)


def _merged(parts: Iterable[Mapping[str, Score]]) -> dict[str, Score]:
    return {measure: score for part in parts for measure, score in part.items()}
