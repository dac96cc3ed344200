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
from rlkernel_pcgrl.envs.core.task import CandidateSpec
from rlkernel_pcgrl.envs.tiles import features
from rlkernel_pcgrl.envs.tiles.episodes import Episodes
from rlkernel_pcgrl.envs.tiles.options import LevelSpec, TaskSpec
from rlkernel_pcgrl.sb3 import tuned
from rlkernel_pcgrl.sb3.algorithms import ALGORITHMS
from rlkernel_pcgrl.sb3.algorithms.base import Algorithm
from rlkernel_pcgrl.sb3.candidate_policy import CandidateNetwork, CandidatePolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters
from rlkernel_pcgrl.sb3.policies import CellNetwork, CellPolicy, SharedBody, Softmax


def build(
    options: Hyperparameters,
    env: VecEnv,
    task: LevelSpec | None,
    seed: int,
    device: str,
    also_normalized: Collection[str] = (),
) -> Algorithm:
    """Build an untrained model. ``options`` has been through ``tuned.fill``."""
    assert options.learning_rate is not None
    if isinstance(task, CandidateSpec) and options.algorithm == "sac":
        raise rlkernel.InputError("sac cannot choose among candidate edits; use ppo or a2c")
    specific = tuned.SPECIFIC_OPTIONS[options.algorithm]
    given = {name: getattr(options, name) for name in ("gamma", *specific)}
    arguments = {name: value for name, value in given.items() if value is not None}
    rate, decays = options.learning_rate, options.schedule == "linear"
    arguments["learning_rate"] = LinearSchedule(rate, 0.0, 1.0) if decays else rate
    algorithm: Any = ALGORITHMS[options.algorithm]
    arguments |= algorithm.arguments(options, env, levels=task is not None)
    inputs = normalized_inputs(options, env.observation_space, task, also_normalized)
    if options.normalize not in {None, "none"}:
        env = VecNormalize(
            env,
            norm_obs=bool(inputs),
            norm_reward=options.normalize != "observations",
            gamma=0.99 if options.gamma is None else options.gamma,
            norm_obs_keys=inputs if isinstance(env.observation_space, spaces.Dict) else None,
        )
    policy, policy_options = _policy(options, env.observation_space, task)
    try:
        model: Algorithm = algorithm(
            policy, env, seed=seed, device=device, policy_kwargs=policy_options, **arguments
        )
    except (AssertionError, NotImplementedError) as error:  # How it refuses a space or a size.
        raise rlkernel.InputError(f"{options.algorithm} cannot train this env: {error}") from error
    if isinstance(task, CandidateSpec):
        _calibrate_on_candidates(model.policy, task)
    elif isinstance(task, TaskSpec) and isinstance(model.policy, ActorCriticPolicy):
        _adapt(model.policy, task, calibrate=not inputs)
    return model


def _adapt(policy: ActorCriticPolicy, task: TaskSpec, *, calibrate: bool) -> None:
    """Give a level policy the faster action sampler, and calibrate its input standardisation."""
    policy.action_dist = Softmax(spaces.flatdim(policy.action_space))
    networks = [each for each in policy.modules() if isinstance(each, CellNetwork | SharedBody)]
    if networks and calibrate:
        sample = Episodes.start(task, max(8, 20_000 // task.cells), np.random.default_rng(0))
        networks[0].calibrate(torch.as_tensor(features.observe(sample), device=policy.device))


def _calibrate_on_candidates(policy: torch.nn.Module, task: CandidateSpec) -> None:
    sketch = task.sketches("train")[0]
    sketches = [sketch] * int(np.clip(20_000 // sketch.size, 2, 32))
    ((_, sample),) = task.start_groups(sketches, np.random.default_rng(0))
    (network,) = (each for each in policy.modules() if isinstance(each, CandidateNetwork))
    network.calibrate(torch.as_tensor(sample.observe(), device=network.level.weight.device))


def normalized_inputs(
    options: Hyperparameters,
    space: spaces.Space[Any],
    task: LevelSpec | None,
    also: Collection[str] = (),
) -> list[str]:
    """Return the observation's keys that ``VecNormalize`` scales; a plain array's is ``""``.

    What a policy reads as exact values is left out: categories, the bytes of an image, and the
    inputs of ``CellPolicy``, which hold its action mask and which it standardises itself.
    ``also`` are those that a stored policy normalises, which are scaled whatever they are.
    """
    if options.normalize not in {"observations", "both"}:
        return []
    is_masked = isinstance(task, CandidateSpec) or (
        isinstance(task, TaskSpec)
        and task.representation == "wide"
        and _has_custom_policy(options, task)
    )
    return [
        key
        for key, part in subspaces(space).items()
        if isinstance(part, spaces.Box)
        if key in also or not (is_masked or is_image_space(part))
    ]


def subspaces(space: spaces.Space[Any]) -> dict[str, spaces.Space[Any]]:
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {"": space}


def _has_custom_policy(options: Hyperparameters, task: TaskSpec) -> bool:
    """Whether the policy comes from ``policies.py``, and not from Stable-Baselines3."""
    return task.observation == "features" and options.algorithm != "sac"


def _policy(
    options: Hyperparameters, space: spaces.Space[Any], task: LevelSpec | None
) -> tuple[Any, dict[str, Any]]:
    adam = {"optimizer_class": torch.optim.Adam, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    if isinstance(task, CandidateSpec):
        return CandidatePolicy, adam | {
            "layout": task.layout._asdict() | {"hidden": options.hidden}
        }
    if not isinstance(task, TaskSpec) or not _has_custom_policy(options, task):
        name = "Cnn" if is_image_space(space) else "Mlp"
        name = "MultiInput" if isinstance(space, spaces.Dict) else name
        return f"{name}Policy", {"net_arch": list(options.hidden)} if options.hidden else {}
    if task.representation != "wide":
        body = {"hidden": options.hidden or [128, 64]}
        return "MlpPolicy", adam | {
            "features_extractor_class": SharedBody,
            "features_extractor_kwargs": body,
            "net_arch": [],
        }
    layout = features.layout(task) | {"hidden": options.hidden or [32, 32]}
    return CellPolicy, adam | {"layout": layout}
