"""The keys of a config that belong to the kernel."""

import re
from typing import Annotated, Any

import attrs
from attrs.validators import ge, gt, lt, optional

from rlkernel.contract.component import Component
from rlkernel.contract.options import Kind
from rlkernel.contract.trust import Trust


@attrs.frozen
class Stop:
    updates: int | None = attrs.field(default=None, validator=optional(ge(0)))
    """Updates of the model."""
    steps: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """Env steps or tokens."""
    minutes: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """Minutes of training, summed over resumes."""


@attrs.frozen
class Validate:
    every_updates: int = attrs.field(default=50, validator=gt(0))
    """Updates between validations, beside the first and last. Each new best is checkpointed."""
    in_short_runs: int = attrs.field(default=4, validator=ge(0))
    """How many times to validate in a run that is shorter than twice every_updates."""


@attrs.frozen
class Checkpoint:
    every_minutes: float = attrs.field(default=1.0, validator=gt(0))
    """The most training time that a crash can cost."""
    every_updates: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """Also after every so many updates."""
    every_steps: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """Also after every so many env steps or tokens."""
    keep: int = attrs.field(default=5, validator=gt(0))
    """How many of the newest to keep, beside the best."""


def _a_device(_config: object, _field: object, device: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device.lower()):
        raise ValueError(f"expected auto, cpu, mps, cuda or cuda:N, got {device!r}")


@attrs.frozen(kw_only=True)
class Config:
    name: str = "run"
    """Free text. The default folder is runs/NAME-TIME."""
    seed: int = attrs.field(default=0, validator=[ge(0), lt(2**32)])
    """The same seed gives the same run on one CPU machine."""
    device: str = attrs.field(default="auto", validator=_a_device)
    """auto (cuda, then mps, then cpu), or one of those."""
    stop: Stop = Stop()
    """The first limit reached ends the run."""
    validate: Validate = Validate()
    checkpoint: Checkpoint = Checkpoint()
    evaluate: bool = True
    """End by evaluating on the test set. If false, `rlkernel evaluate` can do so later."""
    env: Annotated[Component[Any], Kind("envs")] | None = None
    """`use: NAME` and its options, for a trainer that needs one."""
    trainer: Annotated[Component[Any], Kind("trainers")]
    """`use: NAME` and its options."""
    rewards: dict[str, Annotated[Component[Any], Kind("rewards", weighted=True)]] = attrs.Factory(
        dict
    )
    """Each key is a reward's name, or any label with `use: NAME`."""
    losses: dict[str, Annotated[Component[Any], Kind("losses", weighted=True)]] = attrs.Factory(
        dict
    )
    """Each key is a loss's name, or any label with `use: NAME`."""
    observers: dict[str, Annotated[Component[Any], Kind("observers")]] = attrs.Factory(dict)
    """Each key is an observer's name, or any label with `use: NAME`."""


def trust_of(config: Config) -> Trust:
    """Return the trust under which a config was read. All its components share it."""
    return config.trainer._trust
