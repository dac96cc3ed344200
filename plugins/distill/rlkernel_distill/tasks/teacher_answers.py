"""Sequence-level distillation (Kim and Rush, 2016): training on answers that the teacher writes.

With rewards it is rejection sampling: the teacher writes several, and the best one is kept.
"""

from __future__ import annotations

import collections
import itertools
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data import conversations
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.models.cache import digest
from rlkernel_distill.tasks.answers import Answers
from rlkernel_distill.text_batch import TextBatch
from rlkernel_distill.writers.writer import Answer, Request

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_BEST_OF = 4
_UNUSABLE = "it is empty, or the student's chat template cannot hold it"
_LOW = "it scores below trainer.min_reward"


@attrs.frozen
class _Choice:
    """Which of the teacher's answers a training row gets. Rewards are NaN where none applies."""

    number: int
    reward: float
    greedy_reward: float
    truncated: bool
    left_out_because: str | None


@attrs.frozen
class TeacherAnswers:
    run: rlkernel.Run
    options: DistillConfig
    columns: Sequence[str]
    _choices: dict[str, _Choice] = attrs.field(init=False, factory=dict)
    """By row, so that rewards score each answer once. The answers stay in the cache."""

    def examples(
        self, records: Sequence[Record], pair: ModelPair, *, held_out: bool
    ) -> list[Example | None]:
        """Each row with the teacher's answer, or ``None`` if it is left out.

        A held-out row gets the greedy answer. With rewards it needs none: they judge the student.
        """
        if held_out and self.run.config.rewards and self.options.teacher_writes != "nothing":
            return [None] * len(records)
        numbers: list[int | None] = [0] * len(records)
        if not held_out:
            self.choose(records, pair)
            choices = (self._choices[_key(record)] for record in records)
            numbers = [None if each.left_out_because else each.number for each in choices]
        asked = zip(records, numbers, strict=True)
        requests = [_request(record, n, pair) for record, n in asked if n is not None]
        examples = map(self._example, requests, pair.writer.write(requests), itertools.repeat(pair))
        return [None if number is None else next(examples) for number in numbers]

    def choose(self, records: Iterable[Record], pair: ModelPair) -> None:
        """Have the teacher answer the training rows that are new, and choose among its answers."""
        new = {key: record for record in records if (key := _key(record)) not in self._choices}
        if not new:
            return
        rows = [record for record in new.values() for _ in range(self._count)]
        requests = [_request(row, i % self._count, pair) for i, row in enumerate(rows)]
        answers = pair.writer.write(requests)
        examples = list(map(self._example, requests, answers, itertools.repeat(pair)))
        rewards = self._rewards(rows, answers, examples)
        floor = -math.inf if self.options.min_reward is None else self.options.min_reward

        def rank(index: int) -> tuple[bool, float, bool]:
            reward = float(np.nan_to_num(rewards[index], nan=-math.inf))
            return examples[index] is not None, reward, not answers[index].truncated

        for key, start in zip(new, range(0, len(rows), self._count), strict=True):
            best = max(range(start, start + self._count), key=rank)
            problem = _UNUSABLE if examples[best] is None else _LOW * (rank(best)[1] < floor)
            self._choices[key] = _Choice(
                best - start,
                rewards[best],
                rewards[start],
                answers[best].truncated,
                problem or None,
            )

    def conclude(self) -> None:
        """Share each rank's choices with the others, and tell the user what became of the rows."""
        for part in self.run.gather(self._choices):
            self._choices.update(part)
        choices, log = list(self._choices.values()), self.run.log
        if not choices:
            return
        kept = [choice for choice in choices if not choice.left_out_because]
        reasons = collections.Counter(choice.left_out_because for choice in choices)
        message = f"The teacher's answers to {len(kept):,} of {len(choices):,} rows are kept"
        figures = {"rows": len(choices), "kept": len(kept)}
        scored = [(c.greedy_reward, c.reward) for c in choices if not math.isnan(c.greedy_reward)]
        if scored:
            greedy, best = np.mean(scored, axis=0).tolist()
            message += f". Its mean reward is {greedy:.3g} when greedy"
            message += f", and {best:.3g} for the best of {self._count}" * (self._count > 1)
            figures |= {"greedy_reward": greedy, "best_reward": best}
        if not kept:
            raise rlkernel.InputError(f"{message}. Most often, {reasons.most_common(1)[0][0]}")
        log.info("teacher_answers", message=message, **figures)
        if count := reasons[_UNUSABLE]:
            message = f"{count:,} rows are left out for the teacher's answer: {_UNUSABLE}"
            log.warning("unusable_answers", message=message, rows=count)
        if count := sum(choice.truncated for choice in kept):
            message = (
                f"{count:,} of the teacher's answers are cut off, and are trained with no end "
                "token; raise trainer.max_new_tokens"
            )
            log.warning("truncated_answers", message=message, rows=count)

    def save(self, records: Iterable[Record], pair: ModelPair, file: Path) -> None:
        """Write the answers that were kept, as rows that ``trainer.data`` takes."""
        if not self._choices:
            return
        with file.open("w", encoding="utf-8") as lines:
            for record in records:
                choice = self._choices.get(_key(record))
                if choice is None or choice.left_out_because:
                    continue
                request = _request(record, choice.number, pair)
                (answer,) = pair.writer.write([request])
                reply = {"role": "assistant", "content": answer.text}
                row = {
                    "messages": [*request.conversation.messages, reply],
                    **({"tools": tools} if (tools := request.conversation.tools) else {}),
                    "reward": None if math.isnan(choice.reward) else choice.reward,
                    "truncated": answer.truncated,
                }
                print(json.dumps(row, ensure_ascii=False, default=str), file=lines)

    @property
    def _count(self) -> int:
        return self.options.best_of or (_BEST_OF if self.run.config.rewards else 1)

    def _example(self, request: Request, answer: Answer, pair: ModelPair) -> Example | None:
        if answer.tokens is not None:
            prompt = pair.encoder.prompt(request.conversation, self.options.max_new_tokens)
            return Example.of_reply(prompt, answer.tokens)
        if not answer.text:
            return None
        try:
            return pair.encoder.exchange(
                request.conversation, answer.text, stop=not answer.truncated
            )
        except ChatTemplateError:
            return None

    def _rewards(
        self, rows: Sequence[Record], answers: Sequence[Answer], examples: Sequence[Example | None]
    ) -> NDArray[np.float64]:
        """``(B,)``: the weighted sum for each answer, and NaN where no reward applies."""
        if not self.run.config.rewards:
            return np.full(len(answers), np.nan)
        batch = TextBatch.of_texts(
            self.run,
            list(map(Prompt.read, rows)),
            [answer.text for answer in answers],
            [list(example.labels) if example else [] for example in examples],
            [answer.truncated for answer in answers],
            self.columns,
        )
        return Answers.of(self.run, batch).total


def _key(record: Record) -> str:
    return digest(record.fields.given)


def _request(record: Record, number: int, pair: ModelPair) -> Request:
    conversation = conversations.read(record).without_answer()
    if not pair.has_teacher_logits:  # Those options are for the student's template.
        conversation = attrs.evolve(conversation, template_options={})
    return Request(conversation, number, record.place)
