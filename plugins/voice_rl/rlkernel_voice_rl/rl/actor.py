"""The policy: a low-rank linear shift of the mean of a frozen model's Gaussian."""

from collections.abc import Sequence

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array

_STATE_RMS = 0.25
_MAIN_ACTIONS = 8  # So many principal components of the actions learn at the full rate.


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


class Principal(torch.nn.Module):
    """A low-rank linear layer between fixed principal components, which starts at zero.

    An encoder's states are nearly all alike, so ``LowRank`` spends most of its updates on finding
    the directions in which they differ. Here those are given, and partly whitened. Likewise each
    direction of the actions learns as fast as the model itself varies it. The rest are noise.
    """

    centre: torch.Tensor
    inputs: torch.Tensor
    outputs: torch.Tensor

    def __init__(self, features: int, actions: int, rank: int) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(min(rank, features), actions))
        self.bias = torch.nn.Parameter(torch.zeros(actions))
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("inputs", torch.eye(features, len(self.weight)))
        self.register_buffer("outputs", torch.eye(actions))

    def fit(self, states: Array, means: Array) -> None:
        """Find the components of ``(steps, features)`` states and ``(steps, actions)`` means."""
        self.centre.copy_(torch.from_numpy(states.mean(0)))
        powers, axes = _components(states)
        scales = (powers * powers[0]) ** -0.25
        self.inputs.copy_(torch.from_numpy((axes * scales)[:, : len(self.weight)]))
        powers, axes = _components(means)
        rates = np.minimum(1, powers / powers[: _MAIN_ACTIONS + 1].min()) ** 0.5
        self.outputs.copy_(torch.from_numpy((axes * rates).T))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return ((states - self.centre) @ self.inputs @ self.weight + self.bias) @ self.outputs


def _components(rows: Array) -> tuple[Array, Array]:
    """Return the variance along each principal axis, largest first, and the axes as columns."""
    centred = rows - rows.mean(0, dtype=float)
    powers, axes = np.linalg.eigh(centred.T @ centred / len(rows))
    floor = 1e-4 * (powers[-1] or 1)
    return np.maximum(powers[::-1], floor), axes[:, ::-1]


class Actor(torch.nn.Module):
    """The trained policy. It rescales states and actions, so one learning rate suits any model.

    With no ``rank`` it is one linear layer with no bias, so a feature that is zero changes nothing.
    """

    state_scale: torch.Tensor
    action_scale: torch.Tensor

    def __init__(
        self, features: int, actions: int, rank: int | None, *, principal: bool = False
    ) -> None:
        super().__init__()
        self.layers: LowRank | Principal | torch.nn.Linear = (
            (Principal if principal else LowRank)(features, actions, rank)
            if rank
            else torch.nn.Linear(features, actions, False)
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
        if isinstance(self.layers, Principal):
            means = np.concatenate([choice.mean for choice in choices])
            self.layers.fit(states * float(self.state_scale), means / stds.mean(0))

    @torch.no_grad()
    def start_at(self, shift: Array) -> None:
        """Shift every action by ``(actions,)``. The actor must be calibrated, and ``LowRank``."""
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
        elif isinstance(self.layers, Principal):
            layer = self.layers
            matrix = (layer.inputs @ layer.weight @ layer.outputs).T
            offset = self.action_scale * layer(torch.zeros_like(layer.centre))
        else:
            matrix, offset = next(self.layers.parameters()), torch.zeros_like(self.action_scale)
        weight = self.action_scale[:, None] * matrix * self.state_scale
        return Shift(weight.numpy(), offset.numpy())
