"""Answers, with the scores that the run's rewards give them, and the accuracy of their calls."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import rlkernel
from rlkernel_distill.rewards.references import Comparison
from rlkernel_distill.text_batch import TextBatch

_SHOWN_CHARACTERS = 1000


@attrs.frozen(eq=False)
class Answers:
    """One system's answers to some rows. A row with tools has one for each of its decisions."""

    batch: TextBatch
    total: NDArray[np.float64]
    """``(B,)``: the weighted sum of the rewards, and NaN where none applies."""
    scores: dict[str, NDArray[np.float64]]
    """``(B,)`` by label: unweighted, and NaN where a reward does not apply."""
    rows: NDArray[np.intp]
    """``(B,)``: the row of each answer. Intervals resample rows, whose answers are correlated."""

    @classmethod
    def of(
        cls,
        run: rlkernel.Run,
        batch: TextBatch,
        rows: Sequence[int] = (),
        of: Sequence[rlkernel.Component[Any]] | None = None,
    ) -> "Answers":
        """By default each answer is a row of its own, and the rewards are the config's."""
        numbers = np.array(rows or range(batch.shape[0]), np.intp)
        if not (of or run.config.rewards):
            return cls(batch, np.full(batch.shape, np.nan), {}, numbers)
        with run.recording_rewards() as calls:
            total = run.reward(batch, of)
        (scores,) = calls
        total = np.where(np.isnan([*scores.values()]).all(0), np.nan, total)
        return cls(batch, total, scores, numbers)

    @property
    def rewards(self) -> dict[str, NDArray[np.float64]]:
        """By label, each row's mean score, and NaN where a reward does not apply."""
        return {label: self._row_means(each) for label, each in self.scores.items()}

    @property
    def mean_reward(self) -> float:
        means = self._row_means(self.total)
        scored = means[~np.isnan(means)]
        return float(scored.mean()) if scored.size else 0.0

    @property
    def measures(self) -> dict[str, rlkernel.Score]:
        """Those of the closing table, beside the rewards."""
        compared = self._comparisons()
        calling = [each if each and each.wanted_calls else None for each in compared]
        silent = [each if each and each.wanted_calls == [] else None for each in compared]
        hits = {
            "call accuracy": [each and each.matches() for each in calling],
            "call name accuracy": [each and each.names_match for each in calling],
            "no-call accuracy": [each and each.names_match for each in silent],
            "exact match": [each and each.matches() for each in compared] if self.scores else [],
        }
        return {name: self._share(own) for name, own in hits.items() if {*own} - {None}}

    @property
    def headline(self) -> str | None:
        """The measure of the verdict, or ``None`` for the rewards."""
        return None if self.scores else next(iter(self.measures), None)

    @property
    def transcripts(self) -> Sequence[str]:
        """All that happened after each prompt, as text."""
        return self.batch.completions

    def scores_of(self, index: int) -> dict[str, Any]:
        """One answer's rewards, as plain data."""
        each = {label: _number(scores[index]) for label, scores in self.scores.items()}
        return {"reward": _number(self.total[index]), "rewards": each}

    def sample(self, index: int) -> dict[str, Any]:
        """One answer, as the event ``samples`` holds it."""
        prompt = self.batch.prompts[index]
        question = prompt if isinstance(prompt, str) else prompt[-1]["content"]
        return {
            "prompt": question[-_SHOWN_CHARACTERS:],
            "completion": self.transcripts[index][:_SHOWN_CHARACTERS],
            "reward": float(np.nan_to_num(self.total[index])),
        }

    def worst_first(self) -> Iterator[dict[str, Any]]:
        batch, compared = self.batch, self._comparisons()
        right = [(bool(c and c.names_match), bool(c and c.matches())) for c in compared]
        order = np.argsort(self.total if self.scores else np.sum(right, 1), kind="stable")
        calls = zip(batch.tool_calls, batch.reference_calls, strict=True)
        about_calls = [
            {"tool_calls": made, "reference_calls": wanted} if made or wanted is not None else {}
            for made, wanted in calls
        ]
        for index in order.tolist():
            yield self.scores_of(index) | {
                "prompt": batch.prompts[index],
                "completion": batch.completions[index],
                "answer": batch.answers[index],
                **about_calls[index],
                "truncated": bool(batch.truncated[index]),
            }

    def _comparisons(self) -> list[Comparison | None]:
        return Comparison.of(self.batch, self.batch.answers)

    def _by_row(self, values: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each row's sum, and its count, of the values that are not ``None`` or NaN."""
        numbers = np.array(values, np.float64)
        given = ~np.isnan(numbers)
        return np.bincount(self.rows, np.where(given, numbers, 0)), np.bincount(self.rows, given)

    def _row_means(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        totals, counts = self._by_row(values)
        return np.where(counts > 0, totals / counts.clip(min=1), np.nan)

    def _share(self, hits: Sequence[Any]) -> rlkernel.Score:
        totals, counts = self._by_row(hits)
        return rlkernel.Score.of_share(totals[counts > 0], counts[counts > 0])


def _number(score: float) -> float | None:
    return None if np.isnan(score) else score
