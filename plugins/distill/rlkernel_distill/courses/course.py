"""What the main rows and a module's rows have in common."""

from __future__ import annotations

import abc
import functools
import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.batches import Case, TeacherOutput
from rlkernel_distill.data.encoding import Encoder, Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.splits import Splits
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.models import packing
from rlkernel_distill.scores import Score

if TYPE_CHECKING:
    from rlkernel_distill.models.pair import Pair

_BLOCK = 32


@attrs.frozen
class Lesson:
    """What came of one batch, or of this rank's part of it. Parts add up."""

    loss: float
    tokens: int
    """The supervised ones."""


@attrs.frozen(kw_only=True, eq=False)
class Course(abc.ABC):
    run: rlkernel.Run
    label: str
    key: str
    """The option that names its rows."""
    splits: Splits
    terms: Sequence[rlkernel.Component[Any]]
    batch_size: int
    """Rows in an update, on each rank."""
    learning_rate: float | None = None
    """If set, the course takes a step of its own."""

    @property
    def trains(self) -> bool:
        return any(term.weight for term in self.terms)

    @property
    def epoch(self) -> int:
        """The updates in one pass over the training rows."""
        return math.ceil(len(self.splits.rows["train"]) / (self.batch_size * self.run.ranks))

    def batch(self, step: int) -> Iterator[Record]:
        """This rank's rows. They follow from the seed and the step: there is no state to save."""
        rows, size = self.splits.rows["train"], self.batch_size * self.run.ranks
        epoch, number = divmod(step - 1, self.epoch)
        order = _shuffled(len(rows), self.run.seed, zlib.crc32(self.label.encode()), epoch)
        return rows.at(order[number * size :][self.run.rank : size : self.run.ranks])

    def survey(self, encoder: Encoder) -> None:
        """Encode every row, so that a bad one is met before any model loads."""
        rows = {k: v for k, v in self.splits.rows.items() if self.run.training or k == "test"}
        counts = {name: len(part) for name, part in rows.items()}
        message = f"{self.splits.path.name}: " + ", ".join(f"{n:,} {k}" for k, n in counts.items())
        if any(counts.values()):
            self.run.log.info("rows", message=f"{message} rows", course=self.label, **counts)
        for warning in self.splits.warnings:
            self.run.log.warning("fields", message=warning, course=self.label)
        truncated, first = 0, None
        for record in itertools.chain(*rows.values()):
            if any(example.truncated for example in self.case(record, encoder).examples):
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

    def case(self, record: Record, encoder: Encoder) -> Case:
        try:
            return self._case(record, encoder)
        except ChatTemplateError as error:
            raise record.mistake(str(error)) from None

    def cases(self, records: Iterable[Record], pair: Pair, *, held_out: bool = False) -> list[Case]:
        return [self.case(record, pair.encoder) for record in records]

    def stream(
        self, records: Iterable[Record], pair: Pair, *, held_out: bool = False
    ) -> Iterator[Case]:
        """As ``cases``, for more rows than should be in memory at once."""
        remaining = iter(records)
        while block := list(itertools.islice(remaining, _BLOCK)):
            yield from self.cases(block, pair, held_out=held_out)

    @abc.abstractmethod
    def learn(self, pair: Pair) -> Lesson:
        """Add the gradient of this update's rows to the student's."""

    @abc.abstractmethod
    def study(self, cases: Sequence[Case], pair: Pair) -> Lesson:
        """The weighted loss on held-out ``cases``."""

    @abc.abstractmethod
    def score(self, pair: Pair) -> Mapping[str, Score]:
        """The student as it now is, on the test rows, by measure."""

    def baseline(self, pair: Pair) -> Mapping[str, Score]:
        return {}

    @abc.abstractmethod
    def _case(self, record: Record, encoder: Encoder) -> Case: ...


def examples_of(cases: Iterable[Case]) -> list[Example]:
    return [example for case in cases for example in case.examples]


def targets_of(cases: Iterable[Case]) -> list[Example]:
    return [target for case in cases for target in case.targets]


def supervised_tokens(cases: Iterable[Case]) -> int:
    return sum(len(example.supervised) for example in examples_of(cases))


def micro_batches(cases: Iterable[Case], pair: Pair) -> Iterator[list[Case]]:
    return packing.groups(cases, lambda case: case.examples, pair.budget.tokens)


def taught(cases: Sequence[Case], pair: Pair) -> Iterator[TeacherOutput] | None:
    targets = targets_of(cases)
    return pair.teacher.outputs(targets, pair.budget.logits) if targets else None


@functools.lru_cache(maxsize=16)
def _shuffled(size: int, *seeds: int) -> NDArray[np.int64]:
    return np.random.default_rng(seeds).permutation(size)
