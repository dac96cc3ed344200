"""Generated games: a style, a size, a way of moving, and goals that suit them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rlkernel_pcgrl.envs.core.options import Target
from rlkernel_pcgrl.envs.meta import styles
from rlkernel_pcgrl.envs.styled.task import StyledTask
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.movement import Movement
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps, Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.statistics import Count, Function, Nearest, Regions, Route
from rlkernel_pcgrl.rules.tiles import Tile

_Style: TypeAlias = Callable[[np.random.Generator], styles.Drawer]

_STYLES: tuple[_Style, ...] = (
    styles.rooms,
    styles.hills,
    styles.tunnels,
    styles.halls,
    styles.rooms,
    styles.storeys,
    styles.tunnels,
    styles.field,
    styles.halls,
    styles.hills,
)
"""Games take these in turn."""
_EXAMPLES = 8
_ENDS = ("player", "exit")


class _Draft:
    """A game while it is drawn up."""

    def __init__(self, rng: np.random.Generator, style: _Style) -> None:
        self.rng, self.style = rng, style
        gravity = style in {styles.hills, styles.storeys}
        self.tiles = [
            Tile("open", "."),
            Tile("wall", "#", passable=False),
            Tile("hazard", "~", passable=gravity, deadly=gravity),
            Tile("ladder", "H", climbable=True),
        ]
        self.goals: list[Goal] = []
        self.targets: dict[str, Target] = {}
        self.movement = Movement()
        self.size = self.between(22, 44), self.between(14, 28)
        self.item("player"), self.item("exit")
        (self.side_view if gravity else self.top_down)()
        draw = style(rng)
        self.examples = [draw(*self.size[::-1]) for _ in range(_EXAMPLES)]
        if self.chance(0.2):
            self.function()

    def between(self, low: float, high: float) -> int:
        return round(self.rng.uniform(low, high))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def item(self, name: str, count: int = 0, opened_by: str | None = None) -> str:
        self.tiles.append(Tile(name, chr(ord("a") + len(self.tiles)), opened_by=opened_by))
        if count:
            self.goals.append(Goal(f"{name}s", count, count + self.between(0, 2), of=Count(name)))
        return name

    def at_least(self, name: str, of: Route, low: int, tolerance: int) -> None:
        """Add a goal with a lower bound, or in half of the games a target that episodes draw."""
        self.goals.append(Goal(name, low, None, of=of))
        if self.chance(0.5):
            self.targets[name] = Target(round(0.7 * low), round(1.2 * low), tolerance=tolerance)

    def monsters(self) -> None:
        if self.chance(0.7):
            monster = self.item("monster", self.between(2, 9))
            safe = Nearest("player", monster)
            self.goals.append(Goal("safe", self.between(4, 10), None, of=safe))

    def function(self) -> None:
        """Add a goal in code, as a user may. The policy is not told what it measures."""
        if self.chance(0.5):
            symbol, share = ".", np.mean([(each == styles.OPEN).mean() for each in self.examples])
            low = round(0.55 * share * self.size[0] * self.size[1])
            high, weight = low + 30, 0.3
        else:
            self.item("lamp", 5)
            symbol, low, high, weight = self.tiles[-1].symbol, 4, 4, 3

        def on_the_left(rows: list[str]) -> int:
            return sum(row[: len(row) // 2].count(symbol) for row in rows)

        self.goals.append(Goal("left", low, high, weight, of=Function(on_the_left)))

    def top_down(self) -> None:
        goals, span = self.goals, sum(self.size)
        locks = 0 if self.style is styles.field else int(self.rng.choice([0, 1, 1, 2, 2, 2, 3]))
        keys = [self.item(f"key{number}") for number in range(locks)]
        doors = [self.item(f"door{number}", opened_by=key) for number, key in enumerate(keys)]
        if doors:
            goals.append(Goal("locks", locks, locks, of=Gates(doors, between=_ENDS)))
        if locks > 1 and self.chance(0.4):
            goals.append(Goal("order", 1, 1, of=Gates(doors[0], between=("player", keys[1]))))
        if self.chance(0.6):
            goals.append(Goal("regions", 1, 1, of=Regions()))
        self.monsters()
        if self.chance(0.7):
            treasure, low = self.item("treasure", self.between(1, 4)), self.between(4, 12)
            high = low + 8 if self.chance(0.3) else None
            goals.append(Goal("hidden", low, high, of=Detour(treasure, between=_ENDS)))
        if doors and self.chance(0.2):
            vault = Gates(doors[0], between=("player", self.item("prize")))
            goals.append(Goal("vault", 1, 1, of=vault))
        for name in ("shop", "guard"):
            if self.chance(0.35):
                near = Nearest(str(self.rng.choice([*_ENDS, *keys])), self.item(name, 1))
                low = self.between(2, 14)
                goals.append(Goal(f"to-{name}", low, low + self.between(2, 8), of=near))
        if self.style is styles.field and self.chance(0.7):
            low = self.between(6, 14)
            goals.append(Goal("water", low, low + 3, of=Count("hazard"), percent=True, weight=0.5))
        stops = ["player", *([self.item("lever")] if self.chance(0.3) else []), "exit"]
        length = span * (0.6 + 0.2 * (locks + len(stops) - 2)) * self.rng.uniform(0.85, 1.25)
        self.at_least("length", Route(stops), round(length), self.between(0, 2))

    def side_view(self) -> None:
        goals, is_long = self.goals, self.style is styles.hills
        height = self.between(2, 4) * (is_long or self.chance(0.5))
        length = height and height + self.between(1, 2)
        self.movement = Movement(gravity=True, jump_height=height, jump_length=length, pit=is_long)
        if is_long:
            self.size = self.between(48, 100), self.between(12, 15)
        self.monsters()
        coin = self.item("coin", self.between(4, 12))
        if self.chance(0.7):
            goals.append(Goal("lost", 0, 0, of=Unreachable(coin, start="player")))
        if self.chance(0.5):
            goals.append(Goal("traps", 0, 0, of=Traps(*_ENDS)))
        if is_long:
            goals.append(Goal("length", round(0.85 * self.size[0]), None, of=Route(_ENDS)))
            self.at_least("jumps", Jumps(_ENDS), self.size[0] // self.between(7, 11), 0)
        else:
            goals.append(Goal("reach", self.between(60, 85), None, of=Reach("player")))
            self.at_least("length", Route(_ENDS), round(0.8 * sum(self.size)), 2)


def generated(number: int, rng: np.random.Generator, edits_per_cell: float) -> StyledTask:
    """Draw a game. Its ``number`` decides the family of its style."""
    draft = _Draft(rng, _STYLES[number % len(_STYLES)])
    members = {name: getattr(draft, name) for name in ("size", "tiles", "goals", "movement")}
    name = draft.style.__name__
    game: Game = type(name, (Game,), members | {"examples": [name]})()
    game.example_levels = draft.examples
    return StyledTask(game=game, targets=draft.targets, edits_per_cell=edits_per_cell)
