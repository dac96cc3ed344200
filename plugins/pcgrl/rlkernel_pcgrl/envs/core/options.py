"""The options that every env of levels has: its game, sizes and targets."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import attrs
import numpy as np
from attrs.validators import ge, gt, le, optional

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
class LevelOptions:
    """The options, and the rules and sizes that follow from them."""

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
