"""A trained policy at another size of level."""

import math

from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl.envs import observations
from rlkernel_pcgrl.envs.representations import representation
from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.play import Agent
from rlkernel_pcgrl.sb3.policies import CellPolicy, Softmax
from rlkernel_pcgrl.sb3.trainer import Sb3Trainer


def agent_for(trainer: Sb3Trainer, task: Task) -> Agent:
    """The trainer's agent for ``task``, which is its own but for the size."""
    trained = trainer.model.policy
    if task is trainer.task or (task.representation != "wide" and task.observation == "features"):
        return trainer.agent()
    normalizer = trainer.model.get_vec_normalize_env()
    if not isinstance(trained, CellPolicy) or (normalizer and normalizer.norm_obs):
        raise rlkernel.InputError(
            "this policy fits only the size that it was trained on; "
            "one trained by ppo or a2c on features fits any"
        )
    choices = math.prod(representation(task).factors)
    layout = trained.layout | {"cells": task.room}
    policy = CellPolicy(
        observations.space(task), spaces.Discrete(choices), lambda _: 0, layout=layout
    )
    policy.action_dist = Softmax(choices)
    policy.load_state_dict(trained.state_dict())
    return trainer.agent(policy)
