"""Compiled kernels that place items, and that draw candidate edits.

A candidate is a cell, a tile, a source and a radius. With a radius it edits terrain. Otherwise it
takes an item from the source, if there is one, and puts it in the cell, if there is one.
"""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, compiled

NONE = -1
CELL, TILE, SOURCE, RADIUS = range(4)
GROUPS = 48, 80
"""The candidates that edit terrain, and then those that edit items."""
_RADII = 2, 5
_BARRED = 2
_WIDEST_GAP = 4


class Furniture(NamedTuple):
    items: Ints
    doors: int
    groups: Ints
    """``(G,)`` sets of tiles that are counted together."""
    writable: Floats
    """``(tiles,)``: how often an edit of terrain should write each tile."""
    spacing: float
    """Items keep apart by this power of the sites that there are for each."""


@compiled
def _pick(weights: Floats) -> int:
    left, chosen = weights.sum() * np.random.random(), NONE
    for each, weight in enumerate(weights):
        if weight > 0 and left >= 0:
            chosen, left = each, left - weight
    return chosen


@compiled
def _cells_of(sets: Ints, item: int) -> Ints:
    cells, count = np.empty(len(sets) + 1, np.int64), 0
    for cell in range(len(sets)):
        cells[count] = cell
        count += sets[cell] >> item & 1
    return cells[:count]


@compiled
def _crowding(
    level: Levels, terrain: Levels, cell: int, item: int, source: int, gap: int, doors: int
) -> int:
    """Return 0 if an item in ``cell`` would be ``gap`` or more from all others but ``source``.

    Otherwise return 1, or ``_BARRED`` for a door close to another, as the two would be one lock.
    """
    (y, x), is_door, worst = divmod(cell, level.shape[1]), doors >> item & 1, 0
    reach = 2 * gap - 1 if is_door else gap - 1
    for v in range(max(0, y - reach), min(level.shape[0], y + reach + 1)):
        for u in range(max(0, x - reach), min(level.shape[1], x + reach + 1)):
            if level[v, u] != terrain[v, u] and v * level.shape[1] + u != source:
                is_near, is_pair = max(abs(v - y), abs(u - x)) < gap, is_door & doors >> level[v, u]
                worst = max(worst, _BARRED if is_near and is_pair else is_near | is_pair)
    return worst


@compiled
def _draw_site(
    level: Levels, terrain: Levels, cells: Ints, item: int, source: int, gap: int, kit: Furniture
) -> int:
    """Draw a vacant one of ``cells``: the least crowded in a few tries."""
    found, least = NONE, _BARRED if kit.writable.any() else _BARRED + 1
    for _ in range(8 if len(cells) else 0):
        cell = cells[np.random.randint(len(cells))]
        y, x = divmod(cell, level.shape[1])
        if level[y, x] == terrain[y, x]:
            crowding = _crowding(level, terrain, cell, item, source, gap, kit.doors)
            if crowding < least:
                found, least = cell, crowding
            if not crowding:
                break
    return found


@compiled
def _totals(level: Levels, groups: Ints) -> Ints:
    totals = np.zeros(len(groups), np.int64)
    for tile, count in enumerate(np.bincount(level.ravel())):
        for group, tiles in enumerate(groups):
            totals[group] += count * (tiles >> tile & 1)
    return totals


@compiled
def _room(item: int, totals: Ints, limits: Ints, groups: Ints) -> tuple[float, float]:
    """Return how much adding and removing one of an item is called for, by the groups' limits."""
    is_full = is_spent = is_short = is_over = False
    for group, tiles in enumerate(groups):
        if tiles >> item & 1:
            is_short |= totals[group] < limits[0, group]
            is_spent |= totals[group] <= limits[0, group]
            is_full |= totals[group] >= limits[1, group]
            is_over |= totals[group] > limits[1, group]
    return 2.0 if is_short else 0.2 * (not is_full), 2.0 if is_over else 0.2 * (not is_spent)


@compiled
def _gap(sites: Ints, count: int, kit: Furniture) -> int:
    """Return the distance that ``count`` items can keep from each other."""
    room = np.count_nonzero(sites) / (count + 1)
    return max(1, min(_WIDEST_GAP, int(0.8 * room**kit.spacing)))


@compiled
def furnish(
    level: Levels, terrain: Levels, sites: Ints, limits: Ints, kit: Furniture, seed: int
) -> None:
    """Add items at random until each group has its low limit, in ``(2, G)``, or has no room."""
    np.random.seed(seed)
    totals, gap = _totals(level, kit.groups), _gap(sites, limits[0].sum(), kit)
    cells = [_cells_of(sites.ravel(), item) for item in kit.items]
    wanted, chances = np.empty(len(cells)), np.full(len(cells), 4)
    while True:
        for each, item in enumerate(kit.items):
            wanted[each] = chances[each] > 0 and _room(item, totals, limits, kit.groups)[0] > 1
        each = _pick(wanted)
        if each == NONE:
            return
        item = kit.items[each]
        cell = _draw_site(level, terrain, cells[each], item, NONE, gap, kit)
        if cell == NONE:
            chances[each] -= 1
            continue
        level.ravel()[cell] = item
        for group, tiles in enumerate(kit.groups):
            totals[group] += tiles >> item & 1


@compiled
def propose(
    level: Levels,
    terrain: Levels,
    sites: Ints,
    pinned: Flags,
    limits: Ints,
    kit: Furniture,
    seed: int,
) -> Ints:
    """Return ``(sum(GROUPS), 4)`` candidates. The tile of one that is empty is ``NONE``."""
    np.random.seed(seed)
    out = np.full((GROUPS[0] + GROUPS[1], 4), NONE)
    out[:, RADIUS] = 0
    is_pinned, tiles, grounds = pinned.ravel(), level.ravel(), terrain.ravel()
    free = np.flatnonzero(~is_pinned)
    for slot in range(GROUPS[0] if len(free) else 0):
        edit = out[slot]  # Numba drops writes to a row that a loop over the array yields.
        edit[CELL], edit[TILE] = free[np.random.randint(len(free))], _pick(kit.writable)
        edit[RADIUS] = np.random.randint(_RADII[0], _RADII[1] + 1)
    movable = np.zeros(len(tiles), np.int64)
    for cell in free:
        movable[cell] = np.int64(tiles[cell] != grounds[cell]) << tiles[cell]
    sources = [_cells_of(movable, item) for item in kit.items]
    targets = [_cells_of(sites.ravel(), item) for item in kit.items]
    totals, gap = _totals(level, kit.groups), _gap(sites, int(np.count_nonzero(movable)), kit)
    weights = np.zeros((len(kit.items), 3))  # To move, add and remove each.
    for each, item in enumerate(kit.items):
        add, remove = _room(item, totals, limits, kit.groups)
        some, space = np.sqrt(len(sources[each])), len(targets[each]) > 0
        weights[each, 0], weights[each, 1], weights[each, 2] = (
            some * space,
            add * space,
            remove * some,
        )
    for slot in range(GROUPS[0], len(out)):
        edit, chosen = out[slot], _pick(weights.ravel())
        if chosen == NONE:
            break
        each, action = divmod(chosen, 3)
        item = kit.items[each]
        if action != 1:
            edit[SOURCE] = sources[each][np.random.randint(len(sources[each]))]
        if action != 2:
            edit[CELL] = _draw_site(level, terrain, targets[each], item, edit[SOURCE], gap, kit)
        if action == 2 or edit[CELL] != NONE:
            edit[TILE] = item
    return out


@compiled
def refurnish(
    before: Levels, ground: Levels, terrain: Levels, sites: Ints, pinned: Flags, kit: Furniture
) -> Levels:
    """Carry a level's items over to new terrain. One that no longer fits moves to a site nearby."""
    level, cells = terrain.copy(), np.flatnonzero(before != ground)
    items, fits, tiles, width = before.ravel(), sites.ravel(), level.ravel(), level.shape[1]
    for cell in cells:
        if pinned.ravel()[cell] or fits[cell] >> items[cell] & 1:
            tiles[cell] = items[cell]
    displaced, gap = cells[tiles[cells] != items[cells]], _gap(sites, len(cells), kit)
    for cell in displaced:
        nearest, least = NONE, 1 << 30
        for site in _cells_of(fits, items[cell]):
            y, x = divmod(site, width)
            away = abs(y - cell // width) + abs(x - cell % width)
            if away < least and level[y, x] == terrain[y, x]:
                crowding = _crowding(level, terrain, site, items[cell], NONE, gap, kit.doors)
                away += 4 * gap * crowding
                if away < least and crowding < _BARRED:
                    nearest, least = site, away
        if nearest != NONE:
            tiles[nearest] = items[cell]
    return level
