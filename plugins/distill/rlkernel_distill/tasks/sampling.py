"""The base of tasks in which the student answers prompts, and learns from the answers' rewards."""

import functools
from collections.abc import Iterable
from typing import Any, cast

import attrs
import torch

from rlkernel_distill.answers import Answers
from rlkernel_distill.batches import Case, examples_of, supervised_tokens
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.episodes.rollouts import Rollouts
from rlkernel_distill.tasks.task import Owner, Task
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen(eq=False)
class Samples:
    """This rank's answers to one update's prompts. An epoch's last update may give it none."""

    cases: list[Case]
    """One for each answer or episode, in which the student's tokens are supervised.

    A prompt's lie together.
    """
    rewards: torch.Tensor
    """``(prompts, answers)``: the weighted sum of the rewards, and NaN where none applies."""
    answers: Answers | None

    @property
    def tokens(self) -> int:
        return supervised_tokens(self.cases)


class SamplingTask(Task[Owner]):
    """Reinforcement learning. A case's label is a ``Prompt``, with an example for each decision."""

    @property
    def uses_rewards(self) -> bool:
        return True

    @property
    def needs_live_teacher(self) -> bool:
        return bool(self.losses)

    @functools.cached_property
    def rollouts(self) -> Rollouts | None:
        """If the run has an env, each sample is an episode in it."""
        env = self.run.config.env
        return Rollouts(self.pair, env.instance, self.dataset.columns) if env else None

    @property
    def shots(self) -> Iterable[Conversation]:
        """Worked conversations for the few-shot baseline of episodes, the best first."""
        return []

    def check_rows(self) -> None:
        if self.rollouts:
            self.rollouts.check()
        super().check_rows()

    def prepare(self, record: Record) -> Case:
        if self.rollouts:
            job = self.rollouts.job(record)
            if (example := self._example(job)).truncated:
                raise record.mistake(
                    "the tools and the prompt leave no room for trainer.max_new_tokens; raise "
                    "trainer.max_length"
                )
            return Case((example,), job)
        prompt = cast("Any", self.options).prompt(record)
        if prompt.uses_tools:
            self.pair.encoder.require_readable_calls(prompt.conversation.tools)
        return Case(tuple(map(self._example, prompt.decisions)), prompt)

    def sample(self, count: int) -> Samples:
        """Have the student answer each of this update's prompts ``count`` times, and score it."""
        student, options = self.pair.student, self.pair.options
        records, temperature = list(self.batch(self.run.step)), options.sampling_temperature
        if not records:
            return Samples([], torch.empty(0, count), None)
        if self.rollouts:
            jobs = [record for record in records for _ in range(count)]
            played = self.rollouts.by_student(jobs, temperature=temperature)
            played.record(self.run)
            cases = [Case(episode.examples()) for episode in played.episodes]
            return Samples(cases, torch.tensor(played.total).view(-1, count), played)
        cases = self.cases(records)
        prompts = [example.inputs for example in examples_of(cases) for _ in range(count)]
        with self.pair.sampling():
            replies = student.generate(prompts, options.max_new_tokens, temperature)
        rows = [each for case in cases for each in case.label.decisions for _ in range(count)]
        batch = TextBatch.of(self.run, student, rows, replies, self.dataset.columns)
        answers = Answers.of(self.run, batch)
        cases = [Case((example,)) for example in map(Example.of_reply, prompts, replies)]
        return Samples(cases, torch.tensor(answers.total).view(-1, count), answers)

    def _example(self, prompt: Prompt) -> Example:
        encoder = self.pair.encoder
        tokens = encoder.prompt(prompt.conversation, self.pair.options.max_new_tokens)
        cut = len(tokens) < len(encoder.prompt(prompt.conversation, 0))
        return attrs.evolve(Example.of_reply(tokens, (0,)), truncated=cut)
