"""Our text form: a character per tile, a blank line between levels, and comments after ``;``."""

import itertools
import re
from collections.abc import Mapping, Sequence

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.maps import LineError, check_size, rectangle
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.rules.tiles import FREE, FREE_SYMBOL, Legend

_SPACED = re.compile(r"\S(\s\S)*")


def draw(game: Game, level: Levels) -> str:
    return "\n".join(game.legend.rows(level))


def encode(levels: Sequence[Level]) -> bytes:
    drawn = [(level.game.legend.rows(level.map), level.stats) for level in levels]
    return encode_rows(names.game_name(levels[0].game), drawn)


def encode_rows(game: str, levels: Sequence[tuple[Sequence[str], Mapping[str, int]]]) -> bytes:
    """Encode levels that are each rows of symbols, and statistics."""
    blocks = []
    for number, (rows, stats) in enumerate(levels, 1):
        listed = ", ".join(f"{name} {value}" for name, value in stats.items())
        blocks.append("\n".join([f"; {number}: {listed}", *rows, ""]))
    name = rlkernel.printable(game)
    return ((f"; game: {name}\n" if name else "") + "\n".join(blocks)).encode()


def recorded_game(line: str) -> str:
    found = re.fullmatch(r";\s*game\s*:\s*(.+)", line, re.IGNORECASE)
    return found[1] if found else ""


def indices_of(legend: Legend) -> dict[str, int]:
    """Return the tile for each symbol, in either letter case where that is unambiguous."""
    indices = {symbol.swapcase(): index for index, symbol in enumerate(legend.symbols)}
    indices |= {symbol: index for index, symbol in enumerate(legend.symbols)}
    return indices | {FREE_SYMBOL: FREE}


def symbols_of(line: str) -> str:
    """Return a line without its comment, and without spaces if one follows every symbol."""
    row = _without_comment(line)
    return row[::2] if _SPACED.fullmatch(row) else row


def decode(lines: Sequence[str], game: Game) -> list[Levels]:
    return parse(lines, game.legend)


def parse(lines: Sequence[str], legend: Legend) -> list[Levels]:
    """Like ``decode``, while only a game's tiles are known."""
    indices = indices_of(legend)
    _refuse_hidden_rows(lines, set(indices))
    maps = []
    numbered = enumerate(map(_without_comment, lines), 1)
    for filled, group in itertools.groupby(numbered, lambda pair: bool(pair[1])):
        if not filled:
            continue
        numbers, rows = zip(*group, strict=True)
        if _SPACED.fullmatch(rows[0]) and all(" " in row or "\t" in row for row in rows):
            rows = tuple(map(symbols_of, rows))
        check_size(len(rows), max(map(len, rows)), numbers[0])
        for number, row in zip(numbers, rows, strict=True):
            if unknown := next((symbol for symbol in row if symbol not in indices), None):
                raise LineError(number, _not_a_tile(unknown, legend))
        maps.append(rectangle([[indices[symbol] for symbol in row] for row in rows], numbers))
    return maps


def _without_comment(line: str) -> str:
    return line.partition(";")[0].strip()


def _not_a_tile(symbol: str, legend: Legend) -> str:
    tiles = ", ".join(f"{tile.symbol} {tile.name}" for tile in legend.tiles)
    if symbol.isspace():
        return f"a space is no tile ({tiles}); put one between all of a level's symbols, or none"
    return f"{symbol!r} is no tile ({tiles}); a comment starts with ;"


def _refuse_hidden_rows(lines: Sequence[str], symbols: set[str]) -> None:
    """Refuse a comment that looks like a row, since it would cut its level in two."""
    for number, (above, line, below) in enumerate(
        zip(lines, lines[1:], lines[2:], strict=False), 2
    ):
        if not line.lstrip().startswith(";"):
            continue
        hidden, width = symbols_of(line.lstrip()[1:]), len(symbols_of(above))
        fits = width == len(symbols_of(below)) and width - len(hidden) in {0, 1}
        if fits and len(hidden) > 1 and symbols >= set(hidden):
            raise LineError(
                number, "this comment looks like a row of the level; remove the ; or the line"
            )
