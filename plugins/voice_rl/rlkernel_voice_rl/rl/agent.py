"""An actor and an algorithm: explore, have the attempts scored, and gather the gradient."""

from collections.abc import Callable
from typing import Annotated

import attrs
import numpy as np
import torch
from attrs.validators import ge, gt
from torch.distributions import Normal

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import PolicyBatch
from rlkernel_voice_rl.rl.actor import Actor, Choice
from rlkernel_voice_rl.rl.algorithm import Algorithm, Rollout


@attrs.frozen
class Lora:
    rank: int = attrs.field(default=8, validator=gt(0))
    """The width of the low-rank layer that RL trains."""


@attrs.define(kw_only=True)
class AgentOptions:
    """The options that both trainers have."""

    algorithm: Annotated[rlkernel.Component[Algorithm], rlkernel.Kind("algorithms")]
    """grpo, actor_critic, or one of your own."""
    lora: Lora = Lora()
    batch_size: int = attrs.field(default=1, validator=gt(0))
    """Clips in an update."""
    pairs: int = attrs.field(default=1, validator=gt(0))
    """Mirrored pairs of attempts at each clip."""
    learning_rate: float = attrs.field(default=4e-3, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """Adam's. It falls to zero over the second half of the RL updates."""
    max_grad_norm: float = attrs.field(default=0.0, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """A longer gradient is clipped to this. 0 turns clipping off."""

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.algorithm.instance, Algorithm):
            raise ValueError(f"the algorithm {self.algorithm.use} lacks the method make_loss")

    def rate_at(self, progress: float) -> float:
        return self.learning_rate * min(1.0, 2 * (1 - progress))


class Agent(torch.nn.Module):
    def __init__(self, options: AgentOptions, run: rlkernel.Run, sizes: tuple[int, int]) -> None:
        super().__init__()
        self.options, self.run = options, run
        self.actor = Actor(*sizes, options.lora.rank)
        self.loss = options.algorithm.instance.make_loss(*sizes)

    def learn(
        self, choice: Choice, score: Callable[[Array], Array], generator: np.random.Generator
    ) -> None:
        """Add one clip's part of the update's gradient.

        ``score`` takes ``(group, steps, actions)`` and gives rewards, ``(group, steps)``.
        """
        batch, share = self._batch(choice), 1 / self.options.batch_size
        noise = generator.standard_normal((self.options.pairs, *choice.mean.shape), np.float32)
        actions = batch.policy.mean.detach().numpy() + np.concatenate([noise, -noise]) * choice.std
        rewards = torch.from_numpy(score(actions)).float()
        rollout = Rollout(
            self.actor.states(choice), batch.policy, torch.from_numpy(actions), rewards
        )
        loss = self.loss(rollout)
        self.run.record("policy_loss", loss)
        (share * loss + self.run.loss(batch, share)).backward()

    def broadcast_buffers(self) -> None:
        """Give every rank rank 0's running statistics, as DDP does: a checkpoint holds no other."""
        for buffer in self.loss.buffers():
            buffer.copy_(self.run.gather(buffer)[0])

    @torch.no_grad()
    def act(self, choice: Choice) -> Array:
        """``(steps, actions)``: the likeliest actions."""
        return np.asarray(self.actor(choice).numpy())

    @torch.no_grad()
    def penalty(self, choice: Choice) -> float:
        """The weighted sum of the config's losses."""
        return float(self.run.loss(self._batch(choice)))

    def _batch(self, choice: Choice) -> PolicyBatch:
        mean, std = torch.from_numpy(choice.mean), torch.from_numpy(choice.std)
        return PolicyBatch(policy=Normal(self.actor(choice), std), original=Normal(mean, std))
