"""Supervised fine-tuning (SFT) and distillation, off-policy or on-policy (GKD)."""

from __future__ import annotations

import collections
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import attrs
import torch
from attrs.validators import ge, gt, le, optional

import rlkernel
from rlkernel import Score
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.algorithms.written import WrittenAnswers
from rlkernel_distill.batches import Case, TokenBatch, chunks, examples_of, supervised_tokens
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data import conversations
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.losses.likelihood import Likelihood
from rlkernel_distill.models import packing
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.tasks.supervised import SupervisedTask
from rlkernel_distill.tasks.task import StepOutput, Task

_BEST_OF = 4
_BLOCK_ROWS = 256  # Enough to keep an endpoint's requests, or a GPU's batches, side by side.
_BETTER: dict[str, Literal["higher", "lower"]] = {
    "kl": "lower",
    "agreement": "higher",
    "loss": "lower",
}


@attrs.define(kw_only=True)
class Distillation(Algorithm):
    """Learn the rows' answers, or the teacher's. With no teacher, this is fine-tuning (SFT)."""

    sample: ClassVar = SAMPLES / "chat.jsonl"

    on_policy: float = attrs.field(default=0.0, validator=[ge(0), le(1)])
    """The share of updates in which the student writes the answers and the teacher grades them."""
    teacher_writes: Literal["nothing", "missing", "all"] = "nothing"
    """Which answers the teacher writes, in place of the rows' own."""
    best_of: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """With rewards, the teacher writes this many answers, by default 4, and the best is kept."""
    min_reward: float | None = None
    """A row is left out if the teacher's best answer has a lower total reward than this."""

    def __attrs_post_init__(self) -> None:
        if not self.writes and (self.best_of or self.min_reward is not None):
            raise ValueError("best_of and min_reward need trainer.teacher_writes=missing, or all")

    @property
    def task(self) -> type[Task[Any]]:
        return DistillationTask

    @property
    def writes(self) -> bool:
        return self.teacher_writes != "nothing"

    def read(self, record: Record) -> Conversation:
        """A row's `answer` is trained on. If a model writes the answers, it is for rewards."""
        return conversations.read(record, learn_reference=not (self.on_policy or self.writes))

    def question(self, record: Record, run: rlkernel.Run) -> Conversation:
        conversation = self.read(record)
        if not (conversation.teaches or self.on_policy or self.writes):
            raise record.mistake(
                f"the row has a prompt and no answer (found {', '.join(record.fields)}). Add one, "
                "set trainer.teacher_writes=missing or trainer.on_policy=1, or train against a "
                "reward with the recipe distill/reward"
            )
        if run.config.rewards:
            self.prompt(record)
        return conversation.without_answer()

    def losses(self, run: rlkernel.Run) -> list[rlkernel.Component[Any]]:
        return super().losses(run) or [rlkernel.resolve("losses", "forward_kl")]

    def wants_sample(self, run: rlkernel.Run) -> bool:
        """Only if the config asks for something to be done with it."""
        weights = [term.weight for term in run.config.losses.values()]
        return any([*weights, run.config.rewards, self.on_policy, self.writes])

    def check(self, options: DistillConfig, run: rlkernel.Run) -> None:
        if options.teacher is None and (self.on_policy or self.writes):
            raise rlkernel.InputError("trainer.on_policy and teacher_writes need trainer.teacher")
        super().check(options, run)
        chooses = (self.best_of or 1) > 1 or self.min_reward is not None
        if chooses and run.training and not run.config.rewards:
            raise rlkernel.InputError(
                "trainer.best_of and min_reward need a reward, as in rewards.right.use=exact_match"
            )

    def needs_logits(self, run: rlkernel.Run) -> str | None:
        losses = run.config.losses.items()
        users = [f"losses.{k}" for k, v in losses if getattr(v.instance, "needs_teacher", False)]
        if users := users + ["trainer.on_policy"] * bool(self.on_policy):
            return f"it has no logits for {users[0]}, and can only write answers"
        if not self.writes:
            return "it can only write answers: set trainer.teacher_writes=missing, or all"
        return None


class DistillationTask(SupervisedTask[Distillation]):
    """A case's label is its conversation. One with no examples is for the student to answer."""

    @property
    def trains(self) -> bool:
        return any(term.weight for term in self.losses)

    @property
    def uses_rewards(self) -> bool:
        return self.options.writes

    @property
    def needs_live_teacher(self) -> bool:
        return bool(self.options.on_policy)

    @functools.cached_property
    def written(self) -> WrittenAnswers:
        return WrittenAnswers(
            run=self.run,
            writer=self.pair.writer,
            encoder=self.pair.encoder,
            columns=self.dataset.columns,
            best_of=self.options.best_of or (_BEST_OF if self.run.config.rewards else 1),
            min_reward=self.options.min_reward,
            trained_on=self.options.writes,
        )

    def samples_at(self, step: int) -> bool:
        """Whether an update is on-policy. Such updates are evenly spaced."""
        share = self.options.on_policy
        return math.floor(step * share + 1e-9) > math.floor((step - 1) * share + 1e-9)

    def cases(self, records: Iterable[Record], *, held_out: bool = False) -> list[Case]:
        """The rows, less any for which the teacher has no answer that can be used."""
        records = list(records)
        cases = dict(enumerate(super().cases(records)))
        if asked := [i for i, case in cases.items() if self.teacher_answers(case.label, held_out)]:
            examples = self.written.examples([records[i] for i in asked], held_out=held_out)
            for index, example in zip(asked, examples, strict=True):
                if example is None:
                    del cases[index]
                else:
                    cases[index] = self._of((example,), cases[index].label)
        return list(cases.values())

    def teacher_answers(self, conversation: Conversation, held_out: bool = False) -> bool:
        writes = self.options.teacher_writes
        if writes == "nothing":  # Held-out text must not change as the student does.
            return held_out and not conversation.teaches
        return bool(conversation.messages) if writes == "all" else conversation.awaits_answer

    def train_step(self) -> StepOutput:
        records = self.batch(self.run.step)
        if self.samples_at(self.run.step):
            return self.loss([Case((), case.label) for case in map(self.case, records)])
        return self.loss(self.cases(records))

    def loss(self, cases: Sequence[Case], *, held_out: bool = False) -> StepOutput:
        fixed = [case for case in cases if case.examples]
        sampled = self._sample([case for case in cases if not case.examples])
        own = supervised_tokens([*fixed, *sampled])
        tokens = self.total(own, held_out=held_out)
        loss = self._loss(fixed, tokens) + self._loss(sampled, tokens, sampled=True)
        return StepOutput(loss, own)

    def precompute(self, updates: int | None) -> tuple[float, int]:
        """Also the teacher's answers, and its hidden states on the test rows."""
        if self.options.writes:
            self._write_answers(updates)
        kept = super().precompute(updates)
        if self.run.rank == 0 and self.pair.has_teacher_logits:
            for group in self.tests():
                self.pair.teacher.states(examples_of(group))
        return kept

    def artifacts(self) -> Mapping[str, Iterable[Mapping[str, Any]]]:
        if not self.options.writes:
            return {}
        return {"teacher.jsonl": self.written.kept(self.dataset.rows.train)}

    def tests(self) -> Iterator[list[Case]]:
        rows = rlkernel.track(self.dataset.rows.test, "Reading the test rows")
        return self.micro_batches(self.stream(rows, held_out=True))

    def score(self) -> Mapping[str, Score]:
        pair = self.pair
        head = pair.teacher.head() if pair.has_teacher_logits else None
        totals: dict[str, list[float]] = collections.defaultdict(list)
        counts: list[int] = []
        for group in self.tests():
            examples, sizes = examples_of(group), [supervised_tokens([case]) for case in group]
            teacher = pair.teacher.exact(examples, pair.limits.logits, head) if head else None
            states = pair.student.states(examples)
            batches = (make(each) for each, make in chunks(pair.student, examples, states, teacher))
            parts = [_measures(batch) for batch in batches]
            for name in parts[0]:
                rows = torch.cat([part[name] for part in parts]).split(sizes)
                totals[name] += [float(row.sum()) for row in rows]
            counts += sizes
        return {
            name: Score.of_mean(sums, counts, percent=name == "agreement", better=_BETTER[name])
            for name, sums in totals.items()
        }

    def prepare(self, record: Record) -> Case:
        conversation = self.options.read(record)
        encoder = self.pair.encoder
        if self.teacher_answers(conversation) and conversation.prefill:
            raise record.mistake(
                "trainer.teacher_writes has the teacher write whole answers; remove the "
                "assistant's words from the end of the prompt"
            )
        if not conversation.teaches:
            encoder.prompt(conversation, room=0)  # The template may refuse it.
        elif conversation.awaits_answer and not self.options.writes:
            encoder.warnings.add(
                "no answer follows the last message, so none is learnt; "
                "trainer.teacher_writes=missing has the teacher write one"
            )
        return self._of(encoder.examples(conversation), conversation)

    def _of(self, examples: tuple[Example, ...], conversation: Conversation) -> Case:
        """A case, with targets for the teacher only if some loss uses its outputs."""
        uses_teacher = any(not isinstance(term.instance, Likelihood) for term in self.losses)
        taught = self.pair.has_teacher_logits and uses_teacher
        return Case(examples, conversation, examples if taught else ())

    def _sample(self, cases: Sequence[Case]) -> list[Case]:
        pair, room = self.pair, self.pair.options.max_new_tokens
        prompts = [pair.encoder.prompt(case.label, room) for case in cases]
        replies = pair.student.generate(prompts, room, pair.options.sampling_temperature)
        for reply in replies:
            self.run.record("sample_length", len(reply))
        return [Case((example,)) for example in map(Example.of_reply, prompts, replies)]

    def _loss(self, cases: Sequence[Case], tokens: int, *, sampled: bool = False) -> float:
        """These cases' part of the mean loss over ``tokens``, however they are divided up."""
        pair, total = self.pair, 0.0
        size, most = self.batch_size // pair.options.accumulation, pair.limits.teacher_tokens
        for start in range(0, len(cases), size):
            for span in packing.groups(cases[start : start + size], lambda c: c.examples, most):
                if sampled or (span[0].targets and not pair.options.cache.enabled):
                    pair.teacher.prefetch(examples_of(span))
                total += self.backward(span, self.losses, tokens, sampled=sampled)
        return total

    def _write_answers(self, updates: int | None) -> None:
        """Have the teacher answer the rows of the first ``updates`` updates, and held-out rows."""
        if self.run.training and self.trains:
            doing = f"The teacher is answering {self.dataset.path.name}"
            rows = iter(self._training_rows(updates, doing))
            while block := list(itertools.islice(rows, _BLOCK_ROWS)):
                self.written.choose(r for r in block if self.teacher_answers(self.options.read(r)))
            self.written.conclude()
            self.cases(self._validation_rows(), held_out=True)
        if self.run.rank == 0:
            self.cases(self.dataset.rows.test, held_out=True)
        self.pair.writer.release()

    def _training_rows(self, updates: int | None, doing: str) -> Iterable[Record]:
        return () if self.options.on_policy == 1 else super()._training_rows(updates, doing)


def _measures(batch: TokenBatch) -> dict[str, torch.Tensor]:
    """``(N,)`` for each measure, headline first."""
    if not batch.has_teacher:
        return {"loss": batch.cross_entropy()}
    agreement = batch.student_logits.argmax(1) == batch.teacher_logits.argmax(1)
    return {"kl": batch.forward_kl(), "agreement": agreement, "loss": batch.cross_entropy()}
