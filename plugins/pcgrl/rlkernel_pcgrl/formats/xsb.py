"""XSB, the form in which Sokoban collections are published."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.maps import Mistake, check_size
from rlkernel_pcgrl.games.sokoban import (
    CRATE,
    EMPTY,
    OPEN,
    PLAYER,
    PLAYER_ON_TARGET,
    SOLID,
    TARGET,
    Sokoban,
)
from rlkernel_pcgrl.level import Level

_SYMBOLS = " #@$.*+"
_TILES = {symbol: tile for tile, symbol in enumerate(_SYMBOLS)} | dict.fromkeys("-_\xa0", EMPTY)


def encode(levels: Sequence[Level]) -> bytes:
    blocks = []
    for number, level in enumerate(levels, 1):
        if not isinstance(level.game, Sokoban):
            raise rlkernel.InputError("XSB holds only sokoban levels; write .txt, .jsonl or .png")
        walled = np.pad(level.map, 1, constant_values=SOLID)
        rows = ["".join(_SYMBOLS[tile] for tile in row) for row in walled]
        solution = [f"Solution: {level.details['solution']}"] if level.details["solution"] else []
        blocks.append("\n".join([f"; {number}", "", *rows, *solution, ""]))
    return "\n".join(blocks).encode()


def _row(line: str) -> str | None:
    """A line as a row of a board, or ``None`` if it is a title, a comment or a blank."""
    row = line.partition(";")[0].rstrip()
    return row if "#" in row and _TILES.keys() >= set(row) else None


def recognise(lines: Sequence[str]) -> bool:
    """Whether some row has a player or a crate that only XSB writes so, or a space inside."""
    return any(re.search(r"[@$]|# +[#.*+]", row) for row in map(_row, lines) if row)


def decode(lines: Sequence[str]) -> list[Levels]:
    rows = [None, *map(_row, lines), None]
    for number, line in enumerate(lines, 1):
        beside_board = rows[number] is None and rows[number - 1] and rows[number + 1]
        if beside_board and line.lstrip().startswith("#") and line.rstrip().endswith("#"):
            unknown = next(symbol for symbol in line if symbol not in _TILES)
            raise Mistake(
                number, f"{unknown!r} is not one of XSB's symbols ({_SYMBOLS.strip()} and space)"
            )
    maps = []
    for is_board, group in itertools.groupby(enumerate(rows), lambda pair: pair[1] is not None):
        numbers, board = zip(*group, strict=True)
        if is_board and (len(board) > 2 or re.search(r"[@+$]", "".join(board))):  # Else a banner.
            maps.append(_map(board, numbers[0]))
    return maps


def _map(rows: Sequence[str], line: int) -> Levels:
    width = max(map(len, rows))
    check_size(len(rows), width, line)
    level = np.array([[_TILES[symbol] for symbol in row.ljust(width)] for row in rows], np.int8)
    # Space outside the walls, hollows in them and walled-in finished crates are only decoration.
    grid = Sokoban().grid(level[None])
    in_play = grid.distances(grid.holds((PLAYER, PLAYER_ON_TARGET, CRATE, TARGET)), OPEN)[0] >= 0
    level[~in_play] = SOLID
    return level
