"""The RL update of both trainers, from sampling to the optimiser step, and its two algorithms.

Read down: the options, the update (``PolicyGradient``), and then the losses that it can use,
``GRPO`` and ``ActorCritic``. Their gradients are in the rewards' units, so that a loss's weight
means the same in training as in validation.
"""

from collections.abc import Callable, Iterable
from typing import Annotated, Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np
import torch
from attrs.validators import ge, gt
from torch.distributions import Normal

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import PolicyBatch
from rlkernel_voice_rl.rl.actor import Actor, Choice, LowRank

RewardFunction: TypeAlias = Callable[[Array], Array]
"""Maps one clip's actions, ``(group, steps, actions)``, to rewards, ``(group, steps)``."""

_EMA_RATE = 0.05  # Of the actor-critic's mean squared advantage.


@attrs.frozen(eq=False)
class Rollout:
    """A group of samples for one clip, in antithetic pairs: the mean ± the same noise."""

    states: torch.Tensor
    """The policy's input, ``(steps, features)``."""
    policy: Normal
    """The action distribution, ``(steps, actions)``, with its gradient."""
    actions: torch.Tensor
    """The samples, ``(group, steps, actions)``."""
    rewards: torch.Tensor
    """Their rewards, ``(group, steps)``."""

    @property
    def advantages(self) -> torch.Tensor:
        """The rewards less the group's mean, ``(group, steps)``."""
        return self.rewards - self.rewards.mean(0)


@runtime_checkable
class Algorithm(Protocol):
    """An RL algorithm's loss: a component in the group ``rlkernel.algorithms``."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        """Return a module that maps a ``Rollout`` to a scalar loss.

        Its parameters, if it has any, are trained and checkpointed with the actor's. After each
        update, every rank takes rank 0's buffers. The config's losses are added to this one, so
        they weigh what they do in validation only if its gradient is that of the mean reward.
        """


@attrs.frozen
class Lora:
    rank: int = attrs.field(default=8, validator=gt(0))
    """The width of the low-rank layer that RL trains."""


@attrs.define(kw_only=True)
class PolicyGradientOptions:
    """The RL hyperparameters of both trainers."""

    algorithm: Annotated[rlkernel.Component[Algorithm], rlkernel.Kind("algorithms")]
    """grpo, actor_critic, or one of your own."""
    lora: Lora = Lora()
    batch_size: int = attrs.field(default=1, validator=gt(0))
    """Clips in an update."""
    pairs: int = attrs.field(default=1, validator=gt(0))
    """Antithetic pairs of samples for each clip."""
    learning_rate: float = attrs.field(default=4e-3, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """Adam's learning rate. It falls to zero over the second half of the RL updates."""
    max_grad_norm: float = attrs.field(default=0.0, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """The gradient's norm is clipped to this. 0 turns clipping off."""

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.algorithm.instance, Algorithm):
            raise ValueError(f"the algorithm {self.algorithm.use} lacks the method make_loss")


class PolicyGradient(torch.nn.Module):
    """Trains an actor on-policy, with one optimiser step for each batch of rollouts."""

    def __init__(
        self,
        options: PolicyGradientOptions,
        run: rlkernel.Run,
        sizes: tuple[int, int],
        *,
        linear: bool = False,
        principal: bool = False,
        prefix: str = "",
    ) -> None:
        """A ``linear`` actor suits a few features. ``prefix`` is for the metrics' names."""
        super().__init__()
        self.options, self.run, self.prefix = options, run, prefix
        self.actor = Actor(*sizes, None if linear else options.lora.rank, principal=principal)
        self.loss = options.algorithm.instance.make_loss(*sizes)
        self.adam = rlkernel.torch.ScheduledOptimizer(
            torch.optim.Adam(self.parameters(), fused=True),
            options.learning_rate,
            schedule="stable_decay",
            max_grad_norm=options.max_grad_norm,
            prefix=prefix,
        )

    def update(
        self,
        clips: Iterable[tuple[Choice, RewardFunction]],
        rng: np.random.Generator,
        progress: float,
    ) -> int:
        """Learn from ``batch_size`` clips, and return the number of steps that were sampled."""
        run, share, steps = self.run, 1 / self.options.batch_size, 0
        for choice, reward in clips:
            batch = self._distributions(choice)
            noise = rng.standard_normal((self.options.pairs, *choice.mean.shape), np.float32)
            mean = batch.policy.mean.detach().numpy()
            actions = mean + np.concatenate([noise, -noise]) * choice.std
            rewards = torch.from_numpy(reward(actions)).float()
            states = self.actor.states(choice)
            loss = self.loss(Rollout(states, batch.policy, torch.from_numpy(actions), rewards))
            run.record(f"{self.prefix}policy_loss", loss)
            (share * loss + run.loss(batch, share)).backward()
            steps += rewards.numel()
        for buffer in self.loss.buffers():  # Broadcast, as DDP does: only rank 0 is checkpointed.
            buffer.copy_(run.gather(buffer)[0])
        self.adam.step(run, progress=progress, share=1 / run.ranks)
        return steps

    @torch.no_grad()
    def penalty(self, choice: Choice) -> float:
        """Return the weighted sum of the config's losses, such as the KL penalty."""
        return float(self.run.loss(self._distributions(choice)))

    def _distributions(self, choice: Choice) -> PolicyBatch:
        mean, std = torch.from_numpy(choice.mean), torch.from_numpy(choice.std)
        return PolicyBatch(policy=Normal(self.actor(choice), std), original=Normal(mean, std))


def _credited_advantages(rollout: Rollout, window: int) -> torch.Tensor:
    """Sum, for each action, the advantages of the steps that it affects: ``(group, steps)``.

    Those are the ``window`` steps around it. A reward for the whole clip is repeated at every step,
    and each action affects all of those.
    """
    rewards, advantages = rollout.rewards, rollout.advantages
    if torch.allclose(rewards, rewards[:, :1], rtol=1e-6, atol=0):
        return advantages * rewards.shape[1]
    kernel = advantages.new_ones(1, 1, window)
    return torch.nn.functional.conv1d(advantages[:, None], kernel, padding="same")[:, 0]


@attrs.frozen
class GRPO:
    """Group relative policy optimisation (Shao et al., 2024), one on-policy step at a time.

    This is REINFORCE with the group's mean as the baseline. Advantages are not standardised.
    """

    window: int = attrs.field(default=3, validator=gt(0))
    """The steps around an action whose rewards it is credited with."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        return _GRPOLoss(self.window)


class _GRPOLoss(torch.nn.Module):
    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window

    def forward(self, rollout: Rollout) -> torch.Tensor:
        # Each rollout is used once, so the probability ratio is 1 and needs no clipping.
        squares = ((rollout.actions - rollout.policy.mean) / rollout.policy.stddev).square()
        log_probability = -squares.sum(-1) / 2  # Up to a constant.
        return -(_credited_advantages(rollout, self.window) * log_probability).mean()


@attrs.frozen
class ActorCritic:
    """Actor-critic with the critic as a control variate, as in Q-Prop (Gu et al., 2017).

    The actor follows the critic's action gradient, and REINFORCE on its residual removes the bias.
    """

    rank: int = attrs.field(default=4, validator=gt(0))
    """The critic's width."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        return _ActorCriticLoss(LowRank(features, actions, self.rank))


class _ActorCriticLoss(torch.nn.Module):
    """The critic predicts the reward's gradient in the action, in units of the RMS advantage.

    That scale lets it fit any reward. The actor's gradient is scaled back.
    """

    mean_square: torch.Tensor

    def __init__(self, critic: torch.nn.Module) -> None:
        super().__init__()
        self.critic = critic
        self.register_buffer("mean_square", torch.zeros(()))

    def forward(self, rollout: Rollout) -> torch.Tensor:
        mean, std = rollout.policy.mean, rollout.policy.stddev
        offsets = (rollout.actions - mean.detach()) / std
        advantages = _credited_advantages(rollout, window=1)
        action_gradient: torch.Tensor = self.critic(rollout.states)
        predicted = (action_gradient * offsets).sum(-1)

        # The scale is from earlier rollouts: one that depended on this one would bias the gradient.
        scale = self.mean_square.sqrt()
        residual = advantages - scale * predicted
        # The critic lags the actor, which would overshoot if it followed the critic alone.
        direction = (scale * action_gradient + (residual[..., None] * offsets).mean(0)).detach()
        actor_loss = -(direction * (mean - mean.detach()) / std).sum(-1).mean()

        self.mean_square.lerp_(advantages.square().mean(), _EMA_RATE if scale else 1.0)
        targets = (advantages / (self.mean_square.sqrt() + 1e-12)).clamp(-3, 3)
        return actor_loss + (targets - predicted).square().mean()
