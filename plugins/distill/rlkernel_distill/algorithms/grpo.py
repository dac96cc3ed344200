"""Group Relative Policy Optimization (Shao et al., 2024), with DAPO's mean over all tokens.

An update samples a group of completions for each prompt, scores them, standardises the rewards
within each group, and takes one or more steps on the clipped surrogate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import torch
from attrs.validators import ge, gt

import rlkernel
from rlkernel.torch import clipped_surrogate, group_advantages, kl_estimate
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.algorithms.rollout_log import RolloutLog
from rlkernel_distill.batches import Case
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.losses.forward_kl import ForwardKL
from rlkernel_distill.losses.likelihood import Likelihood
from rlkernel_distill.models import packing
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.tasks.sampling import SamplingTask
from rlkernel_distill.tasks.task import StepOutput, Task


@attrs.define(kw_only=True)
class Grpo(Algorithm):
    """Learn from the rewards of the student's own answers, compared within each prompt's group."""

    sample: ClassVar = SAMPLES / "orders.jsonl"

    group_size: int = attrs.field(default=8, validator=ge(2))
    """Completions sampled for each prompt."""
    steps_per_batch: int = attrs.field(default=1, validator=gt(0))
    """Optimiser steps on each batch of samples."""
    clip_range: float = attrs.field(default=0.2, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """How far those steps may move a token's probability ratio from 1."""
    kl_weight: float = attrs.field(default=0.0, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """The weight of the KL to the model without its adapter, which TRL calls beta."""

    @property
    def task(self) -> type[Task[Any]]:
        return GrpoTask

    @property
    def samples_per_prompt(self) -> int:
        return self.group_size

    def check(self, options: DistillConfig, run: rlkernel.Run) -> None:
        super().check(options, run)
        for term in self.losses(run):
            if isinstance(term.instance, Likelihood):
                raise rlkernel.InputError(
                    f"losses.{term.label} has no answers to learn from in GRPO. Fine-tune with "
                    "distill/chat first, and give that run as trainer.initial_weights"
                )
            if isinstance(term.instance, ForwardKL) and not options.teacher:
                raise rlkernel.InputError(f"losses.{term.label} needs trainer.teacher")


@attrs.define
class MicroBatch:
    """Samples that take one forward pass. Each tensor has a value for each completion token."""

    examples: list[Example]
    advantages: torch.Tensor
    reference_log_probs: torch.Tensor | None = None
    old_log_probs: torch.Tensor | None = None
    """Under the policy that sampled them. The first step fills these in."""


@attrs.frozen
class Rollout:
    """One update's samples, which each of its steps trains on."""

    update: int = 0
    micro_batches: Sequence[MicroBatch] = ()
    own_tokens: int = 0
    tokens: int = 0
    """In the completions of all ranks, those that are skipped included."""


@attrs.define(kw_only=True, eq=False, slots=False)
class GrpoTask(SamplingTask[Grpo]):
    _rollout: Rollout = attrs.field(init=False, factory=Rollout)
    _log: RolloutLog = attrs.field(init=False, factory=RolloutLog)

    @property
    def steps_per_batch(self) -> int:
        return self.options.steps_per_batch

    def train_step(self) -> StepOutput:
        if self._rollout.update != self.run.step:
            self._rollout = self._roll_out()
        loss = 0.0
        for batch in self._rollout.micro_batches:
            with self.pair.student.detached_states(batch.examples) as states:
                loss += self._policy_loss(batch, states)
                if self.losses:  # The teacher's KL, or the user's own losses, on the same samples.
                    cases, tokens = [Case(tuple(batch.examples))], self._rollout.tokens
                    loss += self._backward_to(states, cases, self.losses, tokens, sampled=True)
        return StepOutput(loss, self._rollout.own_tokens)

    def _roll_out(self) -> Rollout:
        options, pair, batches = self.options, self.pair, []
        samples = self.sample(options.group_size)
        tokens = self.total(samples.tokens)
        if samples.answers is None:
            return Rollout(self.run.step, tokens=tokens)
        advantages = group_advantages(samples.rewards)
        self._log.add(self.run, samples.answers, samples.rewards, advantages)

        cases = zip(samples.cases, advantages.flatten().tolist(), strict=True)
        scored = [(example, advantage) for case, advantage in cases for example in case.examples]
        # With no other term, a sample whose advantage is zero has no gradient.
        kept = [each for each in scored if each[1] or options.kl_weight or self.losses]
        kept.sort(key=lambda each: each[0].tokens)  # So that a pack has long prefixes in common.
        for group in packing.groups(kept, lambda each: each[:1], pair.limits.tokens):
            per_token = [advantage for example, advantage in group for _ in example.supervised]
            weights = torch.tensor(per_token, device=pair.student.device)
            batches.append(MicroBatch([example for example, _ in group], weights))
        if options.kl_weight:
            with torch.no_grad(), pair.student.without_adapter():
                for each in batches:
                    states = pair.student.states(each.examples)
                    each.reference_log_probs = torch.zeros_like(each.advantages)
                    for places, log_probs in self._log_probs(each.examples, states):
                        each.reference_log_probs[places] = log_probs
        return Rollout(self.run.step, batches, samples.tokens, tokens)

    def _policy_loss(self, batch: MicroBatch, states: torch.Tensor) -> float:
        """Return a micro-batch's part of the loss, and add its gradient to ``states``."""
        options, total = self.options, 0.0
        is_first_step = batch.old_log_probs is None
        if batch.old_log_probs is None:
            batch.old_log_probs = torch.zeros_like(batch.advantages)
        for places, log_probs in self._log_probs(batch.examples, states):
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
        self, examples: Sequence[Example], states: torch.Tensor
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Yield some completion tokens' places in ``states``, and their log-probabilities.

        Tokens that follow the same prefix share one row of logits.
        """
        student = self.pair.student
        places: dict[Tokens, list[int]] = {}
        prefixes = (each.tokens[:place] for each in examples for place in each.supervised)
        for place, prefix in enumerate(prefixes):
            places.setdefault(prefix, []).append(place)
        labels = torch.tensor([label for each in examples for label in each.labels])
        shared, size = list(places.values()), student.limits.logits
        for start in range(0, len(shared), size):
            chunk = shared[start : start + size]
            logits = student.logits(states[[each[0] for each in chunk]])
            if (temperature := self.pair.options.sampling_temperature) != 1:
                logits = logits / temperature
            pairs = torch.tensor([(row, place) for row, each in enumerate(chunk) for place in each])
            rows, chosen = pairs.T
            yield chosen.to(student.device), logits.log_softmax(1)[rows, labels[chosen]]
