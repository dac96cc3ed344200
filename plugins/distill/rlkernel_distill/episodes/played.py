"""Finished episodes, with their rewards."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.answers import Answers
from rlkernel_distill.episodes.episode import End, Episode
from rlkernel_distill.text_batch import TextBatch

SUCCESS = "success"


def as_batch(run: rlkernel.Run, episodes: Sequence[Episode], columns: Sequence[str]) -> TextBatch:
    """An episode's completion is the text of the model's last message."""
    said = ([m["content"] for m in e.messages if m["role"] == "assistant"] for e in episodes)
    ids = [each.tokens for each in episodes]
    return TextBatch(
        prompts=[each.prompt.as_given for each in episodes],
        completions=[texts[-1] if texts else "" for texts in said],
        completion_ids=ids,
        truncated=np.array([each.end in (End.MAX_NEW_TOKENS, End.MAX_LENGTH) for each in episodes]),
        answers=[each.prompt.answer for each in episodes],
        columns={name: [each.prompt.columns.get(name) for each in episodes] for name in columns},
        messages=[each.messages for each in episodes],
        environments=[each.environment.instance for each in episodes],
        work=np.array([len(own) for own in ids]),
        run=run,
    )


@attrs.frozen(eq=False)
class Played(Answers):
    episodes: Sequence[Episode]
    success_reward: float

    @property
    def successes(self) -> NDArray[np.bool_]:
        return self.total >= self.success_reward

    @property
    def measures(self) -> dict[str, rlkernel.Score]:
        measures = {SUCCESS: rlkernel.Score.of_share(self.successes)}
        if np.array_equal(self.total, self.successes):
            return measures
        totals, counts = np.nan_to_num(self.total), ~np.isnan(self.total)
        return measures | {
            "episode reward": rlkernel.Score.of_mean(totals, counts, better="higher")
        }

    @property
    def headline(self) -> str:
        return SUCCESS

    @property
    def transcripts(self) -> list[str]:
        return [each.transcript for each in self.episodes]

    def record(self, run: rlkernel.Run) -> None:
        run.record("rewards/total", self.mean_reward)
        run.record("episodes/success", self.successes.mean())
        run.record("episodes/turns", np.mean([len(each.turns) for each in self.episodes]))
        run.record("episodes/tool_errors", np.mean([each.errors for each in self.episodes]))
        for end in End:
            run.record(f"episodes/end/{end}", np.mean([each.end == end for each in self.episodes]))

    def sample(self, index: int) -> dict[str, Any]:
        return super().sample(index) | {"end": self.episodes[index].end}

    def worst_first(self) -> Iterator[dict[str, Any]]:
        for index in np.argsort(self.total, kind="stable").tolist():
            episode = self.episodes[index]
            yield self.scores_of(index) | {
                "end": episode.end,
                "prompt": self.batch.prompts[index],
                "messages": episode.messages,
            }
