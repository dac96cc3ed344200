"""The score of modules whose cases are replies to choose among, labelled by the right one."""

import itertools
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import torch

from rlkernel_distill.batches import Case, ModuleBatch
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import Module
from rlkernel_distill.scores import Score


@attrs.frozen
class Choice:
    prompt: str | Conversation
    replies: list[str]
    right: int


@attrs.define(kw_only=True)
class Choosing(Module[Choice]):
    """A reply's merit is the mean log-probability of its tokens, so length earns nothing."""

    def prepare(self, row: Choice, encoder: Encoder) -> Case:
        return Case(tuple(encoder.exchange(row.prompt, reply) for reply in row.replies), row)

    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """The share of cases in which the right reply has the highest merit."""
        found = iter(student.likelihoods(each for case in cases for each in case.examples))
        hits = [
            _wins(
                [float(each.mean()) for each in itertools.islice(found, len(case.examples))], case
            )
            for case in cases
        ]
        return {"score": Score.of_share(hits)}

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """Choose the longest reply."""
        hits = [_wins(list(map(len, case.label.replies)), case) for case in cases]
        return {"score": Score.of_share(hits)}

    def merits(self, batch: ModuleBatch) -> list[torch.Tensor]:
        """``(replies,)`` for each case. It records their accuracy too."""
        merits = [torch.stack([each.mean() for each in case]) for case in batch.likelihoods()]
        for case, merit in zip(batch.cases, merits, strict=True):
            batch.record("accuracy", _wins(merit.tolist(), case))
        return merits


def _wins(merits: Sequence[float], case: Case) -> bool:
    """A tie is no win, or the order of the replies would count."""
    return bool(np.all(np.delete(merits, case.label.right) < merits[case.label.right]))
