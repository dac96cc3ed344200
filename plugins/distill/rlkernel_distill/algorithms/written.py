"""Sequence-level distillation (Kim and Rush, 2016): training on answers that the teacher writes.

With rewards it is rejection sampling: the teacher writes several, and the best one is kept.
"""

import collections
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.answers import Answers
from rlkernel_distill.data import conversations
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder, Example
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.teachers.cache import digest
from rlkernel_distill.teachers.writer import Answer, Request, Writer
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen
class _Unusable:
    """Why an answer is not trained on."""

    event: str
    reason: str


_LOW = _Unusable("low_rewards", "it scores below trainer.min_reward")
_EMPTY = _Unusable("unusable_answers", "it is empty, or the student's chat template cannot hold it")


@attrs.frozen
class _Choice:
    """Which of the teacher's answers a training row gets. Rewards are NaN where none applies."""

    number: int
    reward: float
    greedy_reward: float
    left_out_because: _Unusable | None


@attrs.frozen(kw_only=True)
class WrittenAnswers:
    run: rlkernel.Run
    writer: Writer
    encoder: Encoder
    """The student's."""
    columns: Sequence[str]
    best_of: int
    min_reward: float | None
    trained_on: bool
    """If not, the teacher's text is only where a held-out KL is measured, and any will do."""
    _choices: dict[str, _Choice] = attrs.field(init=False, factory=dict)
    """By row, so that rewards score each answer once. The answers stay in the cache."""
    _reported: set[str] = attrs.field(init=False, factory=set)
    """The held-out rows that the user has been told are left out."""

    def examples(self, records: Sequence[Record], *, held_out: bool) -> list[Example | None]:
        """Each row with the teacher's answer, or ``None`` if it is left out.

        A held-out row gets the greedy answer. With rewards it needs none: they judge the student.
        """
        if held_out and self.run.config.rewards and self.trained_on:
            return [None] * len(records)
        numbers = dict.fromkeys(range(len(records)), 0)
        if not held_out:
            self.choose(records)
            choices = enumerate(self._choices[_key(record)] for record in records)
            numbers = {index: each.number for index, each in choices if not each.left_out_because}
        requests = [self._request(records[index], number) for index, number in numbers.items()]
        made = map(self._example, requests, self.writer.write(requests))
        examples: list[Example | None] = [None] * len(records)
        left_out = []
        for index, example in zip(numbers, made, strict=True):
            if isinstance(example, Example):
                examples[index] = example
            elif (key := _key(records[index])) not in self._reported:
                self._reported.add(key)
                left_out.append(example)
        self._warn(left_out, "held-out row" if held_out else "row")
        return examples

    def choose(self, records: Iterable[Record]) -> None:
        """Have the teacher answer the training rows that are new, and choose among its answers."""
        new = {key: record for record in records if (key := _key(record)) not in self._choices}
        if not new:
            return
        rows = [record for record in new.values() for _ in range(self.best_of)]
        requests = [self._request(row, i % self.best_of) for i, row in enumerate(rows)]
        answers = self.writer.write(requests)
        examples = list(map(self._example, requests, answers))
        rewards = self._rewards(rows, answers, examples)
        floor = -math.inf if self.min_reward is None else self.min_reward

        def rank(index: int) -> tuple[bool, float]:
            reward = -math.inf if math.isnan(rewards[index]) else float(rewards[index])
            return isinstance(examples[index], Example), reward

        for key, start in zip(new, range(0, len(rows), self.best_of), strict=True):
            best = max(range(start, start + self.best_of), key=rank)
            example, low = examples[best], _LOW if rank(best)[1] < floor else None
            problem = example if isinstance(example, _Unusable) else low
            self._choices[key] = _Choice(best - start, rewards[best], rewards[start], problem)

    def conclude(self) -> None:
        """Share each rank's choices with the others, and tell the user what became of the rows."""
        for part in self.run.gather(self._choices):
            self._choices.update(part)
        choices = list(self._choices.values())
        if not choices:
            return
        left_out = [choice.left_out_because for choice in choices if choice.left_out_because]
        kept = len(choices) - len(left_out)
        message = f"The teacher's answers to {kept:,} of {len(choices):,} rows are kept"
        figures = {"rows": len(choices), "kept": kept}
        scored = [(c.greedy_reward, c.reward) for c in choices if not math.isnan(c.greedy_reward)]
        if scored:
            greedy, best = np.mean(scored, axis=0).tolist()
            message += f". Its mean reward is {greedy:.3g} when greedy"
            message += f", and {best:.3g} for the best of {self.best_of}" * (self.best_of > 1)
            figures |= {"greedy_reward": greedy, "best_reward": best}
        if not kept:
            raise rlkernel.InputError(f"{message}. Most often, {_counted(left_out)[0][0].reason}")
        self.run.log.info("teacher_answers", message=message, **figures)
        self._warn([each for each in left_out if each != _LOW], "row")

    def kept(self, records: Iterable[Record]) -> Iterator[dict[str, Any]]:
        """The answers that were trained on, as rows that ``trainer.data`` takes."""
        for record in records:
            choice = self._choices.get(_key(record))
            if choice is None or choice.left_out_because:
                continue
            request = self._request(record, choice.number)
            (answer,) = self.writer.write([request])
            if answer.failure or answer.truncated:  # Asked anew: another machine has its cache.
                continue
            yield {
                "messages": [*request.conversation.messages, answer.message],
                **({"tools": tools} if (tools := request.conversation.tools) else {}),
                "reward": None if math.isnan(choice.reward) else choice.reward,
            }

    def _request(self, record: Record, number: int) -> Request:
        conversation = conversations.read(record).without_answer()
        if not self.writer.shares_tokens:  # Those options are for the student's template.
            conversation = attrs.evolve(conversation, template_options={})
        return Request(conversation, number, record.place)

    def _warn(self, left_out: Sequence[_Unusable], row: str) -> None:
        for why, count in _counted(left_out):
            rows = f"1 {row} is" if count == 1 else f"{count:,} {row}s are"
            message = f"{rows} left out for the teacher's answer: {why.reason}"
            self.run.log.warning(why.event, message=message, rows=count)

    def _example(self, request: Request, answer: Answer) -> Example | _Unusable:
        """Only a whole answer is an example: a fragment would teach the student not to stop."""
        encoder = self.encoder
        if answer.failure:
            return _Unusable("failed_answers", answer.failure)
        if self.trained_on and answer.limit:
            return _cut_off(answer.limit)
        if self.trained_on and not (answer.text or answer.tool_calls):
            return _EMPTY
        if answer.example:
            return answer.example
        try:
            example = self._encode(request.conversation, answer)
        except ChatTemplateError:
            return _EMPTY
        if example.truncated and example.tokens[-1] not in encoder.stops:
            return _cut_off(f"the {encoder.max_length} tokens of a row (trainer.max_length)")
        return example

    def _encode(self, asked: Conversation, answer: Answer) -> Example:
        """The student's template spells any calls, since each family has its own way."""
        if not answer.tool_calls:
            return self.encoder.exchange(asked, answer.text)
        earlier = frozenset(range(len(asked.messages)))
        whole = attrs.evolve(asked, messages=[*asked.messages, answer.message], context=earlier)
        return self.encoder.examples(whole)[-1]

    def _rewards(
        self,
        rows: Sequence[Record],
        answers: Sequence[Answer],
        examples: Sequence[Example | _Unusable],
    ) -> NDArray[np.float64]:
        """``(B,)``: the weighted sum for each answer; NaN if it failed or no reward applies."""
        rewards = np.full(len(answers), np.nan)
        given = [index for index, answer in enumerate(answers) if not answer.failure]
        if self.run.config.rewards and given:
            encoded = [
                example if isinstance(example, Example) else answer.example
                for example, answer in zip(examples, answers, strict=True)
            ]
            labels = [list(each.labels) if each else [] for each in encoded]
            texts = [  # As the student's would be, with its calls spelt out.
                self.encoder.decode(tokens) if answer.tool_calls else answer.text
                for tokens, answer in zip(labels, answers, strict=True)
            ]
            batch = TextBatch.of_texts(
                self.run,
                self.encoder,
                [Prompt.read(rows[index]).decisions[-1] for index in given],
                [texts[index] for index in given],
                [labels[index] for index in given],
                [answers[index].truncated for index in given],
                self.columns,
            )
            rewards[given] = Answers.of(self.run, batch).total
        return rewards


def _cut_off(limit: str) -> _Unusable:
    return _Unusable("truncated_answers", f"it is cut off at {limit}; raise that")


def _counted(left_out: Sequence[_Unusable]) -> list[tuple[_Unusable, int]]:
    """The first of each kind, and how many there are of that kind, most common first."""
    first = {each.event: each for each in reversed(left_out)}
    counts = collections.Counter(each.event for each in left_out)
    return [(first[event], count) for event, count in counts.most_common()]


def _key(record: Record) -> str:
    return digest(record.fields.given)
