"""Group Relative Policy Optimization (Shao et al., 2024), with DAPO's mean over all tokens.

An update samples a group of completions for each prompt, scores them, standardises the rewards
within each group, and takes one or more steps on the clipped surrogate.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs
import torch

from rlkernel import Score
from rlkernel.torch import clipped_surrogate, group_advantages, kl_estimate
from rlkernel_distill.batches import Case, chunks
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.data.records import Record
from rlkernel_distill.models import packing
from rlkernel_distill.tasks.answers import Answers
from rlkernel_distill.tasks.backward import backward_losses, hidden_states
from rlkernel_distill.tasks.rollout_log import RolloutLog
from rlkernel_distill.tasks.task import StepOutput, Task
from rlkernel_distill.text_batch import TextBatch

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair
    from rlkernel_distill.models.student import Student


@attrs.define
class MicroBatch:
    """Samples that take one forward pass. Each tensor has a value for each completion token."""

    examples: list[Example]
    advantages: torch.Tensor
    reference_log_probs: torch.Tensor | None = None
    old_log_probs: torch.Tensor | None = None
    """Under the policy that sampled them. The first step fills these in."""


@attrs.define
class Rollout:
    """One update's samples, which each of its steps trains on."""

    update: int = 0
    micro_batches: list[MicroBatch] = attrs.Factory(list)
    own_tokens: int = 0
    tokens: int = 0
    """In the completions of all ranks, those that are skipped included."""


@attrs.frozen(kw_only=True, eq=False)
class GrpoTask(Task):
    """A case's label is its ``Prompt``, and its one example holds that prompt's tokens."""

    options: DistillConfig
    _rollout: Rollout = attrs.field(init=False, factory=Rollout)
    _log: RolloutLog = attrs.field(init=False, factory=RolloutLog)

    @property
    def trains(self) -> bool:
        return True

    def train_step(self, pair: ModelPair) -> StepOutput:
        rollout = self._rollout
        if rollout.update != self.run.step:
            self._roll_out(pair)
        loss = 0.0
        for batch in rollout.micro_batches:
            with hidden_states(pair.student, batch.examples) as states:
                loss += self._policy_loss(pair.student, batch, states)
                if self.terms:  # The teacher's KL, or the user's own losses, on the same samples.
                    size = pair.limits.logits
                    live = pair.teacher.live(batch.examples, size) if self.options.teacher else None
                    parts = chunks(pair.student, batch.examples, states, live, sampled=True)
                    loss += backward_losses(self.run, self.terms, parts, rollout.tokens)
        return StepOutput(loss, rollout.own_tokens)

    def _roll_out(self, pair: ModelPair) -> None:
        options, rollout = self.options, self._rollout
        cases = self.cases(self.batch(self.run.step), pair)
        cases = [case for case in cases for _ in range(options.group_size)]
        prompts = [case.examples[0].inputs for case in cases]
        temperature = options.sampling_temperature
        with pair.sampling():
            replies = pair.student.generate(prompts, options.max_new_tokens, temperature)
        rollout.update, rollout.own_tokens = self.run.step, sum(map(len, replies))
        rollout.tokens, rollout.micro_batches = sum(self.run.gather(rollout.own_tokens)), []
        if not cases:  # An epoch's last batch may have no rows for this rank.
            return
        rows = [case.label for case in cases]
        batch = TextBatch.of(self.run, pair.student, rows, replies, self.dataset.columns)
        rewards = torch.tensor(Answers.of(self.run, batch).total).view(-1, options.group_size)
        advantages = group_advantages(rewards)
        self._log.add(self.run, batch, rewards, advantages)

        samples = zip(
            map(Example.of_reply, prompts, replies), advantages.flatten().tolist(), strict=True
        )
        # With no other term, a sample whose advantage is zero has no gradient.
        kept = [each for each in samples if each[1] or options.kl_weight or self.terms]
        kept.sort(key=lambda each: each[0].tokens)  # So that a pack has long prefixes in common.
        for group in packing.groups(kept, lambda each: each[:1], pair.limits.tokens):
            per_token = [advantage for example, advantage in group for _ in example.supervised]
            weights = torch.tensor(per_token, device=pair.student.device)
            rollout.micro_batches.append(MicroBatch([example for example, _ in group], weights))
        if options.kl_weight:
            with torch.no_grad(), pair.student.without_adapter():
                for each in rollout.micro_batches:
                    states = pair.student.states(each.examples)
                    each.reference_log_probs = torch.zeros_like(each.advantages)
                    for places, log_probs in self._log_probs(pair.student, each.examples, states):
                        each.reference_log_probs[places] = log_probs

    def _policy_loss(self, student: Student, batch: MicroBatch, states: torch.Tensor) -> float:
        """Return a micro-batch's part of the loss, and add its gradient to ``states``."""
        options, total = self.options, 0.0
        is_first_step = batch.old_log_probs is None
        if batch.old_log_probs is None:
            batch.old_log_probs = torch.zeros_like(batch.advantages)
        for places, log_probs in self._log_probs(student, batch.examples, states):
            if is_first_step:
                batch.old_log_probs[places] = log_probs.detach()
            log_ratios = log_probs - batch.old_log_probs[places]
            losses = clipped_surrogate(log_ratios, batch.advantages[places], options.clip_range)
            if not is_first_step:
                outside = (log_ratios.exp() - 1).abs() > options.clip_range
                self.run.record("clip_fraction", outside.float().mean())
            if batch.reference_log_probs is not None:
                kl = kl_estimate(log_probs, batch.reference_log_probs[places])
                self.run.record("kl", kl.mean())
                losses = losses + options.kl_weight * kl
            loss = losses.sum() / self._rollout.tokens
            torch.autograd.backward(loss)
            total += loss.item()
        return total

    def _log_probs(
        self, student: Student, examples: Sequence[Example], states: torch.Tensor
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Yield some completion tokens' places in ``states``, and their log-probabilities.

        Tokens that follow the same prefix share one row of logits.
        """
        places: dict[Tokens, list[int]] = {}
        prefixes = (each.tokens[:place] for each in examples for place in each.supervised)
        for place, prefix in enumerate(prefixes):
            places.setdefault(prefix, []).append(place)
        labels = torch.tensor([label for each in examples for label in each.labels])
        shared, size = list(places.values()), student.limits.logits
        for start in range(0, len(shared), size):
            chunk = shared[start : start + size]
            logits = student.logits(states[[each[0] for each in chunk]])
            if self.options.sampling_temperature != 1:
                logits = logits / self.options.sampling_temperature
            pairs = torch.tensor([(row, place) for row, each in enumerate(chunk) for place in each])
            rows, chosen = pairs.T
            yield chosen.to(student.device), logits.log_softmax(1)[rows, labels[chosen]]

    def validation_loss(self, cases: Sequence[Case], pair: ModelPair) -> StepOutput:
        """Nothing to add: the trainer validates by the rewards of greedy answers."""
        return StepOutput(0.0, 0)

    def score(self, pair: ModelPair) -> Mapping[str, Score]:
        return {}

    def _case(self, record: Record, pair: ModelPair) -> Case:
        prompt, encoder = self.prompt(record), pair.encoder
        tokens = encoder.prompt(prompt.conversation, self.options.max_new_tokens)
        cut = len(tokens) < len(encoder.prompt(prompt.conversation, 0))
        return Case((attrs.evolve(Example.of_reply(tokens, (0,)), truncated=cut),), prompt)
