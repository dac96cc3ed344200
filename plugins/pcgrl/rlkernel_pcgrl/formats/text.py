"""Our text form: a character per tile, a blank line between levels, and comments after ``;``."""

import itertools
from collections.abc import Sequence

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.maps import Mistake, check_size, rectangle
from rlkernel_pcgrl.games.game import Game
from rlkernel_pcgrl.games.tiles import FREE, FREE_SYMBOL
from rlkernel_pcgrl.level import Level


def draw(game: Game, level: Levels) -> str:
    return "\n".join(game.legend.rows(level))


def encode(levels: Sequence[Level]) -> bytes:
    blocks = []
    for number, level in enumerate(levels, 1):
        stats = ", ".join(f"{name} {value}" for name, value in level.stats.items())
        blocks.append(f"; {number}: {stats}\n{draw(level.game, level.map)}\n")
    return "\n".join(blocks).encode()


def decode(lines: Sequence[str], game: Game) -> list[Levels]:
    tiles = game.legend.tiles
    indices = {tile.symbol.swapcase(): index for index, tile in enumerate(tiles)}
    indices |= {tile.symbol: index for index, tile in enumerate(tiles)} | {FREE_SYMBOL: FREE}
    numbered = [(number, line.partition(";")[0].strip()) for number, line in enumerate(lines, 1)]
    maps = []
    for filled, group in itertools.groupby(numbered, lambda pair: bool(pair[1])):
        if not filled:
            continue
        numbers, rows = zip(*group, strict=True)
        check_size(len(rows), max(map(len, rows)), numbers[0])
        for number, row in zip(numbers, rows, strict=True):
            if unknown := next((symbol for symbol in row if symbol not in indices), None):
                legend = ", ".join(f"{tile.symbol} {tile.name}" for tile in tiles)
                raise Mistake(number, f"{unknown!r} is no tile ({legend}); a comment starts with ;")
        maps.append(rectangle([[indices[symbol] for symbol in row] for row in rows], numbers))
    return maps
