"""A game's tiles."""

import functools
from collections.abc import Sequence
from typing import TypeAlias

import attrs

import rlkernel
from rlkernel_pcgrl import notation
from rlkernel_pcgrl.arrays import Levels

Names: TypeAlias = str | Sequence[str]
"""A tile's name, or those of several that count alike."""

FREE, FREE_SYMBOL = -1, "?"
"""A cell that a sketch leaves to the generator."""
MAX_TILES = 60  # The kernels hold a set of tiles in one 64-bit word.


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

    @symbol.validator
    def _one_character(self, _field: object, symbol: str) -> None:
        if len(symbol) != 1 or symbol.isspace() or symbol in f";{FREE_SYMBOL}":
            raise rlkernel.InputError(
                f"the symbol of {self.name} must be one character other than a space, "
                f"; and {FREE_SYMBOL}, got {symbol!r}"
            )


@attrs.frozen
class Legend:
    """The tiles that a level may hold, in index order."""

    tiles: tuple[Tile, ...]

    def __attrs_post_init__(self) -> None:
        for labels in ([rlkernel.fold_name(name) for name in self.names], self.symbols):
            if twice := next((each for each in labels if labels.count(each) > 1), None):
                raise rlkernel.InputError(f"two tiles are called {twice!r}")
        if not 0 < len(self.passable) < len(self) <= MAX_TILES:
            raise rlkernel.InputError(
                f"a game needs a tile that is passable, one that is not, and at most {MAX_TILES}"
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
        return tuple(index for index, tile in enumerate(self.tiles) if tile.passable)

    @property
    def floor(self) -> int:
        return self.passable[0]

    @property
    def wall(self) -> int:
        """The first tile that is not passable. It surrounds each level, without being stored."""
        return next(index for index, tile in enumerate(self.tiles) if not tile.passable)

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
