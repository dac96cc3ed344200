"""Answers, with the scores that the run's rewards give them."""

from collections.abc import Iterator
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.rewards.references import matches
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen(eq=False)
class Answers:
    """One system's answers to some rows."""

    batch: TextBatch
    total: NDArray[np.float64]
    """``(B,)``: the weighted sum of the rewards, and NaN where none applies."""
    rewards: dict[str, NDArray[np.float64]]
    """``(B,)`` by label: unweighted, and NaN where a reward does not apply."""

    @classmethod
    def of(cls, run: rlkernel.Run, batch: TextBatch) -> Self:
        with run.recording_rewards() as calls:
            total = run.reward(batch)
        (rewards,) = calls
        return cls(batch, np.where(np.isnan([*rewards.values()]).all(0), np.nan, total), rewards)

    @property
    def mean_reward(self) -> float:
        scored = self.total[~np.isnan(self.total)]
        return float(scored.mean()) if scored.size else 0.0

    @property
    def measures(self) -> dict[str, rlkernel.Score]:
        """Those of the closing table, beside the rewards."""
        pairs = zip(self.batch.completions, self.batch.answers, strict=True)
        hits = [matches(text, wanted) for text, wanted in pairs if wanted is not None]
        return {"exact match": rlkernel.Score.of_share(hits)} if hits else {}

    @property
    def headline(self) -> str | None:
        """The measure of the verdict, or ``None`` for the rewards."""
        return None

    def worst_first(self) -> Iterator[dict[str, Any]]:
        batch = self.batch
        for row in np.argsort(self.total, kind="stable").tolist():
            yield {
                "reward": _number(self.total[row]),
                "prompt": batch.prompts[row],
                "completion": batch.completions[row],
                "answer": batch.answers[row],
                "truncated": bool(batch.truncated[row]),
                "rewards": {label: _number(each[row]) for label, each in self.rewards.items()},
            }


def _number(score: float) -> float | None:
    return None if np.isnan(score) else score
