"""The policy for candidate edits. A ``model.zip`` names these classes: do not move them."""

from collections.abc import Sequence

import torch
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from rlkernel_pcgrl.policies.networks import MASKED
from rlkernel_pcgrl.sb3.policies import CellPolicy, Softmax, StandardisedLinear

_LEVEL_UNITS = 64


class _Scorer(nn.Module):
    """An MLP that gives each candidate of one kind a logit, given the level."""

    def __init__(self, channels: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.first = StandardisedLinear(channels, hidden[0], least_spread=0.25)
        self.from_level = nn.Linear(_LEVEL_UNITS, hidden[0] + 1)
        self.rest = nn.Sequential(*create_mlp(hidden[0], -1, list(hidden[1:])))
        self.logit = nn.Linear(hidden[-1], 1, bias=False)
        nn.init.orthogonal_(self.logit.weight, 0.01)  # Start near uniform.

    def forward(self, candidates: Tensor, level: Tensor) -> Tensor:
        context = self.from_level(level)[:, None]
        hidden = self.rest(self.first(candidates.contiguous(), context[..., 1:]).relu_())
        logits: Tensor = self.logit(hidden)[..., 0] + context[..., 0]
        return logits - MASKED * candidates[..., 0]


class CandidateNetwork(nn.Module):
    def __init__(
        self, groups: Sequence[int], channels: int, level_inputs: int, hidden: Sequence[int]
    ) -> None:
        super().__init__()
        self.groups, self.channels = list(groups), channels
        self.level = StandardisedLinear(level_inputs, _LEVEL_UNITS, least_spread=1)
        self.scorers = nn.ModuleList(_Scorer(channels, hidden) for _ in groups)
        self.value = nn.Sequential(*create_mlp(_LEVEL_UNITS, 1, [_LEVEL_UNITS]))

    def _parts(self, observations: Tensor) -> tuple[Sequence[Tensor], Tensor]:
        split = sum(self.groups) * self.channels
        candidates = torch.unflatten(observations[:, :split], 1, (-1, self.channels))
        return candidates.split(self.groups, 1), observations[:, split:]

    def calibrate(self, observations: Tensor) -> None:
        groups, level = self._parts(observations)
        self.level.calibrate(level)
        for scorer, group in zip(self.scorers, groups, strict=True):
            assert isinstance(scorer, _Scorer)
            scorer.first.calibrate(group.flatten(0, 1))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return ``(B, candidates)`` logits and ``(B, 1)`` values."""
        groups, inputs = self._parts(observations)
        level = self.level(inputs).relu_()
        logits = [scorer(group, level) for scorer, group in zip(self.scorers, groups, strict=True)]
        return torch.cat(logits, 1), self.value(level)


class CandidatePolicy(CellPolicy):
    """The actor and critic: one softmax over the candidates that a step offers."""

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CandidateNetwork(**self.layout)  # type: ignore[assignment]
        self.action_dist = Softmax(sum(self.layout["groups"]))
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
