"""Judging the student by its greedy answers, with the run's rewards."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel import Score
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.splits import Rows
from rlkernel_distill.rewards.references import matches
from rlkernel_distill.tasks.task import Task
from rlkernel_distill.text_batch import TextBatch

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair


@attrs.frozen(eq=False)
class Answers:
    """One system's answers to some rows."""

    batch: TextBatch
    total: NDArray[np.float64]
    """``(B,)``: the weighted sum of the rewards, and NaN where none applies."""
    rewards: dict[str, NDArray[np.float64]]
    """``(B,)`` by label: unweighted, and NaN where a reward does not apply."""

    @classmethod
    def of(cls, run: rlkernel.Run, batch: TextBatch) -> Answers:
        with run.recording_rewards() as calls:
            total = run.reward(batch)
        (rewards,) = calls
        return cls(batch, np.where(np.isnan([*rewards.values()]).all(0), np.nan, total), rewards)

    @property
    def mean_reward(self) -> float:
        scored = self.total[~np.isnan(self.total)]
        return float(scored.mean()) if scored.size else 0.0

    def scores(self, run: rlkernel.Run) -> dict[str, Score]:
        """By measure, headline first."""
        rewards = ({"total": self.total} if len(self.rewards) > 1 else {}) | self.rewards
        penalties = {label for label, term in run.config.rewards.items() if term.weight < 0}
        scores = {
            f"reward {label}": Score.of_mean(
                np.nan_to_num(each),
                ~np.isnan(each),
                better="lower" if label in penalties else "higher",
            )
            for label, each in rewards.items()
            if not np.isnan(each).all()
        }
        pairs = zip(self.batch.completions, self.batch.answers, strict=True)
        if hits := [matches(text, wanted) for text, wanted in pairs if wanted is not None]:
            scores["exact match"] = Score.of_share(hits)
        return scores

    def write(self, file: Path) -> None:
        """Write JSON Lines, with the lowest total reward first."""
        batch = self.batch
        with file.open("w", encoding="utf-8") as lines:
            for row in np.argsort(self.total, kind="stable").tolist():
                rewards = {label: _number(each[row]) for label, each in self.rewards.items()}
                answer = {
                    "reward": _number(self.total[row]),
                    "prompt": batch.prompts[row],
                    "completion": batch.completions[row],
                    "answer": batch.answers[row],
                    "truncated": bool(batch.truncated[row]),
                    "rewards": rewards,
                }
                print(json.dumps(answer, ensure_ascii=False), file=lines)


@attrs.frozen
class AnswerEvaluator:
    run: rlkernel.Run
    options: DistillConfig
    task: Task

    def answer(self, rows: Rows, pair: ModelPair, examples: Sequence[Prompt] = ()) -> Answers:
        """Answer ``rows`` as the student now is, after any worked ``examples``."""
        prompts, room = list(map(self.task.prompt, rows)), self.options.max_new_tokens
        tokens = [pair.encoder.prompt(prompt.after(examples), room) for prompt in prompts]
        replies = pair.student.generate(tokens, room)
        batch = TextBatch.of(self.run, pair.student, prompts, replies, self.task.dataset.columns)
        return Answers.of(self.run, batch)

    def few_shot_examples(self) -> list[Prompt]:
        """The first training rows that have an answer."""
        prompts = map(self.task.prompt, self.task.dataset.rows.train)
        answered = (prompt for prompt in prompts if prompt.answer is not None)
        return list(itertools.islice(answered, self.options.few_shot))


def _number(score: float) -> float | None:
    return None if np.isnan(score) else score
