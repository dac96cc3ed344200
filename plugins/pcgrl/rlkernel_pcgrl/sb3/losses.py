"""Adding users' losses to PPO and A2C, which offer no hook for one."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy

import rlkernel
from rlkernel_pcgrl.batch import PolicyBatch


class _AddToLoss(torch.autograd.Function):
    """An identity function that adds the gradient of ``term`` to any loss made from its output."""

    @staticmethod
    def forward(ctx: Any, carrier: torch.Tensor, term: torch.Tensor) -> torch.Tensor:
        return carrier.clone()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return gradient, gradient.new_ones(())


@contextlib.contextmanager
def with_losses(policy: ActorCriticPolicy, run: rlkernel.Run) -> Iterator[None]:
    """Add the run's losses to each minibatch in the block, before gradients are clipped."""
    if not run.config.losses:
        yield
        return
    own = policy.evaluate_actions

    def evaluate_actions(observations: Any, actions: torch.Tensor) -> Any:
        values, log_probs, entropy = own(observations, actions)
        batch = PolicyBatch(
            observations=observations,
            actions=actions,
            values=values.flatten(),
            log_probs=log_probs,
            entropy=entropy,
        )
        return values, _AddToLoss.apply(log_probs, run.loss(batch)), entropy  # type: ignore[no-untyped-call]

    vars(policy)["evaluate_actions"] = evaluate_actions
    try:
        yield
    finally:
        del vars(policy)["evaluate_actions"]
