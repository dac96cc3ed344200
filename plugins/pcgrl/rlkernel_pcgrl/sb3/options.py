"""The trainer component ``sb3``. It imports no torch, so that a config is checked quickly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import deep_iterable, ge, gt, le, optional

import rlkernel
from rlkernel_pcgrl.batch import PolicyBatch


def _option(*validators: Any, adjustable: bool = True, default: object = None) -> Any:
    metadata = rlkernel.ADJUSTABLE if adjustable else {}
    return attrs.field(default=default, validator=optional(list(validators)), metadata=metadata)


@attrs.frozen(kw_only=True)
class Sb3:
    """PPO, A2C or SAC from Stable-Baselines3.

    An option left null takes our tuned value for the env, or else Stable-Baselines3's default.
    """

    distributed: ClassVar = True

    algorithm: Literal["ppo", "a2c", "sac"] = "ppo"
    """ppo, a2c or sac. An option left null takes a value tuned for it and the env."""
    n_envs: int | None = _option(gt(0), adjustable=False)
    """Envs stepped together."""
    n_steps: int | None = _option(gt(0), adjustable=False)
    """Steps of each env in one update."""
    batch_size: int | None = _option(gt(1))
    """Samples in one gradient step (PPO, SAC)."""
    n_epochs: int | None = _option(gt(0))
    """Passes over each rollout (PPO)."""
    learning_rate: float | None = _option(gt(0))
    """Of the optimiser, at the start."""
    ent_coef: float | None = _option(ge(0))
    """The weight of the entropy bonus (PPO, A2C; SAC tunes its own)."""
    schedule: Literal["linear", "constant"] | None = _option()
    """How learning_rate and ent_coef fall to zero over the run."""
    gamma: float | None = _option(ge(0), le(1))
    """The discount."""
    gae_lambda: float | None = _option(ge(0), le(1))
    """The trace decay of the advantage estimate (PPO, A2C)."""
    clip_range: float | None = _option(gt(0))
    """How far one update may move a probability ratio (PPO)."""
    vf_coef: float | None = _option(ge(0))
    """The weight of the value loss (PPO, A2C)."""
    max_grad_norm: float | None = _option(gt(0))
    """Gradients are clipped to this norm (PPO, A2C)."""
    buffer_size: int | None = _option(gt(0), adjustable=False)
    """Steps in the replay buffer (SAC); by default as many as fit in 128 MB."""
    learning_starts: int | None = _option(ge(0))
    """Random steps before learning begins (SAC)."""
    gradient_steps: int | None = _option(gt(0))
    """Gradient steps in one update (SAC)."""
    hidden: Sequence[int] | None = _option(
        deep_iterable(gt(0)), attrs.validators.min_len(1), adjustable=False
    )
    """The widths of the policy's hidden layers."""
    normalize: Literal["none", "observations", "rewards", "both"] | None = None
    """Scale by running statistics: none, observations, rewards or both."""
    initial_weights: Path | None = None
    """A run directory or a model.zip to start from. Only its weights are read."""
    episodes: int | None = _option(gt(0))
    """Held-out episodes to evaluate on; validation plays a quarter as many others."""
    deterministic: bool = attrs.field(default=False, metadata=rlkernel.ADJUSTABLE)
    """Take the likeliest action in held-out episodes, where training samples."""
    threads: int | None = _option(gt(0), default=1)
    """torch's CPU threads. Small networks run best on one."""

    _trainers: list[Any] = attrs.field(init=False, factory=list, repr=False, eq=False)

    @property
    def loss_batch(self) -> type[PolicyBatch] | None:
        """SAC has three losses and three optimisers, and so no one place for a user's term."""
        return None if self.algorithm == "sac" else PolicyBatch

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_pcgrl.sb3.trainer import Sb3Trainer

        self._trainers.append(trainer := Sb3Trainer(self, run))
        return trainer

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        while self._trainers:
            self._trainers.pop().adapter.close()
