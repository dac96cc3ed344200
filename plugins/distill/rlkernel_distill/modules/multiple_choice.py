"""The base of modules whose cases are multiple choice."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import torch

from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch, examples_of
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder, as_conversation
from rlkernel_distill.data.records import Record
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import Module


@attrs.frozen
class Choice:
    prompt: str | Conversation
    replies: list[str]
    right: int


class Ranking:
    """Replies are ranked by the mean log-probability of their tokens, so length earns nothing."""

    def prepare(self, row: Choice, encoder: Encoder) -> Case:
        return Case(tuple(encoder.exchange(row.prompt, reply) for reply in row.replies), row)

    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """The accuracy: the share of cases in which the right reply ranks first."""
        means = (float(each.mean()) for each in student.likelihoods(examples_of(cases)))
        hits = [_is_correct([next(means) for _ in case.examples], case) for case in cases]
        return {"score": Score.of_share(hits)}

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """Choose the longest reply."""
        hits = [_is_correct(list(map(len, case.label.replies)), case) for case in cases]
        return {"score": Score.of_share(hits)}

    def mean_log_probs(self, batch: ModuleBatch) -> list[torch.Tensor]:
        """``(replies,)`` for each case. It records their accuracy too."""
        means = [torch.stack([each.mean() for each in case]) for case in batch.likelihoods()]
        for case, replies in zip(batch.cases, means, strict=True):
            batch.record("accuracy", _is_correct(replies.tolist(), case))
        return means


@attrs.define(kw_only=True)
class MultipleChoice(Ranking, Module[Choice]):
    def group_of(self, record: Record) -> str:
        return as_conversation(self.read(record).prompt).plain_prompt


def _is_correct(scores: Sequence[float], case: Case) -> bool:
    """A tie is no win, or the order of the replies would count."""
    return bool(np.all(np.delete(scores, case.label.right) < scores[case.label.right]))
