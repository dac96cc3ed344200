"""The base class of tasks: batching a dataset, and encoding its rows."""

from __future__ import annotations

import abc
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.splits import Dataset
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.models import packing
from rlkernel_distill.teachers.logits import TeacherOutput

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_BLOCK = 32


@attrs.frozen
class StepOutput:
    """The loss and size of one batch, or of this rank's part of it. Parts add up."""

    loss: float
    tokens: int
    """The supervised ones."""


@attrs.frozen(kw_only=True, eq=False)
class Task(abc.ABC):
    run: rlkernel.Run
    label: str
    dataset: Dataset
    terms: Sequence[rlkernel.Component[Any]]
    batch_size: int
    """Rows in an update, on each rank."""
    learning_rate: float | None = None
    """If set, the task takes a step of its own."""

    @property
    def trains(self) -> bool:
        return any(term.weight for term in self.terms)

    @property
    def epoch(self) -> int:
        """The updates in one pass over the training rows."""
        return math.ceil(len(self.dataset.rows.train) / (self.batch_size * self.run.ranks))

    def batch(self, step: int) -> Iterator[Record]:
        """This rank's rows. They follow from the seed and the step: there is no state to save."""
        rows, size = self.dataset.rows.train, self.batch_size * self.run.ranks
        epoch, number = divmod(step - 1, self.epoch)
        order = _shuffled(len(rows), self.run.seed, self.label, epoch)
        return rows.at(order[number * size :][self.run.rank : size : self.run.ranks])

    def check_rows(self, pair: ModelPair) -> None:
        """Encode every row, so that a bad one is met before any model loads."""
        splits = attrs.asdict(self.dataset.rows, recurse=False)
        rows = {name: part for name, part in splits.items() if self.run.training or name == "test"}
        counts = {name: len(part) for name, part in rows.items()}
        file = next(iter(rows.values())).file
        message = f"{file.path.name}: " + ", ".join(f"{n:,} {k}" for k, n in counts.items())
        if any(counts.values()):
            self.run.log.info("rows", message=f"{message} rows", course=self.label, **counts)
        for warning in self.dataset.warnings:
            self.run.log.warning("fields", message=warning, course=self.label)
        truncated, first, encoder = 0, None, pair.encoder
        records = itertools.chain(*rows.values())
        for record in rlkernel.track(records, "Tokenizing", sum(counts.values())):
            if any(example.truncated for example in self.case(record, pair).examples):
                truncated, first = truncated + 1, first or record.place
            for warning in encoder.warnings.take():
                message = f"{record.place}, and any row like it: {warning}"
                self.run.log.warning("chat_template", message=message, course=self.label)
        if truncated:
            message = (
                f"{truncated:,} of {sum(counts.values()):,} rows are cut to {encoder.max_length:,} "
                f"tokens (see trainer.max_length); the first is {first}"
            )
            self.run.log.warning("truncated", message=message, course=self.label, rows=truncated)

    def case(self, record: Record, pair: ModelPair) -> Case:
        try:
            return self._case(record, pair)
        except ChatTemplateError as error:
            raise record.mistake(str(error)) from None

    def cases(
        self, records: Iterable[Record], pair: ModelPair, *, held_out: bool = False
    ) -> list[Case]:
        return [self.case(record, pair) for record in records]

    def stream(
        self, records: Iterable[Record], pair: ModelPair, *, held_out: bool = False
    ) -> Iterator[Case]:
        """As ``cases``, for more rows than should be in memory at once."""
        remaining = iter(records)
        while block := list(itertools.islice(remaining, _BLOCK)):
            yield from self.cases(block, pair, held_out=held_out)

    @abc.abstractmethod
    def train_step(self, pair: ModelPair) -> StepOutput:
        """Run the forward and backward passes on this update's rows."""

    @abc.abstractmethod
    def validation_loss(self, cases: Sequence[Case], pair: ModelPair) -> StepOutput:
        """The weighted loss on held-out ``cases``."""

    @abc.abstractmethod
    def score(self, pair: ModelPair) -> Mapping[str, Score]:
        """Evaluate the student as it now is on the test rows, and return scores by measure."""

    def prompt(self, record: Record) -> Prompt:
        """A row as a question, for rewards to score the student's answer to."""
        return Prompt.read(record)

    def baseline(self, pair: ModelPair) -> Mapping[str, Score]:
        return {}

    @abc.abstractmethod
    def _case(self, record: Record, pair: ModelPair) -> Case: ...


def examples_of(cases: Iterable[Case]) -> list[Example]:
    return [example for case in cases for example in case.examples]


def targets_of(cases: Iterable[Case]) -> list[Example]:
    return [target for case in cases for target in case.targets]


def supervised_tokens(cases: Iterable[Case]) -> int:
    return sum(len(example.supervised) for example in examples_of(cases))


def micro_batches(cases: Iterable[Case], pair: ModelPair) -> Iterator[list[Case]]:
    return packing.groups(cases, lambda case: case.examples, pair.limits.tokens)


def teacher_outputs(cases: Sequence[Case], pair: ModelPair) -> Iterator[TeacherOutput] | None:
    targets = targets_of(cases)
    return pair.teacher.outputs(targets, pair.limits.logits) if targets else None


@functools.lru_cache(maxsize=16)
def _shuffled(size: int, *keys: int | str) -> NDArray[np.int64]:
    return rlkernel.derive_rng(*keys).permutation(size)
