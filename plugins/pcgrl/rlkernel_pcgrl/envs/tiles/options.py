"""The options of the envs of levels: which game is edited, how, and for how long."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import attrs
import numpy as np
from attrs.validators import ge, gt, in_, le, optional

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.loading.games import as_component, find_game
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Game

_SIDE = optional([ge(notation.SIDES[0]), le(notation.SIDES[-1])])


@attrs.frozen
class Target:
    """A goal-conditioned statistic's range. Each episode draws its target from it."""

    low: int = attrs.field(validator=ge(0))
    high: int = attrs.field(validator=le(10**9))
    step: int = attrs.field(default=1, validator=gt(0))
    """Draw only every so many, which leaves the others for a held-out test."""
    tolerance: int = attrs.field(default=0, validator=[ge(0), le(10**6)])
    """An episode has hit its target once it is this near."""

    def __attrs_post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError("low must be at most high")

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        choices = (self.high - self.low) // self.step + 1
        return self.low + self.step * rng.integers(choices, size=count)


@attrs.frozen(kw_only=True)
class LevelSpec:
    """The options that every env of levels has, and the rules and sizes that follow from them."""

    game: Annotated[rlkernel.Component[Any], rlkernel.Kind("games", file_loader="file")] | Path = (
        attrs.field(factory=lambda: as_component("zelda"), converter=as_component)
    )
    """An installed game, or a .yaml or .py file that holds your own."""
    width: int | None = attrs.field(default=None, validator=_SIDE)
    """3 to 256, with at most 16,384 cells in all; by default the game's own."""
    height: int | None = attrs.field(default=None, validator=_SIDE)
    """3 to 256, with at most 16,384 cells in all; by default the game's own."""
    sizes: Sequence[str] = attrs.field(default=())
    """Train on all of these at once, as in [9x7, 12x9]. Validation keeps width and height."""
    targets: dict[str, Target] = attrs.Factory(dict)
    """Statistics to steer, as in {path-length: {low: 16, high: 40, tolerance: 1}}."""

    @sizes.validator
    def _check_sizes(self, _field: object, sizes: Sequence[str]) -> None:
        for size in sizes:
            notation.parse_size(size)

    @property
    def imports(self) -> Sequence[str]:
        """The code that needs ``--trust``. It is read first, so it must not touch ``rules``."""
        return getattr(as_component(self.game).instance, "imports", ())

    @functools.cached_property
    def rules(self) -> Game:
        return find_game(self.game)

    @functools.cached_property
    def steered(self) -> dict[str, Target]:
        """The ``targets``, keyed by the game's own spelling of each statistic."""
        steered = {self.rules.goal(name).statistic: each for name, each in self.targets.items()}
        if len(steered) < len(self.targets):
            raise rlkernel.InputError(
                f"env.targets: {', '.join(self.targets)} name one statistic twice"
            )
        return steered

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        """The level's height and width."""
        size = self.width or self.rules.size[0], self.height or self.rules.size[1]
        return notation.validate_size(*size)[::-1]

    @functools.cached_property
    def cells(self) -> int:
        return math.prod(self.shape)

    def resized(self, width: int, height: int) -> Self:
        """Return this task at another size, and at that alone."""
        return attrs.evolve(self, width=width, height=height, sizes=())


@attrs.frozen(kw_only=True)
class TaskSpec(LevelSpec):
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
    cursor: Literal["random", "scan"] = attrs.field(
        default="random", validator=in_(("random", "scan"))
    )
    """Where narrow goes next: anywhere, or along the rows."""
    wrap: bool = False
    """Whether turtle comes back in at the far edge."""
    observation: Literal["features", "onehot", "raw"] = attrs.field(
        default="features", validator=in_(("features", "onehot", "raw"))
    )
    """features learn fastest; onehot and raw are gym-pcgrl's training and raw observations."""
    look_ahead: bool = False
    """Add to the features what each possible edit would do to the score."""
    goal_inputs: bool = False
    """Add to the features what an edit at each cell would do to the goals' counts and routes."""
    _clip_inputs: bool = False
    """Set from a stored policy, and not by a config."""

    @property
    def clip_inputs(self) -> bool:
        """Whether the features clip large distances and statistics; see ``scaling.py``."""
        return self._clip_inputs

    @observation.validator
    def _check_observation(self, _field: object, observation: str) -> None:
        if self.sizes and observation != "features":
            raise ValueError("sizes needs the observation `features`")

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
