"""Building a Stable-Baselines3 model from the trainer's options."""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import rlkernel
from rlkernel_pcgrl.envs.core.task import Layout, LevelTask
from rlkernel_pcgrl.sb3 import algorithms, tuned
from rlkernel_pcgrl.sb3.algorithms.base import Algorithm
from rlkernel_pcgrl.sb3.candidate_policy import CandidateNetwork, CandidatePolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters
from rlkernel_pcgrl.sb3.policies import CellNetwork, CellPolicy, SharedBody, Softmax


def build(
    options: Hyperparameters,
    env: VecEnv,
    task: LevelTask | None,
    seed: int,
    device: str,
    also_normalized: Collection[str] = (),
) -> Algorithm:
    """Build an untrained model. ``options`` has been through ``tuned.fill``."""
    assert options.learning_rate is not None
    parts = subspaces(env.observation_space).values()
    if task and not all(isinstance(p, spaces.Box) and not is_image_space(p) for p in parts):
        raise rlkernel.InputError(  # The networks in ``policies/`` read no other.
            "an env of levels must observe a Box that is not an image, or a Dict of such"
        )
    specific = tuned.SPECIFIC_OPTIONS[options.algorithm]
    given = {name: getattr(options, name) for name in ("gamma", *specific)}
    arguments = {name: value for name, value in given.items() if value is not None}
    rate, decays = options.learning_rate, options.schedule == "linear"
    arguments["learning_rate"] = LinearSchedule(rate, 0.0, 1.0) if decays else rate
    algorithm: Any = algorithms.for_actions(options.algorithm, env.action_space)
    arguments |= algorithm.arguments(options, env, levels=task is not None)
    is_discrete = isinstance(env.action_space, spaces.Discrete)
    layout = task.layout if task and is_discrete else Layout("plain")
    inputs = normalized_inputs(options, env.observation_space, layout, also_normalized)
    if options.normalize not in {None, "none"}:
        env = VecNormalize(
            env,
            norm_obs=bool(inputs),
            norm_reward=options.normalize != "observations",
            gamma=0.99 if options.gamma is None else options.gamma,
            norm_obs_keys=inputs if isinstance(env.observation_space, spaces.Dict) else None,
        )
    policy, policy_options = _policy(options, env.observation_space, layout)
    try:
        model: Algorithm = algorithm(
            policy, env, seed=seed, device=device, policy_kwargs=policy_options, **arguments
        )
    except (AssertionError, NotImplementedError) as error:  # How it refuses a space or a size.
        raise rlkernel.InputError(f"{options.algorithm} cannot train this env: {error}") from error
    if task and isinstance(model.policy, ActorCriticPolicy):
        _adapt(model.policy, task, calibrate=not inputs)
    if options.idle_gamma is not None:
        if not (task and task.idle_actions and is_discrete):
            raise rlkernel.InputError("trainer.idle_gamma: this env has no action that only waits")
        is_idle = np.arange(spaces.flatdim(env.action_space)) < task.idle_actions
        model.discounts = np.where(is_idle, options.idle_gamma, model.gamma)
    return model


def _adapt(policy: ActorCriticPolicy, task: LevelTask, *, calibrate: bool) -> None:
    """Give a level policy the faster action sampler, and calibrate its input standardisation."""
    policy.action_dist = Softmax(spaces.flatdim(policy.action_space))
    ours = CandidateNetwork | CellNetwork | SharedBody
    if calibrate and (networks := [each for each in policy.modules() if isinstance(each, ours)]):
        sample = torch.as_tensor(task.sample_observations(), device=policy.device)
        for network in networks:
            network.calibrate(sample)


def normalized_inputs(
    options: Hyperparameters,
    space: spaces.Space[Any],
    layout: Layout,
    also: Collection[str] = (),
) -> list[str]:
    """Return the observation's keys that ``VecNormalize`` scales; a plain array's is ``""``.

    What a policy reads as exact values is left out: categories, the bytes of an image, and the
    inputs of ``CellPolicy``, which hold its action mask and which it standardises itself.
    ``also`` are those that a stored policy normalises, which are scaled whatever they are.
    """
    if options.normalize not in {"observations", "both"}:
        return []
    is_masked = layout.network in {"cells", "candidates"}
    return [
        key
        for key, part in subspaces(space).items()
        if isinstance(part, spaces.Box)
        if key in also or not (is_masked or is_image_space(part))
    ]


def subspaces(space: spaces.Space[Any]) -> dict[str, spaces.Space[Any]]:
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {"": space}


def _policy(
    options: Hyperparameters, space: spaces.Space[Any], layout: Layout
) -> tuple[Any, dict[str, Any]]:
    adam = {"optimizer_class": torch.optim.Adam, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    if layout.network == "plain":
        name = "Cnn" if is_image_space(space) else "Mlp"
        name = "MultiInput" if isinstance(space, spaces.Dict) else name
        return f"{name}Policy", {"net_arch": list(options.hidden)} if options.hidden else {}
    if layout.network == "features":
        body = {"hidden": options.hidden or [128, 64]}
        return "MlpPolicy", adam | {
            "features_extractor_class": SharedBody,
            "features_extractor_kwargs": body,
            "net_arch": [],
        }
    policy = {"cells": CellPolicy, "candidates": CandidatePolicy}[layout.network]
    return policy, adam | {"layout": {**layout.sizes, "hidden": options.hidden or [32, 32]}}
