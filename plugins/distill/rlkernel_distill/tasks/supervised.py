"""The base of tasks whose rows hold what is to be learnt, so that held-out rows have a loss."""

import abc
import itertools
from collections.abc import Iterable, Mapping, Sequence

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case
from rlkernel_distill.data.records import Record
from rlkernel_distill.models import packing
from rlkernel_distill.tasks import evaluation
from rlkernel_distill.tasks.task import MAIN, Owner, StepOutput, Task


class SupervisedTask(Task[Owner]):
    @abc.abstractmethod
    def loss(self, cases: Sequence[Case], *, held_out: bool = False) -> StepOutput:
        """The weighted loss on ``cases``, with its backward pass if grad is on."""

    @abc.abstractmethod
    def score(self) -> Mapping[str, Score]:
        """Evaluate the student as it now is on the test rows, and return scores by measure."""

    def baseline(self) -> Mapping[str, Score]:
        """The same scores for a simple rule that needs no model, if there is one."""
        return {}

    def check_rows(self) -> None:
        super().check_rows()
        if self.label == MAIN:
            evaluation.check_calls(self)

    def train_step(self) -> StepOutput:
        return self.loss(self.cases(self.batch(self.run.step)))

    def validation_loss(self) -> float:
        cases = list(self.stream(self._validation_rows(), held_out=True))
        return self.loss(cases, held_out=True).loss if cases else 0.0

    def precompute(self, updates: int | None) -> tuple[float, int]:
        """Cache the teacher's logits for this rank's part of the first ``updates`` updates.

        Return the sum of the probability that the cache keeps at each token, and the tokens.
        """
        pair, mass, tokens = self.pair, 0.0, 0
        if not (self.run.training and self.trains and pair.options.cache.enabled):
            return mass, tokens
        doing = f"Caching the teacher's logits for {self.dataset.path.name}"
        cases = itertools.chain(
            self.stream(self._training_rows(updates, doing)),
            self.stream(self._validation_rows(), held_out=True),
        )
        targets = (target for case in cases for target in case.targets)
        for group in packing.groups(targets, lambda target: [target], pair.limits.teacher_tokens):
            kept = pair.teacher.kept_mass(group)
            mass, tokens = mass + float(kept.sum()), tokens + len(kept)
        return mass, tokens

    def _training_rows(self, updates: int | None, doing: str) -> Iterable[Record]:
        """This rank's rows in the first epoch, with a progress bar."""
        steps = range(1, 1 + (self.epoch if updates is None else min(updates, self.epoch)))
        rows = itertools.chain.from_iterable(map(self.batch, steps))
        return rlkernel.track(rows, doing, len(steps) * self.batch_size)

    def _validation_rows(self) -> Iterable[Record]:
        """Those whose loss this rank will want. Rewards stand in for that of the main task."""
        by_rewards = self.label == MAIN and self.run.config.rewards
        return () if self.run.rank or by_rewards else self.dataset.rows.validation
