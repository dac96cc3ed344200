"""What a GRPO run tells its user about its samples."""

import collections

import attrs
import numpy as np
import torch

import rlkernel
from rlkernel_distill.text_batch import TextBatch

_WINDOW = 10  # Updates.
_SAMPLES_EVERY, _SHOWN_CHARACTERS = 5, 1000
_TIES = (
    "{share:.0%} of groups have one reward for all their samples, and so teach nothing. Give "
    "partial credit, raise trainer.group_size or trainer.sampling_temperature, or fine-tune on "
    "some answers first (trainer.initial_weights). If the model is always right, the task is too "
    "easy"
)
_CUT_OFF = (
    "{share:.0%} of samples were cut off at trainer.max_new_tokens. Raise it, or ask for short "
    "answers in the prompt and reward them (rewards.length.max)"
)


@attrs.define
class RolloutLog:
    _ties: collections.deque[float] = attrs.Factory(lambda: collections.deque(maxlen=_WINDOW))
    _cut_off: collections.deque[float] = attrs.Factory(lambda: collections.deque(maxlen=_WINDOW))
    _lowest: float = np.inf
    """The lowest reward so far. A tie above it is progress, and not a lack of signal."""
    _warned: set[str] = attrs.Factory(set)

    def add(
        self, run: rlkernel.Run, batch: TextBatch, rewards: torch.Tensor, advantages: torch.Tensor
    ) -> None:
        """``rewards`` and ``advantages`` are ``(groups, samples)``."""
        tied = ~advantages.any(1)
        run.record("tied_groups", tied.float().mean())
        run.record("truncated", batch.truncated.mean())
        run.record("sample_length", batch.work.mean())
        scored = rewards.nan_to_num(torch.inf)
        self._lowest = min(self._lowest, float(scored.min()))
        stuck = tied & ((scored.amin(1) <= self._lowest) | rewards.isnan().all(1))
        self._ties.append(float(stuck.float().mean()))
        self._cut_off.append(float(batch.truncated.mean()))
        if len(self._ties) == _WINDOW or _is_last(run):
            self._warn(run, "tied_groups", _TIES, float(np.mean(self._ties)))
            self._warn(run, "truncated_samples", _CUT_OFF, float(np.mean(self._cut_off)))
        if run.step == 1 or run.step % _SAMPLES_EVERY == 0 or _is_last(run):
            run.log.info("samples", samples=_first_group(batch, rewards))

    def _warn(self, run: rlkernel.Run, event: str, message: str, share: float) -> None:
        if share > 0.5 and event not in self._warned:
            self._warned.add(event)
            run.log.warning(event, message=message.format(share=share), share=share)


def _is_last(run: rlkernel.Run) -> bool:
    """Whether no update follows, if progress goes at an even pace."""
    ends_by_count = run.step == run.config.stop.updates
    return ends_by_count or (run.step > 1 and run.progress * run.step / (run.step - 1) > 1 - 1e-9)


def _first_group(batch: TextBatch, rewards: torch.Tensor) -> list[dict[str, object]]:
    """Its distinct completions, best first."""
    prompt = batch.prompts[0]
    question = prompt if isinstance(prompt, str) else prompt[-1]["content"]
    scores = dict(zip(batch.completions, rewards[0].nan_to_num().tolist(), strict=False))
    return [
        {
            "prompt": question[-_SHOWN_CHARACTERS:],
            "completion": text[:_SHOWN_CHARACTERS],
            "reward": score,
        }
        for text, score in sorted(scores.items(), key=lambda pair: -pair[1])
    ]
