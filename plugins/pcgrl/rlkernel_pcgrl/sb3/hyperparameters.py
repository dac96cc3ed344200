"""The hyperparameters of PPO, A2C and SAC."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs.validators import deep_iterable, ge, gt, le, optional

import rlkernel


def _option(*validators: Any, adjustable: bool = True, default: object = None) -> Any:
    metadata = rlkernel.ADJUSTABLE if adjustable else {}
    return attrs.field(default=default, validator=optional(list(validators)), metadata=metadata)


@attrs.frozen(kw_only=True)
class Hyperparameters:
    """The options of the trainer ``sb3``. ``tuned.py`` has the values for those left null."""

    algorithm: Literal["ppo", "a2c", "sac"] = "ppo"
    """ppo, a2c or sac. An option left null takes a value tuned for it and the env."""
    n_envs: int | None = _option(gt(0), le(100_000), adjustable=False)
    """Envs stepped together."""
    n_steps: int | None = _option(gt(0), le(1_000_000), adjustable=False)
    """Steps of each env in one update."""
    batch_size: int | None = _option(gt(1))
    """Samples in one gradient step (PPO, SAC)."""
    n_epochs: int | None = _option(gt(0))
    """Passes over each rollout (PPO)."""
    learning_rate: float | None = _option(gt(0))
    """Of the optimiser, at the start."""
    ent_coef: float | None = _option(ge(0))
    """The weight of the entropy bonus (PPO, A2C; SAC tunes its own)."""
    target_entropy: float | None = _option()
    """The entropy that SAC's temperature aims at, in nats."""
    schedule: Literal["linear", "constant"] | None = _option()
    """How learning_rate, ent_coef and a discrete target_entropy fall to zero over the run."""
    gamma: float | None = _option(ge(0), le(1))
    """The discount."""
    idle_gamma: float | None = _option(ge(0), le(1))
    """The discount of a step in which narrow waits or turtle moves; by default gamma."""
    gae_lambda: float | None = _option(ge(0), le(1))
    """The trace decay of the advantage estimate (PPO, A2C)."""
    clip_range: float | None = _option(gt(0))
    """How far one update may move a probability ratio (PPO)."""
    vf_coef: float | None = _option(ge(0))
    """The weight of the value loss (PPO, A2C)."""
    max_grad_norm: float | None = _option(gt(0))
    """Gradients are clipped to this norm (PPO, A2C)."""
    buffer_size: int | None = _option(gt(0), le(100_000_000), adjustable=False)
    """Steps in the replay buffer (SAC); by default as many as fit in 128 MB."""
    learning_starts: int | None = _option(ge(0))
    """Random steps before learning begins (SAC)."""
    gradient_steps: int | None = _option(gt(0))
    """Gradient steps in one update (SAC)."""
    hidden: Sequence[int] | None = _option(
        deep_iterable([gt(0), le(16_384)]), attrs.validators.min_len(1), adjustable=False
    )
    """The widths of the policy's hidden layers. A warm start keeps those that it has."""
    normalize: Literal["none", "observations", "rewards", "both"] | None = None
    """Scale by running statistics: none, observations, rewards or both."""
    initial_weights: Path | None = None
    """A run directory or a model.zip to start from: weights and normaliser statistics only."""
    episodes: int | None = _option(gt(0), le(1_000_000))
    """Held-out episodes to evaluate on; validation plays a quarter as many others, or up to 8."""
    deterministic: bool = attrs.field(default=False, metadata=rlkernel.ADJUSTABLE)
    """Take the likeliest action in held-out episodes, where training samples."""
    threads: int | None = _option(gt(0), le(1024), default=1)
    """torch's CPU threads. Small networks run best on one."""
