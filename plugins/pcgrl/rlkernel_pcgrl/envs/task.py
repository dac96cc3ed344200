"""The env component ``pcgrl``: which game is edited, how, and for how long."""

import functools
import math
from typing import Annotated, Any, ClassVar, Literal

import attrs
from attrs.validators import ge, gt, in_, le, optional

import rlkernel
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.games.game import Game

_SIDE = optional([ge(3), le(64)])


def as_game(game: "str | Game | rlkernel.Component[Game]") -> rlkernel.Component[Game]:
    """Python callers may give a game's name or an instance."""
    if isinstance(game, str):
        game = rlkernel.resolve("games", game)
    elif isinstance(game, Game):
        name = type(game).__name__
        game = rlkernel.Component("games", f"{type(game).__module__}:{name}", name, game)
    if not isinstance(game.instance, Game):
        raise rlkernel.InputError(f"{game.use} is no game: it must subclass rlkernel_pcgrl.Game")
    return game


@attrs.frozen(kw_only=True)
class Task:
    """Edit random maps, a tile at a time, into levels of a game."""

    reward_batch: ClassVar = LevelBatch

    game: Annotated[rlkernel.Component[Game], rlkernel.Kind("games")] = attrs.field(
        default="zelda", converter=as_game
    )
    representation: Literal["wide", "narrow", "turtle"] = attrs.field(
        default="wide", validator=in_(("wide", "narrow", "turtle"))
    )
    """wide writes anywhere; narrow writes where it is put; turtle walks and writes."""
    width: int | None = attrs.field(default=None, validator=_SIDE)
    """3 to 64; by default the game's own."""
    height: int | None = attrs.field(default=None, validator=_SIDE)
    """3 to 64; by default the game's own."""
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

    @functools.cached_property
    def rules(self) -> Game:
        return self.game.instance

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.height or self.rules.size[1], self.width or self.rules.size[0]

    @functools.cached_property
    def cells(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def max_changes(self) -> int:
        return max(1, math.floor(self.change_fraction * self.cells + 1e-9))

    @functools.cached_property
    def step_limit(self) -> int:
        return self.max_steps or self.max_changes * self.cells

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run, count: int) -> Any:
        from rlkernel_pcgrl.envs.gym import LevelVectorEnv

        if run.training and not run.config.rewards:
            raise rlkernel.InputError("rewards: there is none; add rewards.level_quality.weight=1")
        return LevelVectorEnv(count, task=self, reward=run.reward)
