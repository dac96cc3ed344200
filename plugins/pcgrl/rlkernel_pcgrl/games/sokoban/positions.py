"""Every Sokoban position that can be solved, by a breadth-first search back from the solved ones.

A position is the crates' cells and the area in which the player can walk. The search pulls crates,
so it meets no deadlock, and it learns each position's fewest pushes and, with that many, its fewest
changes of crate. Boards are those of ``solver``, laid out flat inside their walls.
"""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, compiled
from rlkernel_pcgrl.games.sokoban.solver import CRATE, PLAYER, TARGET, WALL

MAX_WIDTH = MAX_CRATES = 62
PUSHES, CHANGES, FIRST_PUSH, _OPENERS, _HASH = range(5)
"""The columns of ``Graph.positions``."""
CELL, DIRECTION, RESULT, CHANGES_LEFT, NEXT_PUSH = range(5)
"""The columns of ``Graph.pushes``."""
_WORD_BITS = MAX_WIDTH + 1


class Graph(NamedTuple):
    """Positions in order of their fewest pushes, and the pushes that bring each one nearer."""

    positions: Ints
    """``(positions, 5)``: the fewest pushes and changes; the head of a linked list of pushes; a bit
    for each crate with which a best solution can open; a hash of the crates."""
    crates: Ints
    """``(positions, crates)`` cells."""
    areas: Ints
    """``(positions, words)``: a bit for each cell that the player can walk to."""
    pushes: Ints
    """``(pushes, 5)``: the crate's cell; the direction; the position that results; the fewest
    changes after it; the next push from the same position, or -1."""
    table: Ints
    """Positions by their hash, with linear probing."""


@compiled
def allocate(boards: Ints, budget: int) -> Graph:
    """Make room to search any of ``(B, height, width)`` boards for ``budget`` positions.

    A position takes about 150 bytes, so large ones get less room. Only pages in use are touched.
    """
    batch, height, width = boards.shape
    crates, words = 0, -(-height // (_WORD_BITS // (width + 1)))
    for board in range(batch):
        crates = max(crates, count(boards[board].ravel(), TARGET))
    room = min(budget, 8 * budget // (words + crates)) + height * width + 4 * crates
    return Graph(
        np.empty((room, 5), np.int64),
        np.empty((room, crates), np.int32),
        np.empty((room, words), np.int64),
        np.empty((4 * room, 5), np.int32),
        np.empty(8 * room + 256, np.int32),
    )


@compiled
def search(board: Ints, stride: int, allowed: Flags, graph: Graph) -> tuple[int, int, bool]:
    """Pull crates off the targets, over the ``allowed`` cells, until the board's own position.

    Returns that position, or -1; how many positions have their final figures; and whether the
    search ran out of room. With no player on the board, it looks for no position.
    """
    positions, crates, areas, pushes, table = graph
    word, bit, free = _bitboard(board, stride, areas.shape[1])
    steps, player, many = (-1, 1, -stride, stride), find(board, PLAYER), count(board, TARGET)
    known, made, slots, layer_end = _add_solved(board, stride, graph), 0, 256, 0
    while slots < 4 * known:
        slots *= 2
    _rehash(positions, known, table, slots)
    head = 0
    while head < known:
        layer_end = known if head == layer_end else layer_end
        if known + 4 * many > len(positions) or made + 4 * many > len(pushes):
            return -1, layer_end, True
        is_own = areas[head, word[player]] & bit[player] != 0
        for crate in range(many):
            is_own &= board[crates[head, crate]] & CRATE != 0
            free[word[crates[head, crate]]] ^= bit[crates[head, crate]]
        if is_own:
            return head, layer_end, False
        for pull in range(4 * many):
            crate, cell = pull >> 2, crates[head, pull >> 2]
            to = cell + steps[pull & 3]
            behind = to + steps[pull & 3] * allowed[to]  # Never beyond the outer wall.
            if not (
                allowed[to]
                & (areas[head, word[to]] & bit[to] != 0)
                & (free[word[behind]] & bit[behind] != 0)
            ):
                continue
            free[word[cell]] ^= bit[cell]
            free[word[to]] ^= bit[to]
            hashed = positions[head, _HASH] ^ _zobrist(cell) ^ _zobrist(to)
            slot = hashed & (slots - 1)
            while table[slot] >= 0:
                other = table[slot]
                if positions[other, _HASH] == hashed and areas[other, word[behind]] & bit[behind]:
                    missing = 0
                    for each in range(many):
                        missing |= free[word[crates[other, each]]] & bit[crates[other, each]]
                    if not missing:
                        break
                slot = (slot + 1) & (slots - 1)
            before = table[slot]
            if before < 0:
                for each in range(many):
                    crates[known, each] = to if each == crate else crates[head, each]
                _flood(free, stride, word[behind], bit[behind], areas, known)
                positions[known, PUSHES], positions[known, _HASH] = (
                    positions[head, PUSHES] + 1,
                    hashed,
                )
                positions[known, CHANGES], positions[known, FIRST_PUSH] = len(pushes), -1
                before = table[slot] = known
                known += 1
                if 4 * known > slots:
                    slots *= 2
                    _rehash(positions, known, table, slots)
            if before >= layer_end:
                changes = positions[head, CHANGES] + 1 - (positions[head, _OPENERS] >> crate & 1)
                pushes[made, CELL], pushes[made, DIRECTION] = to, pull & 3 ^ 1
                pushes[made, RESULT], pushes[made, CHANGES_LEFT] = head, changes
                pushes[made, NEXT_PUSH] = positions[before, FIRST_PUSH]
                positions[before, FIRST_PUSH], made = made, made + 1
                if changes < positions[before, CHANGES]:
                    positions[before, CHANGES], positions[before, _OPENERS] = changes, 0
                if changes == positions[before, CHANGES]:
                    for each in range(many):
                        positions[before, _OPENERS] |= (crates[before, each] == to) << each
            free[word[cell]] ^= bit[cell]
            free[word[to]] ^= bit[to]
        for crate in range(many):
            free[word[crates[head, crate]]] ^= bit[crates[head, crate]]
        head += 1
    return -1, known, False


@compiled
def can_walk_to(graph: Graph, position: int, stride: int, cell: int) -> bool:
    """Whether a position's area holds a cell of floor."""
    word, place = divmod(cell - stride - 1, _WORD_BITS // stride * stride)
    return bool(graph.areas[position, word] >> place & 1)


@compiled
def find(cells: Ints, kind: int) -> int:
    """Return the last of the flat ``cells`` that holds ``kind``, or else 0, which is a wall."""
    found = 0
    for cell in range(len(cells)):
        found = cell if cells[cell] & kind else found
    return found


@compiled
def count(cells: Ints, kind: int) -> int:
    total = 0
    for cell in cells:
        total += cell & kind != 0
    return total


@compiled
def _add_solved(board: Ints, stride: int, graph: Graph) -> int:
    """Begin the graph with a solved position for each area, and return how many they are."""
    positions, crates, areas, _, _ = graph
    word, bit, free = _bitboard(board, stride, areas.shape[1])
    known = hashed = many = 0
    for cell in range(len(board)):
        if board[cell] & TARGET:
            free[word[cell]] ^= bit[cell]
            crates[0, many], many, hashed = cell, many + 1, hashed ^ _zobrist(cell)
    for cell in range(len(board)):
        if free[word[cell]] & bit[cell]:
            _flood(free, stride, word[cell], bit[cell], areas, known)
            for each in range(len(free)):
                free[each] ^= areas[known, each]
            for each in range(many):
                crates[known, each] = crates[0, each]
            positions[known, PUSHES] = positions[known, CHANGES] = 0
            positions[known, FIRST_PUSH] = positions[known, _OPENERS] = -1
            positions[known, _HASH], known = hashed, known + 1
    return known


@compiled
def _bitboard(cells: Ints, stride: int, words: int) -> tuple[Ints, Ints, Ints]:
    """Return each cell's word and bit, and the words of the floor. A word holds whole rows."""
    word, bit = np.zeros(len(cells), np.int64), np.zeros(len(cells), np.int64)
    floor = np.zeros(words, np.int64)
    for cell in range(len(cells)):
        if not cells[cell] & WALL:
            word[cell], place = divmod(cell - stride - 1, _WORD_BITS // stride * stride)
            bit[cell] = 1 << place
            floor[word[cell]] |= bit[cell]
    return word, bit, floor


@compiled
def _flood(free: Ints, stride: int, word: int, bit: int, areas: Ints, position: int) -> None:
    """Set a position's area to the ``free`` cells that are connected to one."""
    last_row, row = (_WORD_BITS // stride - 1) * stride, (1 << stride) - 1
    for each in range(len(free)):
        areas[position, each] = 0
    # Each word is filled in turn, with a step back whenever the area spills into the one above.
    seeds, furthest = bit, word
    while word <= furthest:
        area = areas[position, word]
        if word:
            seeds |= areas[position, word - 1] >> last_row
        if word + 1 < len(free):
            seeds |= (areas[position, word + 1] & row) << last_row
        grown, seeds = area | seeds & free[word], 0
        while grown != area:
            area = grown
            grown |= (area << 1 | area >> 1 | area << stride | area >> stride) & free[word]
        areas[position, word] = area
        if word + 1 < len(free) and area >> last_row & free[word + 1] & ~areas[position, word + 1]:
            furthest = max(furthest, word + 1)
        spills_up = word and (area & row) << last_row & free[word - 1] & ~areas[position, word - 1]
        word += -1 if spills_up else 1


@compiled
def _zobrist(cell: int) -> int:
    """Return a cell's Zobrist key. A position's hash is those of its crates, XORed."""
    mixed = cell * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D
    return mixed ^ mixed >> 32


@compiled
def _rehash(positions: Ints, known: int, table: Ints, slots: int) -> None:
    table[:slots] = -1
    for position in range(known):
        slot = positions[position, _HASH] & (slots - 1)
        while table[slot] >= 0:
            slot = (slot + 1) & (slots - 1)
        table[slot] = position
