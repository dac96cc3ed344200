"""A game's tiles."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.selectors import Selector, Traits, as_selectors

Names: TypeAlias = str | Sequence[str]
"""A tile's name, or those of several that count alike."""

FREE, FREE_SYMBOL = -1, "?"
"""A cell that a sketch leaves to the generator."""
MAX_TILES = 60  # The kernels hold a set of tiles in one 64-bit word.
MAX_KEYS = 6  # A search has a copy of the level for each set of keys.


@attrs.frozen
class Tile:
    name: str
    symbol: str = attrs.field()
    """Its character in the text form."""
    probability: float = 0.0
    """Its share of a start map's cells."""
    passable: bool = attrs.field(default=True, kw_only=True)
    like: str | None = attrs.field(default=None, kw_only=True)
    """A tile that the rules cannot tell it from, which spares searches from trying both."""
    opened_by: str | None = attrs.field(default=None, kw_only=True)
    """It is a door, passable once a tile of this name has been reached."""
    uses_key: bool = attrs.field(default=False, kw_only=True)
    """As a door, it uses up a key and then stays open. Touching door tiles are one door."""
    climbable: bool = attrs.field(default=False, kw_only=True)
    """Under gravity it is a ladder, which holds a player in it or on top of it."""
    hangable: bool = attrs.field(default=False, kw_only=True)
    """Under gravity it is a rope, which holds a player in it."""
    deadly: bool = attrs.field(default=False, kw_only=True)
    """No way crosses it, and it holds nobody up."""
    item: bool | None = attrs.field(default=None, kw_only=True)
    """Whether it is an item, and not terrain. By default the goals and the examples decide."""
    out_of_reach: bool = attrs.field(default=False, kw_only=True)
    """As an item, it may lie where the player cannot get to it."""
    matches: tuple[Selector, ...] = attrs.field(default=(), kw_only=True, converter=as_selectors)
    """The tiles and objects of a Tiled or LDtk project that stand for it."""

    @symbol.validator
    def _one_character(self, _field: object, symbol: str) -> None:
        if len(symbol) != 1 or symbol.isspace() or symbol in f";{FREE_SYMBOL}":
            raise rlkernel.InputError(
                f"the symbol of {self.name} must be one character other than a space, "
                f"; and {FREE_SYMBOL}, got {symbol!r}"
            )

    @uses_key.validator
    def _is_a_door(self, _field: object, uses_key: bool) -> None:
        if uses_key and not self.opened_by:
            raise rlkernel.InputError(f"{self.name} has uses_key, so it needs opened_by: its key")


@attrs.frozen
class Legend:
    """The tiles that a level may hold, in index order."""

    tiles: tuple[Tile, ...]

    def __attrs_post_init__(self) -> None:
        for labels in ([rlkernel.fold_name(name) for name in self.names], self.symbols):
            if twice := next((each for each in labels if labels.count(each) > 1), None):
                raise rlkernel.InputError(f"two tiles are called {twice!r}")
        if not (self.grounds and self.solid and len(self) <= MAX_TILES):
            raise rlkernel.InputError(
                f"a game needs a tile that is passable, one that is not, and at most {MAX_TILES}"
            )
        if len(set(self.locks.values())) > MAX_KEYS:
            raise rlkernel.InputError(f"a game can have {MAX_KEYS} kinds of key at most")
        for door, key in self.locks.items():
            if key == door or key not in self.passable:
                raise rlkernel.InputError(
                    f"{self.names[door]} is opened by {self.names[key]}, "
                    "which must be another tile, and passable"
                )

    def __len__(self) -> int:
        return len(self.tiles)

    @functools.cached_property
    def names(self) -> list[str]:
        return [tile.name for tile in self.tiles]

    @functools.cached_property
    def symbols(self) -> list[str]:
        return [tile.symbol for tile in self.tiles]

    @functools.cached_property
    def passable(self) -> tuple[int, ...]:
        """The tiles that a way may cross, doors included."""
        return self._where(lambda tile: (tile.passable or bool(tile.opened_by)) and not tile.deadly)

    @functools.cached_property
    def solid(self) -> tuple[int, ...]:
        return self._where(lambda tile: not (tile.passable or tile.opened_by or tile.deadly))

    @functools.cached_property
    def grounds(self) -> tuple[int, ...]:
        """The passable tiles with no rule of their own, on which an item can lie."""
        special = self._where(lambda tile: bool(tile.opened_by) or tile.climbable or tile.hangable)
        return tuple(tile for tile in self.passable if tile not in special)

    @functools.cached_property
    def locks(self) -> dict[int, int]:
        """Each door's key."""
        return {
            i: self.index(tile.opened_by) for i, tile in enumerate(self.tiles) if tile.opened_by
        }

    @functools.cached_property
    def key_users(self) -> tuple[int, ...]:
        """The doors that use their key up."""
        return self._where(lambda tile: tile.uses_key)

    @property
    def floor(self) -> int:
        return self.grounds[0]

    @property
    def wall(self) -> int:
        """The first solid tile, the void aside. It surrounds each level, without being stored."""
        return next((tile for tile in self.solid if tile != self.void), self.solid[0])

    @functools.cached_property
    def selectors(self) -> list[tuple[Selector, int]]:
        """Every tile's selectors, each with its tile, the most specific first."""
        pairs = [(each, index) for index, tile in enumerate(self.tiles) for each in tile.matches]
        return sorted(pairs, key=lambda pair: pair[0].specificity(), reverse=True)

    @property
    def void(self) -> int | None:
        """The tile of a cell in which nothing is painted, if one says so."""
        return next((tile for selector, tile in self.selectors if selector.empty), None)

    def match(self, traits: Traits) -> int | None:
        """Return the tile that an editor's tile or object stands for, if a selector says."""
        return next((tile for selector, tile in self.selectors if selector.selects(traits)), None)

    def _where(self, holds: Callable[[Tile], bool]) -> tuple[int, ...]:
        return tuple(index for index, tile in enumerate(self.tiles) if holds(tile))

    def find(self, name: str) -> int | None:
        """Like ``index``, but ``None`` if no tile has the name."""
        indices = {rlkernel.fold_name(each): index for index, each in enumerate(self.names)}
        return indices.get(rlkernel.fold_name(name))

    def index(self, name: str) -> int:
        exact = name in self.names
        return self.names.index(name if exact else notation.resolve_name("tile", name, self.names))

    def indices(self, names: Names | None) -> tuple[int, ...]:
        """Return the indices of named tiles. ``None`` stands for the passable ones."""
        if names is None:
            return self.passable
        return tuple(map(self.index, [names] if isinstance(names, str) else names))

    def rows(self, level: Levels) -> list[str]:
        """Return one ``(height, width)`` level as rows of symbols."""
        symbols = self.symbols
        return ["".join([symbols[tile] for tile in row]) for row in level.tolist()]
