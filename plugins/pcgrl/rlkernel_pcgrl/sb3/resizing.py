"""Running a trained policy at another level size."""

import math

from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl.envs.core.rollouts import PolicyFn
from rlkernel_pcgrl.envs.tiles import observations
from rlkernel_pcgrl.envs.tiles.options import LevelSpec, TaskSpec
from rlkernel_pcgrl.envs.tiles.representations import representation
from rlkernel_pcgrl.sb3.policies import CellPolicy, Softmax
from rlkernel_pcgrl.sb3.trainer import Sb3Trainer


def resized_policy(trainer: Sb3Trainer, task: LevelSpec) -> PolicyFn:
    """Return the trainer's policy for ``task``, which differs from its own only in size."""
    trained = trainer.model.policy
    if task is trainer.task or not isinstance(task, TaskSpec):
        return trainer.policy_fn()
    if task.representation != "wide" and task.observation == "features":
        return trainer.policy_fn()
    normalizer = trainer.model.get_vec_normalize_env()
    if not isinstance(trained, CellPolicy) or (normalizer and normalizer.norm_obs):
        raise rlkernel.InputError(
            "this policy fits only the size that it was trained on; "
            "one trained by ppo or a2c on features fits any"
        )
    choices = math.prod(representation(task).factors)
    layout = trained.layout | {"cells": task.max_cells}
    policy = CellPolicy(
        observations.space(task), spaces.Discrete(choices), lambda _: 0, layout=layout
    )
    policy.action_dist = Softmax(choices)
    policy.load_state_dict(trained.state_dict())
    return trainer.policy_fn(policy)
