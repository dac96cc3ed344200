"""Soft actor-critic for discrete actions (Christodoulou, 2019; arXiv 1910.07207).

The actor is PPO's policy. Each critic is another of the same kind, read as a dueling network: an
action's value is the state's value plus that action's logit.

It departs from the paper in three ways, since one edit in hundreds is good and many are close:

- The actor descends the forward KL to the Boltzmann policy (arXiv 2107.08285). The paper's reverse
  KL has the same minimum, but no gradient for a good action that has become unlikely.
- The target has Munchausen's bonus (arXiv 2007.14430). It widens the gaps between actions, and
  cancels most of the entropy's pay for never ending an episode.
- The twin critics are averaged (arXiv 2209.10081). Their minimum undervalues rare actions.
"""

import copy
import math
from typing import Any, ClassVar

import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv, ReplayBufferSamples, Schedule
from stable_baselines3.common.utils import polyak_update
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from rlkernel_pcgrl.policies.networks import MASKED
from rlkernel_pcgrl.sb3.algorithms.off_policy import OffPolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters
from rlkernel_pcgrl.sb3.policies import logits_and_values

_FIRST_TEMPERATURE, _TEMPERATURE_RATE = 0.05, 0.02
_MUNCHAUSEN_SCALE, _MUNCHAUSEN_FLOOR = 0.9, -1.0


class DiscreteSAC(OffPolicy):
    """SAC with exact expectations over the actions. ``options`` are ``OffPolicyAlgorithm``'s."""

    policy_aliases: ClassVar = stable_baselines3.PPO.policy_aliases
    policy: ActorCriticPolicy

    def __init__(
        self,
        policy: str | type[ActorCriticPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 3e-4,
        target_entropy: float | None = None,
        _init_setup_model: bool = True,
        **options: Any,
    ) -> None:
        options |= {"supported_action_spaces": (spaces.Discrete,), "sde_support": False}
        super().__init__(policy, env, learning_rate, support_multi_env=True, **options)
        self.target_entropy = target_entropy
        if _init_setup_model:
            self._setup_model()

    @classmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        # A run on levels has a few thousand gradient steps, so its targets must follow quickly.
        return super().arguments(options, env, levels=levels) | ({"tau": 0.3} if levels else {})

    def _setup_model(self) -> None:
        super()._setup_model()
        arguments = self.observation_space, self.action_space, self.lr_schedule
        twins = (self.policy_class(*arguments, **self.policy_kwargs) for _ in range(2))
        self.critics = nn.ModuleList(twins).to(self.device)
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        # As in SB3's SAC, they are saved with the policy. Its optimiser has only the actor.
        self.policy.add_module("critics", self.critics)
        self.policy.add_module("targets", self.targets)
        self.critic_optimizer = self.policy.optimizer_class(
            self.critics.parameters(), **self.policy.optimizer_kwargs
        )
        self.log_ent_coef = torch.tensor([_FIRST_TEMPERATURE], device=self.device).log()
        self.log_ent_coef.requires_grad_()
        self.ent_coef_optimizer = torch.optim.Adam([self.log_ent_coef], _TEMPERATURE_RATE)

    @property
    def scheduled_optimizers(self) -> list[torch.optim.Optimizer]:
        return [self.policy.optimizer, self.critic_optimizer]

    def gradient_step(self, samples: ReplayBufferSamples) -> dict[str, float]:
        temperature, actions = self.log_ent_coef.detach().exp(), samples.actions.long()
        logits, _ = logits_and_values(self.policy, samples.observations)
        with torch.no_grad():
            bonus = temperature * logits.log_softmax(1).gather(1, actions)
            target = samples.rewards + _MUNCHAUSEN_SCALE * bonus.clamp(min=_MUNCHAUSEN_FLOOR)
            following = self._soft_value(samples.next_observations, temperature)
            discounts = self.discounts
            gamma = self.gamma if discounts is None else logits.new_tensor(discounts)[actions]
            target += (1 - samples.dones) * gamma * following
        q = _q_values(self.critics, samples.observations)
        critic_loss = mse_loss(q.take_along_dim(actions[None], 2), target.expand(2, -1, -1))
        self.descend(self.critic_optimizer, critic_loss)

        scores = q.detach().mean(0) / temperature
        boltzmann = scores.masked_fill(_is_masked(logits), torch.finfo(q.dtype).min).softmax(1)
        actor_loss = cross_entropy(logits, boltzmann)
        self.descend(self.policy.optimizer, actor_loss)

        # Not the actor's entropy: while the actor lags, that drives the temperature to zero.
        entropy = torch.special.entr(boltzmann).sum(1).mean()
        temperature_loss = self.log_ent_coef[0] * (entropy - self._wanted_entropy())
        self.descend(self.ent_coef_optimizer, temperature_loss)
        polyak_update(self.critics.parameters(), self.targets.parameters(), self.tau)
        return {
            "ent_coef": temperature.item(),
            "ent_coef_loss": temperature_loss.item(),
            "critic_loss": critic_loss.item(),
            "actor_loss": actor_loss.item(),
            "entropy": entropy.item(),
        }

    def _soft_value(self, observations: Any, temperature: Tensor) -> Tensor:
        """Return the ``(B, 1)`` soft state values: the paper's equation 10."""
        log_probs = logits_and_values(self.policy, observations)[0].log_softmax(1)
        q = _q_values(self.targets, observations).mean(0)
        return (log_probs.exp() * (q - temperature * log_probs)).sum(1, keepdim=True)

    def _wanted_entropy(self) -> float:
        """Return ``target_entropy``, by default half of the most. It falls with the schedule."""
        most, given = math.log(spaces.flatdim(self.action_space)), self.target_entropy
        share = self.lr_schedule(self._current_progress_remaining) / self.lr_schedule(1)
        return share * (most / 2 if given is None else given)

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        optimizers = ["policy.optimizer", "critic_optimizer", "ent_coef_optimizer"]
        return ["policy", *optimizers], ["log_ent_coef"]

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "critics", "targets"]


def _q_values(critics: nn.ModuleList, observations: Any) -> Tensor:
    """Return the twin critics' ``(2, B, actions)`` values. A masked action has the state's."""
    heads = (logits_and_values(critic, observations) for critic in critics)
    return torch.stack([value + each.masked_fill(_is_masked(each), 0) for each, value in heads])


def _is_masked(logits: Tensor) -> Tensor:
    return logits < -MASKED / 2
