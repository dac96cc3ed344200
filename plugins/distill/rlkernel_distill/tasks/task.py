"""The base class of tasks: batching a dataset, and encoding its rows."""

from __future__ import annotations

import abc
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import attrs
import numpy as np
import torch
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.batches import Case, chunks, examples_of
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.splits import Dataset
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.models import packing
from rlkernel_distill.teachers.logits import TeacherOutput

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

Owner = TypeVar("Owner")

MAIN = "trainer.data"
"""The label of the algorithm's task."""
_BLOCK = 32


@attrs.frozen
class StepOutput:
    """The loss and size of one batch, or of this rank's part of it. Parts add up."""

    loss: float
    tokens: int
    """The supervised ones."""


@attrs.define(kw_only=True, eq=False, slots=False)
class Task(abc.ABC, Generic[Owner]):
    pair: ModelPair
    component: rlkernel.Component[Owner]
    """The algorithm or the module."""
    label: str
    dataset: Dataset
    batch_size: int
    """Rows in an update, on each rank."""
    losses: Sequence[rlkernel.Component[Any]] = ()
    """The config's, for an algorithm's task."""
    learning_rate: float | None = None
    """If set, the task takes a step of its own."""

    @abc.abstractmethod
    def prepare(self, record: Record) -> Case:
        """Turn a row into token sequences."""

    @abc.abstractmethod
    def train_step(self) -> StepOutput:
        """Run the forward and backward passes on this update's rows."""

    @property
    def run(self) -> rlkernel.Run:
        return self.pair.run

    @property
    def options(self) -> Owner:
        """Those of the algorithm or the module. The trainer's own are ``pair.options``."""
        return self.component.instance

    @property
    def trains(self) -> bool:
        return bool(self.component.weight)

    @property
    def steps_per_batch(self) -> int:
        """How often an update calls ``train_step``, and steps the optimiser."""
        return 1

    @property
    def uses_rewards(self) -> bool:
        """Whether rewards bear on what it learns. Otherwise they only score the student."""
        return False

    @property
    def needs_live_teacher(self) -> bool:
        """Whether the teacher grades the student's samples, which no cache can hold."""
        return False

    @property
    def epoch(self) -> int:
        """The updates in one pass over the training rows."""
        return math.ceil(len(self.dataset.rows.train) / (self.batch_size * self.run.ranks))

    @property
    def length(self) -> int:
        """The updates in a run that sets no limit under ``stop``."""
        return (self.pair.options.epochs or 1) * self.epoch

    @property
    def progress(self) -> float:
        """Where the learning rate is in its schedule, from 0 to 1."""
        return self.run.progress

    @property
    def rate_factor(self) -> float:
        """What the learning rate is multiplied by in this update."""
        return 1.0

    def end_update(self) -> None:
        """Called after an update's last optimiser step."""

    def state(self) -> Any:
        """What a checkpoint is to keep for ``load_state``, as JSON."""
        return None

    def load_state(self, state: Any) -> None:
        """Called on a resume."""

    def batch(self, step: int) -> Iterator[Record]:
        """This rank's rows. They follow from the seed and the step: there is no state to save."""
        rows, size = self.dataset.rows.train, self.batch_size * self.run.ranks
        epoch, number = divmod(step - 1, self.epoch)
        order = _shuffled(len(rows), self.run.seed, self.label, epoch)
        return rows.at(order[number * size :][self.run.rank : size : self.run.ranks])

    def check_rows(self) -> None:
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
        truncated, first, encoder = 0, None, self.pair.encoder
        records = itertools.chain(*rows.values())
        for record in rlkernel.track(records, "Tokenizing", sum(counts.values())):
            if any(example.truncated for example in self.case(record).examples):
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

    def case(self, record: Record) -> Case:
        try:
            return self.prepare(record)
        except ChatTemplateError as error:
            raise record.mistake(str(error)) from None

    def cases(self, records: Iterable[Record], *, held_out: bool = False) -> list[Case]:
        return list(map(self.case, records))

    def stream(self, records: Iterable[Record], *, held_out: bool = False) -> Iterator[Case]:
        """As ``cases``, for more rows than should be in memory at once."""
        remaining = iter(records)
        while block := list(itertools.islice(remaining, _BLOCK)):
            yield from self.cases(block, held_out=held_out)

    def total(self, count: int, *, held_out: bool = False) -> int:
        """The sum of a count over all ranks. Held-out rows are one rank's alone."""
        return count if held_out else sum(self.run.gather(count))

    def backward(
        self,
        cases: Sequence[Case],
        losses: Sequence[rlkernel.Component[Any]],
        tokens: int,
        *,
        sampled: bool = False,
    ) -> float:
        """Return these cases' part of the mean of ``losses`` over ``tokens``, and add its gradient.

        Each loss is given a ``TokenBatch``. ``sampled`` says that the student wrote the cases.
        """
        total = 0.0
        for group in self.micro_batches(cases):
            with self.pair.student.detached_states(examples_of(group)) as states:
                total += self._backward_to(states, group, losses, tokens, sampled)
        return total

    def micro_batches(self, cases: Iterable[Case]) -> Iterator[list[Case]]:
        return packing.groups(cases, lambda case: case.examples, self.pair.limits.tokens)

    def artifacts(self) -> Mapping[str, Iterable[Mapping[str, Any]]]:
        """Any rows to keep with the finished run, by the name of their JSON Lines file."""
        return {}

    def _teacher(self, cases: Sequence[Case]) -> Iterator[TeacherOutput] | None:
        targets = [target for case in cases for target in case.targets]
        return self.pair.teacher.outputs(targets, self.pair.limits.logits) if targets else None

    def _backward_to(
        self,
        states: torch.Tensor,
        cases: Sequence[Case],
        losses: Sequence[rlkernel.Component[Any]],
        tokens: int,
        sampled: bool,
    ) -> float:
        """As ``backward``, for one micro-batch, and only as far as its detached ``states``."""
        pair, examples, total = self.pair, examples_of(cases), 0.0
        live = sampled and pair.has_teacher_logits
        teacher = pair.teacher.live(examples, pair.limits.logits) if live else self._teacher(cases)
        for chunk, make_batch in chunks(pair.student, examples, states, teacher, sampled=sampled):
            loss = self.run.loss(make_batch(chunk), len(chunk) / tokens, of=losses)
            total += loss.item()
            if loss.requires_grad:
                torch.autograd.backward(loss)
        return total


@functools.lru_cache(maxsize=16)
def _shuffled(size: int, *keys: int | str) -> NDArray[np.int64]:
    return rlkernel.derive_rng(*keys).permutation(size)
