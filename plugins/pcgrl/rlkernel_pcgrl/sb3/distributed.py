"""Averaging gradients over ranks inside Stable-Baselines3's own training step."""

import contextlib
import math
from collections.abc import Iterator

import torch
from stable_baselines3 import SAC

import rlkernel
import rlkernel.torch
from rlkernel_pcgrl.sb3.models import Model


@contextlib.contextmanager
def averaging_gradients(model: Model, run: rlkernel.Run) -> Iterator[None]:
    """All-reduce the gradients before each optimiser step in the block, and clip their mean."""
    if run.ranks == 1:
        yield
        return
    max_norm = None

    def all_reduce(optimizer: torch.optim.Optimizer, *_: object) -> None:
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        rlkernel.torch.pool_gradients(run, weights, share=1 / run.ranks)
        if max_norm is not None:
            torch.nn.utils.clip_grad_norm_(weights, max_norm)

    with contextlib.ExitStack() as undo:
        if isinstance(model, SAC):
            optimizers = [model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer]
        else:
            optimizers = [model.policy.optimizer]
            max_norm, model.max_grad_norm = model.max_grad_norm, math.inf
            undo.callback(setattr, model, "max_grad_norm", max_norm)
        for optimizer in filter(None, optimizers):
            undo.enter_context(optimizer.register_step_pre_hook(all_reduce))
        yield
