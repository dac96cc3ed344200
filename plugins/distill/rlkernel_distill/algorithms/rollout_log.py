"""What a GRPO run tells its user about its samples."""

import collections
from typing import Any

import attrs
import numpy as np
import torch

import rlkernel
from rlkernel_distill.answers import Answers

_WINDOW = 10  # Updates.
_SAMPLES_EVERY = 5
_TIES = (
    "{share:.0%} of groups have one reward for all their samples, and so teach nothing. Give "
    "partial credit, raise trainer.group_size or trainer.sampling_temperature, or fine-tune on "
    "some answers first (trainer.initial_weights). If the model is always right, the task is too "
    "easy"
)
_UNSCORED = "Every reward gave None for {share:.0%} of samples, and those teach nothing"
_CUT_OFF = (
    "{share:.0%} of samples were cut off. Raise trainer.max_new_tokens, within trainer.max_length, "
    "or ask for short answers in the prompt and reward them (rewards.length.max)"
)
_WARNINGS = {"tied_groups": _TIES, "unscored_samples": _UNSCORED, "truncated_samples": _CUT_OFF}


@attrs.define
class RolloutLog:
    _recent: collections.deque[list[float]] = attrs.Factory(
        lambda: collections.deque(maxlen=_WINDOW)
    )
    """For each update, the share that each of ``_WARNINGS`` is about."""
    _lowest: float = np.inf
    """The lowest reward so far. A tie above it is progress, and not a lack of signal."""
    _warned: set[str] = attrs.Factory(set)

    def add(
        self, run: rlkernel.Run, answers: Answers, rewards: torch.Tensor, advantages: torch.Tensor
    ) -> None:
        """``rewards`` and ``advantages`` are ``(groups, samples)``."""
        batch, tied = answers.batch, ~advantages.any(1)
        run.record("tied_groups", tied.float().mean())
        run.record("truncated", batch.truncated.mean())
        run.record("sample_length", batch.work.mean())
        scored = rewards.nan_to_num(torch.inf)
        self._lowest = min(self._lowest, float(scored.min()))
        stuck = tied & (scored.amin(1) <= self._lowest) & ~rewards.isnan().all(1)
        shares = [stuck.numpy(), rewards.isnan().numpy(), batch.truncated]
        self._recent.append([float(each.mean()) for each in shares])
        if len(self._recent) == _WINDOW or _is_last(run):
            for event, share in zip(_WARNINGS, np.mean(self._recent, 0).tolist(), strict=True):
                self._warn(run, event, share)
        if run.step == 1 or run.step % _SAMPLES_EVERY == 0 or _is_last(run):
            run.log.info("samples", samples=_first_group(answers, rewards.shape[1]))

    def _warn(self, run: rlkernel.Run, event: str, share: float) -> None:
        if share > 0.5 and event not in self._warned:
            self._warned.add(event)
            run.log.warning(event, message=_WARNINGS[event].format(share=share), share=share)


def _is_last(run: rlkernel.Run) -> bool:
    """Whether no update follows, if progress goes at an even pace."""
    ends_by_count = run.step == run.config.stop.updates
    return ends_by_count or (run.step > 1 and run.progress * run.step / (run.step - 1) > 1 - 1e-9)


def _first_group(answers: Answers, size: int) -> list[dict[str, Any]]:
    """Its distinct completions, best first."""
    distinct = {each["completion"]: each for each in map(answers.sample, range(size))}
    return sorted(distinct.values(), key=lambda each: -each["reward"])
