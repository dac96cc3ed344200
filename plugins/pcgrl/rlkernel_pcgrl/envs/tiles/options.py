"""The options of the env ``pcgrl``: how a level is edited and observed, and for how long."""

import functools
import math
from typing import Literal, Self

import attrs
from attrs.validators import ge, gt, in_, le, optional

from rlkernel_pcgrl.envs.core.polishing import PolishedTask
from rlkernel_pcgrl.rules import notation


@attrs.frozen(kw_only=True)
class TileOptions(PolishedTask):
    """The options of editing a level a tile at a time."""

    representation: Literal["wide", "narrow", "turtle"] = attrs.field(
        default="wide", validator=in_(("wide", "narrow", "turtle"))
    )
    """wide writes anywhere; narrow writes where it is put; turtle walks and writes."""
    change_fraction: float = attrs.field(default=0.2, validator=[ge(0), le(1)])
    """An episode may change this share of the cells, and at least one."""
    max_steps: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """An episode is cut after this many steps; by default its changes times its cells."""
    until: Literal["win", "goals"] = attrs.field(default="win", validator=in_(("win", "goals")))
    """An episode ends early on gym-pcgrl's win test, or only once every goal is met."""
    polishing_edits: int = attrs.field(default=64, validator=ge(0))
    """With the reward taste, the steps that are spent on it where an episode would end early."""
    cursor: Literal["random", "scan"] = attrs.field(
        default="random", validator=in_(("random", "scan"))
    )
    """Where narrow goes next: anywhere, or along the rows."""
    wrap: bool = False
    """Whether turtle comes back in at the far edge."""
    observation: Literal["features", "action_features", "onehot", "raw"] = attrs.field(
        default="features", validator=in_(("features", "action_features", "onehot", "raw"))
    )
    """features suit wide, and action_features narrow and turtle; onehot and raw are gym-pcgrl's."""
    look_ahead: bool = False
    """Add to the features what each possible edit would do to the score."""
    goal_inputs: bool = False
    """Add to the features what an edit at each cell would do to the goals' counts and routes."""
    _clip_inputs: bool = False
    """Set from a stored policy, and not by a config."""

    @property
    def clip_inputs(self) -> bool:
        return self._clip_inputs

    @observation.validator
    def _check_observation(self, _field: object, observation: str) -> None:
        if self.sizes and observation in {"onehot", "raw"}:
            raise ValueError("sizes needs the observation `features` or `action_features`")
        if observation == "action_features" and self.representation == "wide":
            raise ValueError("action_features is for narrow and turtle; wide has look_ahead")

    def resized(self, width: int, height: int) -> Self:
        return attrs.evolve(super().resized(width, height), max_steps=None)

    def with_size(self, size: tuple[int, int]) -> Self:
        """Return this task at one of its ``sizes``, with the same ``max_cells``."""
        sizes = [*self.sizes, f"{self.shape[1]}x{self.shape[0]}"]
        return attrs.evolve(self, width=size[0], height=size[1], sizes=sizes)

    @functools.cached_property
    def max_cells(self) -> int:
        """The cells of the largest size. Wide observations and actions are padded to as many."""
        return max([self.cells, *(math.prod(notation.parse_size(size)) for size in self.sizes)])

    @functools.cached_property
    def max_changes(self) -> int:
        return max(1, math.floor(self.change_fraction * self.cells + 1e-9))

    @functools.cached_property
    def step_limit(self) -> int:
        return self.max_steps or self.max_changes * self.cells
