"""The base of tasks in which the student answers prompts, and learns from the answers' rewards."""

from typing import Any, cast

import attrs
import torch

from rlkernel_distill.answers import Answers
from rlkernel_distill.batches import Case, examples_of
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.tasks.task import Owner, Task
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen(eq=False)
class Samples:
    """This rank's answers to one update's prompts. An epoch's last update may give it none."""

    examples: list[Example]
    """Each is a prompt and one answer, which is supervised. A prompt's answers lie together."""
    rewards: torch.Tensor
    """``(prompts, answers)``: the weighted sum of the rewards, and NaN where none applies."""
    batch: TextBatch | None
    """What the rewards were given."""

    @property
    def tokens(self) -> int:
        return sum(len(example.supervised) for example in self.examples)


class SamplingTask(Task[Owner]):
    """Reinforcement learning. A case's label is a ``Prompt``, with an example for each decision."""

    @property
    def uses_rewards(self) -> bool:
        return True

    @property
    def needs_live_teacher(self) -> bool:
        return bool(self.losses)

    def prepare(self, record: Record) -> Case:
        prompt = cast("Any", self.options).prompt(record)
        if prompt.uses_tools:
            self.pair.encoder.require_readable_calls(prompt.conversation.tools)
        return Case(tuple(map(self._example, prompt.decisions)), prompt)

    def sample(self, count: int) -> Samples:
        """Have the student answer each of this update's prompts ``count`` times, and score it."""
        student, options = self.pair.student, self.pair.options
        cases = self.cases(self.batch(self.run.step))
        if not cases:
            return Samples([], torch.empty(0, count), None)
        prompts = [example.inputs for example in examples_of(cases) for _ in range(count)]
        temperature = options.sampling_temperature
        with self.pair.sampling():
            replies = student.generate(prompts, options.max_new_tokens, temperature)
        rows = [each for case in cases for each in case.label.decisions for _ in range(count)]
        batch = TextBatch.of(self.run, student, rows, replies, self.dataset.columns)
        rewards = torch.tensor(Answers.of(self.run, batch).total).view(-1, count)
        return Samples(list(map(Example.of_reply, prompts, replies)), rewards, batch)

    def _example(self, prompt: Prompt) -> Example:
        encoder = self.pair.encoder
        tokens = encoder.prompt(prompt.conversation, self.pair.options.max_new_tokens)
        cut = len(tokens) < len(encoder.prompt(prompt.conversation, 0))
        return attrs.evolve(Example.of_reply(tokens, (0,)), truncated=cut)
