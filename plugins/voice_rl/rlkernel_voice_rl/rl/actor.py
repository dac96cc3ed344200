"""The policy: a low-rank linear shift of the mean of a frozen model's Gaussian."""

from collections.abc import Sequence

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array

_STATE_RMS = 0.25


@attrs.frozen(eq=False)
class Choice:
    """The reference policy for one clip: its states and its Gaussian over actions, in float32."""

    states: Array
    """The policy's input at each step, ``(steps, features)``."""
    mean: Array
    """The Gaussian's mean, ``(steps, actions)``."""
    std: Array
    """The Gaussian's standard deviation, ``(steps, actions)``."""


@attrs.frozen(eq=False)
class Shift:
    """What RL learnt, as one linear layer: the mean gains ``states @ weight.T + bias``."""

    weight: Array
    """The layer's weight, ``(actions, features)``."""
    bias: Array
    """The layer's bias, ``(actions,)``."""

    def __call__(self, states: Array) -> Array:
        return np.asarray(states @ self.weight.T + self.bias, np.float32)

    def __add__(self, other: "Shift") -> "Shift":
        return Shift(self.weight + other.weight, self.bias + other.bias)

    def __mul__(self, factor: float) -> "Shift":
        return Shift(*((factor * each).astype(np.float32) for each in (self.weight, self.bias)))


class LowRank(torch.nn.Sequential):
    """A low-rank linear layer that starts at zero, as in LoRA (Hu et al., 2021), with a bias."""

    def __init__(self, features: int, actions: int, rank: int) -> None:
        down, up = torch.nn.Linear(features, rank, bias=False), torch.nn.Linear(rank, actions)
        super().__init__(down, up)
        for weights in up.parameters():
            torch.nn.init.zeros_(weights)


class Actor(torch.nn.Module):
    """The trained policy. It rescales states and actions, so one learning rate suits any model.

    With no ``rank`` it is one linear layer with no bias, so a feature that is zero changes nothing.
    """

    state_scale: torch.Tensor
    action_scale: torch.Tensor

    def __init__(self, features: int, actions: int, rank: int | None) -> None:
        super().__init__()
        self.layers: LowRank | torch.nn.Linear = (
            LowRank(features, actions, rank) if rank else torch.nn.Linear(features, actions, False)
        )
        self.clear()
        self.register_buffer("state_scale", torch.ones(()))
        self.register_buffer("action_scale", torch.ones(actions))

    def clear(self) -> None:
        """Make this the reference policy, by setting its last layer to zero."""
        for weights in [*self.layers.modules()][-1].parameters():
            torch.nn.init.zeros_(weights)

    def calibrate(self, choices: Sequence[Choice]) -> None:
        states = np.concatenate([choice.states for choice in choices])
        stds = np.concatenate([choice.std for choice in choices])
        self.state_scale.fill_(_STATE_RMS / (float(np.sqrt(np.mean(states**2))) or 1))
        self.action_scale.copy_(torch.from_numpy(stds.mean(0)))

    @torch.no_grad()
    def start_at(self, shift: Array) -> None:
        """Shift every action by ``(actions,)``. The actor must be calibrated, and of low rank."""
        *_, bias = self.layers.parameters()
        bias.copy_(torch.from_numpy(shift) / self.action_scale)

    def states(self, choice: Choice) -> torch.Tensor:
        return torch.from_numpy(choice.states) * self.state_scale

    def forward(self, choice: Choice) -> torch.Tensor:
        """Return the tuned mean, ``(steps, actions)``."""
        shift: torch.Tensor = self.layers(self.states(choice)) * self.action_scale
        return torch.from_numpy(choice.mean) + shift

    @torch.no_grad()
    def act(self, choice: Choice) -> Array:
        """Return the policy's mean actions, ``(steps, actions)``."""
        return np.asarray(self(choice).numpy())

    @torch.no_grad()
    def shift(self) -> Shift:
        if isinstance(self.layers, LowRank):
            down, up, bias = self.layers.parameters()
            matrix, offset = up @ down, self.action_scale * bias
        else:
            matrix, offset = next(self.layers.parameters()), torch.zeros_like(self.action_scale)
        weight = self.action_scale[:, None] * matrix * self.state_scale
        return Shift(weight.numpy(), offset.numpy())
