"""Policy networks for level features. A ``model.zip`` names these classes: do not move them.

Each has a twin in ``policies/networks.py``.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import CategoricalDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from rlkernel_pcgrl.policies.networks import MASKED

_LEVEL_UNITS = 64


class Softmax(CategoricalDistribution):
    """A categorical distribution sampled by inverse CDF, with one random number per sample."""

    def proba_distribution(self, action_logits: Tensor) -> Self:
        self.log_probs = action_logits.log_softmax(1)
        self.probs = action_logits.softmax(1)
        return self

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(1, actions.long()[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return -(self.probs * self.log_probs).sum(1)

    def sample(self) -> Tensor:
        totals = self.probs.cumsum(1)
        drawn = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
        return torch.searchsorted(totals, drawn)[:, 0].clamp(max=totals.shape[1] - 1)

    def mode(self) -> Tensor:
        return self.probs.argmax(1)


class StandardisedLinear(nn.Linear):
    """A linear layer on inputs shifted and scaled by fixed statistics, folded into its weights.

    Centred inputs of like spread let Adam reach the same quality in under half the steps.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int, least_spread: float) -> None:
        super().__init__(inputs, outputs)
        self.least_spread = least_spread  # An input that is rare in the sample must not explode.
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def calibrate(self, sample: Tensor) -> None:
        self.mean.copy_(sample.mean(0))
        self.scale.copy_(1 / sample.std(0).clamp(min=self.least_spread))

    def forward(self, inputs: Tensor, offset: Tensor | float = 0.0) -> Tensor:
        weight = self.weight * self.scale
        return nn.functional.linear(inputs, weight).add_(self.bias - weight @ self.mean + offset)


class SharedBody(BaseFeaturesExtractor):
    """A ReLU feature extractor that the actor and the critic share."""

    def __init__(self, observation_space: spaces.Box, hidden: Sequence[int]) -> None:
        super().__init__(observation_space, hidden[-1])
        self.first = StandardisedLinear(observation_space.shape[0], hidden[0], least_spread=0.5)
        self.rest = nn.Sequential(nn.ReLU(), *create_mlp(hidden[0], -1, list(hidden[1:])))

    def calibrate(self, observations: Tensor) -> None:
        self.first.calibrate(observations)

    def forward(self, observations: Tensor) -> Tensor:
        features: Tensor = self.rest(self.first(observations))
        return features


class CellNetwork(nn.Module):
    """An MLP, shared by all cells, that gives each a logit per tile. It fits any level size."""

    def __init__(
        self,
        cells: int,
        channels: int,
        level_inputs: int,
        tiles: int,
        outcomes: int,
        hidden: Sequence[int],
    ) -> None:
        super().__init__()
        self.cells, self.channels, self.tiles = cells, channels, tiles
        self.level = StandardisedLinear(level_inputs, _LEVEL_UNITS, least_spread=1)
        self.level_to_cells = nn.Linear(_LEVEL_UNITS, hidden[0])
        self.level_to_logits = nn.Linear(_LEVEL_UNITS, tiles)
        self.first = StandardisedLinear(channels, hidden[0], least_spread=0.25)
        self.rest = nn.ModuleList(nn.Linear(*sizes) for sizes in itertools.pairwise(hidden))
        self.logits = nn.Linear(hidden[-1], tiles, bias=False)
        self.value = nn.Sequential(*create_mlp(_LEVEL_UNITS + hidden[-1], 1, [_LEVEL_UNITS]))
        # The edits' outcomes, the last channels, also add straight to the logit of their own
        # edit, with weights that all tiles share and the level sets.
        self.outcomes = outcomes
        if outcomes:
            self.level_to_outcomes = nn.Linear(_LEVEL_UNITS, outcomes)
            nn.init.zeros_(self.level_to_outcomes.weight)
            nn.init.zeros_(self.level_to_outcomes.bias)
        for layer in (self.logits, self.level_to_logits):  # Start near uniform.
            nn.init.orthogonal_(layer.weight, 0.01)
        nn.init.zeros_(self.level_to_logits.bias)

    def calibrate(self, observations: Tensor) -> None:
        split = self.cells * self.channels
        cells = observations[:, :split].reshape(-1, self.channels)
        self.first.calibrate(cells[cells[:, : self.tiles].sum(1) == 1])  # Not the padding.
        self.level.calibrate(observations[:, split:])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return ``(B, cells * tiles)`` logits and ``(B, 1)`` values."""
        split = self.cells * self.channels
        cells = observations[:, :split].reshape(-1, self.cells, self.channels).contiguous()
        level = self.level(observations[:, split:]).relu_()
        hidden = self.first(cells, self.level_to_cells(level)[:, None]).relu_().flatten(0, 1)
        for layer in self.rest:
            hidden = layer(hidden).relu_()
        hidden = hidden.unflatten(0, (-1, self.cells))
        logits = self.logits(hidden) + self.level_to_logits(level)[:, None]
        if self.outcomes:
            ahead = cells[..., -self.tiles * self.outcomes :].reshape(len(cells), -1, self.outcomes)
            logits = logits + (ahead @ self.level_to_outcomes(level)[..., None]).view_as(logits)
        # The first channels say which tile a cell holds, and writing that again does nothing.
        logits = logits.sub(cells[..., : self.tiles], alpha=MASKED)
        return logits.flatten(1), self.value(torch.cat([level, hidden.mean(1)], 1))


class CellPolicy(ActorCriticPolicy):
    """The actor and critic for wide: one softmax over every pair of a cell and a tile."""

    action_dist: CategoricalDistribution

    def __init__(self, *arguments: Any, layout: dict[str, Any], **options: Any) -> None:
        self.layout = layout
        super().__init__(*arguments, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CellNetwork(**self.layout)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"layout": self.layout}

    def _heads(self, obs: Any) -> tuple[Distribution, Tensor]:
        logits, values = self.network(obs)
        return self.action_dist.proba_distribution(logits), values

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._heads(obs)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._heads(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any) -> Distribution:
        return self._heads(obs)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._heads(obs)[1]


def logits_and_values(policy: nn.Module, observations: Any) -> tuple[Tensor, Tensor]:
    """Return any discrete actor-critic's ``(B, actions)`` raw logits and ``(B, 1)`` values."""
    if isinstance(policy, CellPolicy):
        return policy.network.forward(observations)
    assert isinstance(policy, ActorCriticPolicy)
    actor, critic = policy.mlp_extractor(policy.extract_features(observations))
    return policy.action_net(actor), policy.value_net(critic)
