"""The edits that a step offers, each described to the policy without a search of its room."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, compiled
from rlkernel_pcgrl.envs.reverse_play.edits import KINDS, cheapest_ways, draw
from rlkernel_pcgrl.games.sokoban.positions import find
from rlkernel_pcgrl.games.sokoban.solver import CRATE, PLAYER, TARGET, WALL, flatten, push_distances

COUNT = 5 * KINDS
"""The kinds take turns."""
_SURVEYED, _AT_SITE = 10, 10
INPUTS = 1 + KINDS + _SURVEYED + _AT_SITE
"""A flag for an empty candidate; its kind; what it adds to the room's counts; what its site is."""
BLOCKS, SPAN = 1 + KINDS + 6, KINDS + _SURVEYED
"""The inputs for the open 2 × 2 blocks that an edit adds, and for the width and height."""


@compiled
def propose(
    boards: Ints, pinned: Flags, visits: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw edits of ``(B, height, width)`` boards, none of which changes a ``pinned`` cell.

    ``visits`` is ``(B, 2, height, width)``: how often the solution steps on each cell, and when
    first. Returns the ``(B, COUNT, height, width)`` rooms, and their ``(B, COUNT, INPUTS)`` inputs.
    """
    batch, height, width = boards.shape
    stride, size = width + 1, (height + 2) * (width + 1) + 2
    rooms = np.empty((batch, COUNT, height, width), np.int8)
    inputs = np.zeros((batch, COUNT, INPUTS), np.float32)
    cells, edited = np.full(size, WALL, np.int8), np.empty(size, np.int8)
    fixed = np.ones(size, np.int8)
    for board in range(batch):
        flatten(boards[board], cells)
        flatten(pinned[board].view(np.int8), fixed)
        came_from = cheapest_ways(cells, fixed, stride, find(cells, PLAYER), rng)
        before, pushes_before = _survey(cells, height, width)
        for slot in range(COUNT):
            site = draw(cells, fixed, stride, came_from, slot % KINDS, rng, edited)
            row, room = inputs[board, slot], edited if site else cells
            row[0], row[1 + slot % KINDS] = site == 0, 1
            if site:
                after, pushes = _survey(edited, height, width)
                for index in range(_SURVEYED):
                    row[1 + KINDS + index] = np.arcsinh(after[index] - before[index])
                y, x = divmod(site - stride - 1, stride)
                for index in range(2):
                    distance = (pushes_before, pushes)[index][site]
                    row[-1 - index] = np.log(2 + visits[board, index, y, x])
                    row[-3 - index], row[-5 - index] = distance >= 0, np.log(2 + distance)
                row[-7], row[-8], row[-9], row[-10] = _surroundings(edited, stride, site)
            for y in range(height):
                for x in range(width):
                    rooms[board, slot, y, x] = room[(y + 1) * stride + x + 1] & (WALL | TARGET)
    return rooms, inputs


@compiled
def _surroundings(cells: Ints, stride: int, cell: int) -> tuple[int, int, int, int]:
    """Count the walls at a cell's sides and at its corners, and the targets and crates round it."""
    sides = corners = targets = crates = 0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            near = cells[cell + dy * stride + dx]
            sides += (near & WALL != 0) * (abs(dy + dx) == 1)
            corners += (near & WALL != 0) * abs(dy * dx)
            targets, crates = targets + (near & TARGET != 0), crates + (near & CRATE != 0)
    return sides, corners, targets, crates


@compiled
def _survey(cells: Ints, height: int, width: int) -> tuple[tuple[int, ...], Ints]:
    """Return a board's counts, and a lone crate's pushes from each of its cells to a target.

    The counts are: floor; those pushes summed over the crates; crates that can reach no target;
    cells from which one can, and their greatest and total pushes; open 2 × 2 blocks; loops round
    walls; ways to pull a crate off a target; and the floor's width plus its height.
    """
    stride = width + 1
    pushes = push_distances(cells, stride, TARGET)
    floor = bound = stranded = live = furthest = total = blocks = loops = exits = 0
    top, left, bottom, right = height, width, 0, 0
    for y in range(height):
        for x in range(width):
            cell = (y + 1) * stride + x + 1
            if cells[cell] & CRATE:
                bound, stranded = bound + max(pushes[cell], 0), stranded + (pushes[cell] < 0)
            if not cells[cell] & WALL:
                across, down = not cells[cell + 1] & WALL, not cells[cell + stride] & WALL
                block = across & down & (not cells[cell + stride + 1] & WALL)
                floor, live, blocks = floor + 1, live + (pushes[cell] >= 0), blocks + block
                furthest, total = max(furthest, pushes[cell]), total + max(pushes[cell], 0)
                loops += across + down - 1 - block  # By Euler's formula.
                top, left, bottom, right = min(top, y), min(left, x), y, max(right, x)
            if cells[cell] & TARGET:
                for step in (-1, 1, -stride, stride):
                    exits += not cells[cell + step] & WALL and not cells[cell + 2 * step] & WALL
    span = bottom - top + right - left
    return (floor, bound, stranded, live, furthest, total, blocks, loops, exits, span), pushes
