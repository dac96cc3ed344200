"""What the enhancer's trainer needs of the model whose output RL adapts."""

import abc
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing.data.clips import Clip
from rlkernel_voice_rl.rl.actor import Choice


@attrs.frozen(eq=False)
class Episode:
    """A clip that the base has enhanced. To RL, it is one step with a ``(1, actions)`` action."""

    clip: Clip
    choice: Choice
    audio: Callable[[Array], Array]
    """Gives the output for an action."""
    reward: Callable[[Array, int], float]
    """Scores an action, given a seed for the rewards."""

    def rewards(self, actions: Array, seed: int) -> Array:
        """Score ``(group, 1, actions)``, and return ``(group, 1)``."""
        return np.array([[self.reward(action, seed)] for action in actions])


class Base(torch.nn.Module, abc.ABC):
    """An enhancer that is frozen while RL runs, and the supervised control to compare RL with."""

    sizes: ClassVar[tuple[int, int]]
    """The features in a state, and the actions in a step."""
    headline_rewards: ClassVar[tuple[type, ...]] = ()
    """With one of these, the verdict is on PESQ or DNSMOS, and not on the rewards."""
    warm_start_updates = 0
    """The first updates, which are ``supervise`` alone."""
    optimizer: rlkernel.torch.ScheduledOptimizer
    has_control: bool | torch.Tensor

    @abc.abstractmethod
    def supervise(self) -> int:
        """Make a supervised update of the warm start or the control, and count its clips."""

    @abc.abstractmethod
    def draw(self, rng: np.random.Generator) -> Iterable[Episode]:
        """Sample a batch of training clips."""

    @abc.abstractmethod
    def episode(self, clip: Clip) -> Episode:
        """Run the base on a clip."""

    @abc.abstractmethod
    def enhance(self, audio: Array, rate: int) -> Array:
        """Enhance a few seconds of one channel, as the policy adapts it."""

    @abc.abstractmethod
    def baselines(self, test: Sequence[Episode], trained: list[Array]) -> dict[str, list[Array]]:
        """Return each other system's output for each test clip."""

    @abc.abstractmethod
    def export(self, directory: Path) -> None:
        """Add to what a finished run writes and reports."""

    @abc.abstractmethod
    def shrink(self) -> bool:
        """Use less memory, and return whether that was possible."""
