"""The batches that losses and skill modules are given."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, SupportsFloat

import attrs
import torch
import torch.utils.checkpoint

import rlkernel
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.models import fused_logits
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.teachers.logits import TeacherOutput


@attrs.frozen(kw_only=True, eq=False, slots=False)
class TokenBatch(rlkernel.Batch):
    """``N`` supervised positions. One example's positions may fall in several batches."""

    student_logits: torch.Tensor
    """``(N, vocabulary)``, float32: the prediction of each of ``labels``, with no shift to make."""
    labels: torch.Tensor
    """``(N,)``"""
    examples: Sequence[Example]
    """The whole micro-batch."""
    rows: torch.Tensor
    """``(N,)``: which of ``examples`` each position is from."""
    sampled: bool
    """Whether the student wrote these tokens itself."""
    model: torch.nn.Module
    """The student, for losses on its weights."""
    _teacher: TeacherOutput | None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.labels.shape)

    @property
    def has_teacher(self) -> bool:
        return self._teacher is not None

    @functools.cached_property
    def teacher_logits(self) -> torch.Tensor:
        """``(N, vocabulary)``. From the cache, all but the top share what mass is left evenly."""
        teacher = self._required_teacher()
        if teacher.indices is None:
            return teacher.logits
        others = self.student_logits.shape[1] - teacher.indices.shape[1]
        floor = teacher.tails[1.0][:, None] - math.log(others)
        return floor.expand_as(self.student_logits).scatter(1, teacher.indices, teacher.logits)

    @property
    def entropy(self) -> torch.Tensor:
        """``(N,)``: of the student's prediction."""
        log_probs = self.student_logits.log_softmax(1)
        return -(log_probs.exp() * log_probs).sum(1)

    def log_probs(self, temperature: float = 1.0) -> tuple[torch.Tensor, torch.Tensor]:
        """The student's and the teacher's log-probabilities, over the same outcomes.

        Those are the vocabulary, or with a cache the teacher's top tokens and "any other".
        """
        teacher = self._required_teacher()
        logits = self.student_logits if temperature == 1 else self.student_logits / temperature
        if teacher.indices is not None:
            logits = fused_logits.top_and_tail(logits, teacher.indices)
        return logits.log_softmax(1), teacher.log_probs(temperature)

    def cross_entropy(self) -> torch.Tensor:
        """``(N,)``: the negative log-likelihood of each label."""
        return torch.nn.functional.cross_entropy(self.student_logits, self.labels, reduction="none")

    def forward_kl(self, temperature: float = 1.0) -> torch.Tensor:
        """``(N,)``: KL(teacher ‖ student)."""
        if self._required_teacher().indices is None and temperature == 1:
            return fused_logits.forward_kl(self.student_logits, self.teacher_logits)
        student, teacher = self.log_probs(temperature)
        return kl(teacher, student)

    def _required_teacher(self) -> TeacherOutput:
        if self._teacher is None:
            raise rlkernel.InputError(
                "a loss asks for the teacher's logits; set trainer.teacher to a model with the "
                "student's tokenizer"
            )
        return self._teacher


def kl(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """``(N,)``: KL(first ‖ second), from ``(N, outcomes)`` log-probabilities."""
    return (first.exp() * (first - second)).sum(1)


def chunks(
    student: LanguageModel,
    examples: Sequence[Example],
    states: torch.Tensor,
    teacher: Iterator[TeacherOutput] | None,
    *,
    sampled: bool = False,
) -> Iterator[tuple[torch.Tensor, Callable[[torch.Tensor], TokenBatch]]]:
    """For each chunk of the student's hidden states, yield it and the way from it to a batch.

    The caller chooses when logits are made and how long they live: they are most of the memory.
    """
    pairs = [(label, row) for row, example in enumerate(examples) for label in example.labels]
    size = student.limits.logits
    places = torch.tensor(pairs, device=student.device).split(size)

    def batch(
        place: torch.Tensor, output: TeacherOutput | None, states: torch.Tensor
    ) -> TokenBatch:
        return TokenBatch(
            student_logits=student.logits(states),
            labels=place[:, 0],
            examples=examples,
            rows=place[:, 1],
            sampled=sampled,
            model=student.model,
            teacher=output,
        )

    outputs = itertools.repeat(None) if teacher is None else teacher
    for chunk, place, output in zip(states.split(size), places, outputs, strict=False):
        yield chunk, functools.partial(batch, place, output)


@attrs.frozen
class Case:
    """One row, ready for the models."""

    examples: tuple[Example, ...]
    """What the student reads."""
    label: Any = None
    """Whatever else the loss and the score need."""
    targets: tuple[Example, ...] = ()
    """What the teacher reads, if anything: one for each example, with the same labels."""


def examples_of(cases: Iterable[Case]) -> list[Example]:
    return [example for case in cases for example in case.examples]


def supervised_tokens(cases: Iterable[Case]) -> int:
    return sum(len(example.supervised) for example in examples_of(cases))


@attrs.frozen(kw_only=True, eq=False, slots=False)
class ModuleBatch(rlkernel.Batch):
    """Some of a module's cases. Its loss is a mean over them."""

    cases: Sequence[Case]
    student: LanguageModel
    _teacher: Iterator[TeacherOutput] | None
    _record: Callable[[str, SupportsFloat], None]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.cases),)

    def record(self, name: str, value: SupportsFloat) -> None:
        """Add to the metric ``modules/LABEL/name``."""
        self._record(name, value)

    def per_token(self, function: Callable[[TokenBatch], torch.Tensor]) -> list[list[torch.Tensor]]:
        """``function``'s value at each supervised token, of each example, of each case.

        It maps ``N`` positions to ``(N, ...)``. It is called again during the backward pass, so
        that only one chunk's logits are ever held.
        """

        def value(states: torch.Tensor, batch: Any) -> torch.Tensor:
            return function(batch(states))

        values = [
            torch.utils.checkpoint.checkpoint(value, *chunk, use_reentrant=False)
            if torch.is_grad_enabled() and len(self._chunks) > 1
            else value(*chunk)
            for chunk in self._chunks
        ]
        return self._by_example(torch.cat(values))

    def likelihoods(self) -> list[list[torch.Tensor]]:
        """The log-probability of each supervised token, of each example, of each case."""
        return self._by_example(self.student.log_probs(examples_of(self.cases), self._states))

    @functools.cached_property
    def _states(self) -> torch.Tensor:
        return self.student.states(examples_of(self.cases))

    @functools.cached_property
    def _chunks(self) -> list[Any]:
        return list(chunks(self.student, examples_of(self.cases), self._states, self._teacher))

    def _by_example(self, values: torch.Tensor) -> list[list[torch.Tensor]]:
        parts = iter(values.split([len(each.supervised) for each in examples_of(self.cases)]))
        return [[next(parts) for _ in case.examples] for case in self.cases]
