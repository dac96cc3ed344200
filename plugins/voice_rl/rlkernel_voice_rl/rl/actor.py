"""What learns: a low-rank linear shift of a Gaussian's mean."""

from collections.abc import Sequence

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array

_STATE_RMS = 0.25


@attrs.frozen(eq=False)
class Choice:
    """What a model is about to choose for one clip, before any tuning. All are float32."""

    states: Array
    """``(steps, features)``"""
    mean: Array
    """``(steps, actions)``"""
    std: Array
    """``(steps, actions)``"""


@attrs.frozen(eq=False)
class Shift:
    """The tuned mean is the original's plus ``states @ weight.T + bias``."""

    weight: Array
    """``(actions, features)``"""
    bias: Array
    """``(actions,)``"""


class LowRank(torch.nn.Sequential):
    """As in LoRA (Hu et al., 2021), with a bias. It starts as zero."""

    def __init__(self, features: int, actions: int, rank: int) -> None:
        down, up = torch.nn.Linear(features, rank, bias=False), torch.nn.Linear(rank, actions)
        super().__init__(down, up)
        for weights in up.parameters():
            torch.nn.init.zeros_(weights)


class Actor(torch.nn.Module):
    """States and actions are rescaled, so that one learning rate suits every model."""

    state_scale: torch.Tensor
    action_scale: torch.Tensor

    def __init__(self, features: int, actions: int, rank: int) -> None:
        super().__init__()
        self.layers = LowRank(features, actions, rank)
        self.register_buffer("state_scale", torch.ones(()))
        self.register_buffer("action_scale", torch.ones(actions))

    def calibrate(self, choices: Sequence[Choice]) -> None:
        states = np.concatenate([choice.states for choice in choices])
        stds = np.concatenate([choice.std for choice in choices])
        self.state_scale.fill_(_STATE_RMS / (float(np.sqrt(np.mean(states**2))) or 1))
        self.action_scale.copy_(torch.from_numpy(stds.mean(0)))

    def states(self, choice: Choice) -> torch.Tensor:
        return torch.from_numpy(choice.states) * self.state_scale

    def forward(self, choice: Choice) -> torch.Tensor:
        """``(steps, actions)``: the tuned mean."""
        shift: torch.Tensor = self.layers(self.states(choice)) * self.action_scale
        return torch.from_numpy(choice.mean) + shift

    @torch.no_grad()
    def shift(self) -> Shift:
        down, up, bias = self.layers.parameters()
        weight = self.action_scale[:, None] * (up @ down) * self.state_scale
        return Shift(weight.numpy(), (self.action_scale * bias).numpy())
