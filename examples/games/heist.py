"""A game with a rule of its own: guards see along rows and columns, as far as the next wall.

rlkernel run pcgrl/custom env.game=heist.py
"""

from rlkernel_pcgrl import Count, Function, Game, Goal, Regions, Tile

STEPS = (1, -1, 1j, -1j)  # A cell is the complex number x + yj.


def unseen_moves(rows: list[str]) -> int | None:
    """The fewest moves from the thief to the jewel on cells that no guard sees."""
    cells = {x + y * 1j: c for y, row in enumerate(rows) for x, c in enumerate(row) if c != "#"}
    safe = {cell for cell, symbol in cells.items() if symbol != "G"}
    for guard in cells.keys() - safe:
        for step in STEPS:
            cell = guard
            while (cell := cell + step) in cells:
                safe.discard(cell)
    front, moves = {cell for cell in safe if cells[cell] == "T"}, 0
    while front and all(cells[cell] != "J" for cell in front):
        safe -= front
        front, moves = {cell + step for cell in front for step in STEPS} & safe, moves + 1
    return moves if front else None


class Heist(Game):
    size = (10, 7)
    tiles = (
        Tile("floor", ".", 0.62),
        Tile("wall", "#", 0.30, passable=False),
        Tile("thief", "T", 0.02),
        Tile("jewel", "J", 0.02),
        Tile("guard", "G", 0.04),
    )
    goals = (
        Goal("thieves", 1, 1, of=Count("thief")),
        Goal("jewels", 1, 1, of=Count("jewel")),
        Goal("guards", 2, 4, of=Count("guard")),
        Goal("regions", 1, 1, of=Regions()),
        Goal("unseen-moves", 14, None, of=Function(unseen_moves, needs_one=["thief", "jewel"])),
    )
