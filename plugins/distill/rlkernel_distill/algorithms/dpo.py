"""Direct Preference Optimization (Rafailov et al., 2023), with the sigmoid loss."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import attrs
import numpy as np
import torch

import rlkernel
from rlkernel import Score
from rlkernel_distill.algorithms.preferences import Preferences
from rlkernel_distill.batches import Case, ModuleBatch, examples_of
from rlkernel_distill.models.language_model import LanguageModel

if TYPE_CHECKING:
    from rlkernel_distill.models.student import Student


@attrs.define(kw_only=True)
class Dpo(Preferences):
    """Prefer chosen replies to rejected ones, relative to the student as training began."""

    beta: float = attrs.field(default=0.1, validator=attrs.validators.gt(0))
    """A reply's implicit reward is this times its log-probability less the reference model's."""

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        with cast("Student", batch.student).reference():
            reference = _log_probs(batch.cases, batch.student)
        policy = torch.stack([each.sum() for case in batch.likelihoods() for each in case])
        chosen, rejected = (self.beta * (policy.view(-1, 2) - reference.to(policy))).unbind(1)
        batch.record("margin", (chosen - rejected).mean())
        return -torch.nn.functional.logsigmoid(chosen - rejected).mean()

    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """Also how often the chosen reply has the higher implicit reward. A tie is half."""
        with cast("Student", student).reference():
            reference = _log_probs(cases, student)
        chosen, rejected = (_log_probs(cases, student) - reference).numpy().T
        wins = np.where(np.isclose(chosen, rejected, atol=1e-4), 0.5, chosen > rejected)
        implicit = Score.of_mean(wins, percent=True, better="higher")
        return {**super().score(cases, student), "implicit reward accuracy": implicit}


def _log_probs(cases: Sequence[Case], model: LanguageModel) -> torch.Tensor:
    """``(cases, 2)``: of each chosen and rejected reply, with no gradient."""
    return torch.stack([each.sum() for each in model.likelihoods(examples_of(cases))]).view(-1, 2)
