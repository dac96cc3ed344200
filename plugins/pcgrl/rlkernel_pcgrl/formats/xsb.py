"""XSB and SOK, the forms in which Sokoban collections are published."""

from collections.abc import Sequence

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Levels
from rlkernel_pcgrl.formats import outer_wall, sok
from rlkernel_pcgrl.formats.maps import LineError, check_size
from rlkernel_pcgrl.games.sokoban import (
    CRATE,
    CRATE_ON_TARGET,
    OPEN,
    PLAYERS,
    SOLID,
    TARGET,
    Sokoban,
)
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level

_TILES = {symbol: tile for tile, symbol in enumerate(sok.SYMBOLS)}


def check_game(game: Game) -> None:
    if not isinstance(game, Sokoban):
        raise rlkernel.InputError("XSB holds only sokoban levels; write .txt, .jsonl or .png")


def encode(levels: Sequence[Level]) -> bytes:
    blocks = []
    for number, level in enumerate(levels, 1):
        is_enclosed = outer_wall.encloses(level.game, level.map)
        walled = level.map if is_enclosed else outer_wall.add(level.game, level.map)
        rows = ["".join(sok.SYMBOLS[tile] for tile in row) for row in walled]
        solution = [f"Solution: {level.details['solution']}"] if level.details["solution"] else []
        blocks.append("\n".join([f"; {number}", "", *rows, *solution, ""]))
    return "\n".join(blocks).encode()


def decode(lines: Sequence[str]) -> list[Levels]:
    # A line that cannot be read is reported before the gap that it leaves in its board.
    return [_map(board) for board in list(sok.boards(lines))]


def _map(board: Sequence[sok.Row]) -> Levels:
    width = max(len(row.squares) for row in board)
    check_size(len(board), width, board[0].line)
    rows = [[_TILES[symbol] for symbol in row.squares.ljust(width)] for row in board]
    level = np.array(rows, np.int8)
    _check_enclosed(level, board)
    # Space outside the walls, hollows in them and walled-in finished crates are only decoration.
    grid = Sokoban().grid(level[None])
    in_play = grid.distances(grid.holds((*PLAYERS, CRATE, TARGET)), OPEN)[0] >= 0
    level[~in_play] = SOLID
    return level


def _check_enclosed(level: Levels, board: Sequence[sok.Row]) -> None:
    """Refuse a board whose walls let the player out, as those of a truncated board do."""
    walls = _immovable(level)
    grid = Sokoban().grid(np.where(walls, SOLID, level)[None])
    moves = grid.distances(grid.holds(PLAYERS), OPEN)[0]
    moves[1:-1, 1:-1] = moves[walls] = -1
    if (moves >= 0).any():
        y, x = np.argwhere(moves == moves[moves >= 0].min())[0]
        raise LineError(
            board[y].line,
            f"the player can walk off the board in column {x + 1}; "
            "a wall is missing, or a line of another kind cuts the board in two",
        )


def _immovable(level: Levels) -> Flags:
    """Find the walls, and the crates on targets that are stuck, such as those in an outer wall."""
    walls = level == SOLID
    fixed: Flags = walls | (level == CRATE_ON_TARGET)
    while True:
        near = np.pad(fixed, 1, constant_values=True)
        across, along = near[1:-1, :-2] | near[1:-1, 2:], near[:-2, 1:-1] | near[2:, 1:-1]
        if np.array_equal(stuck := walls | (fixed & across & along), fixed):
            return fixed
        fixed = stuck
