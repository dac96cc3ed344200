"""Compiled kernels for counting and connectivity. A set of tiles is an integer, one bit each."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels, compiled


@compiled
def histogram(levels: Levels, kinds: int) -> Ints:
    """Return ``(kinds, B)`` counts of each tile."""
    cells = levels.reshape(len(levels), levels.shape[1] * levels.shape[2]).view(np.uint8)
    counts = np.zeros((len(levels), kinds), np.int32)
    for level in range(len(cells)):
        for cell in range(cells.shape[1]):
            counts[level, cells[level, cell]] += 1
    return counts.T.copy()


@compiled
def members(levels: Levels, tiles: int) -> Flags:
    flat = levels.ravel()
    found = np.empty(len(flat), np.bool_)
    for cell in range(len(flat)):
        found[cell] = tiles >> flat[cell] & 1
    return found.reshape(levels.shape)


@compiled
def count(levels: Levels, tiles: int) -> Ints:
    """Count each level's connected components, by union-find on horizontal runs of open cells.

    The scan has no branch that depends on a tile, which on random maps is most of the cost.
    """
    batch, height, width = levels.shape
    is_open = members(levels, tiles).view(np.uint8)
    found = np.empty(batch, np.int32)
    # A join is the first cell of a stretch that is open in two rows, with its run in each.
    joins_at = np.empty((height * width + 1, 2), np.uint32)
    parent = np.empty(height * width + 1, np.uint32)
    for level in range(batch):
        runs = runs_above = joins = was_open = np.int64(0)
        for x in range(width):
            runs += is_open[level, 0, x] > was_open
            was_open = is_open[level, 0, x]
        for y in range(1, height):
            was_open = was_above = np.int64(0)
            for x in range(width):
                here, above = np.int64(is_open[level, y, x]), np.int64(is_open[level, y - 1, x])
                runs += here & ~was_open
                runs_above += above & ~was_above
                joins_at[np.uint64(joins), 0], joins_at[np.uint64(joins), 1] = runs_above, runs
                joins += here & above & ~(was_open & was_above)
                was_open, was_above = here, above
        for run in range(runs + 1):
            parent[run] = run
        for join in range(joins):
            a, b = parent[parent[joins_at[join, 0]]], parent[joins_at[join, 1]]
            while (parent[a] ^ a) | (parent[b] ^ b):
                a, b = parent[a], parent[b]
            parent[max(a, b)] = min(a, b)
            runs -= a != b
        found[level] = runs
    return found


@compiled
def topology(levels: Levels, tiles: int) -> Ints:
    batch, height, width = levels.shape
    stride = width + 1  # One wall between rows, and a row of them above and below.
    size = (height + 2) * stride
    steps = (-1, 1, -stride, stride)
    out = np.zeros((batch, height, width, 5), np.int32)
    is_open = np.zeros(size, np.bool_)
    work = np.empty((4, size), np.int32)
    region, cuts = np.empty(size, np.int32), np.empty(size, np.int32)
    sizes = np.zeros(size, np.int32)
    for level in range(batch):
        for y in range(height):
            for x in range(width):
                is_open[(y + 1) * stride + x] = tiles >> levels[level, y, x] & 1
        region[:] = cuts[:] = work[0] = 0
        regions = largest = 0
        for cell in range(size):
            if is_open[cell] and not region[cell]:
                regions += 1
                sizes[regions] = _label_region(cell, regions, is_open, steps, region, cuts, work)
                if sizes[regions] > sizes[largest]:
                    largest = regions
        for y in range(height):
            for x in range(width):
                cell = (y + 1) * stride + x
                a, b = region[cell - 1], region[cell + 1]
                c, d = region[cell - stride], region[cell + stride]
                out[level, y, x, 0] = sizes[region[cell]] * (region[cell] != largest)
                out[level, y, x, 1] = min(cuts[cell], max(0, sizes[region[cell]] - 1 - cuts[cell]))
                out[level, y, x, 2] = (a > 0) + (b > 0) + (c > 0) + (d > 0)
                out[level, y, x, 3] = (
                    (a > 0)
                    + ((b > 0) & (b != a))
                    + ((c > 0) & (c != a) & (c != b))
                    + ((d > 0) & (d != a) & (d != b) & (d != c))
                )
                out[level, y, x, 4] = (largest > 0) & (
                    (a == largest) | (b == largest) | (c == largest) | (d == largest)
                )
    return out


@compiled
def _label_region(
    root: int,
    label: int,
    is_open: Flags,
    steps: tuple[int, int, int, int],
    region: Ints,
    cuts: Ints,
    work: Ints,
) -> int:
    """Label one region, and return its size.

    ``cuts`` gains the cells that each cut vertex parts from the root (Hopcroft and Tarjan, 1973).
    """
    order, low, tried, stack = work[0], work[1], work[2], work[3]
    depth, seen = 0, 1
    stack[0], region[root], order[root], low[root], tried[root] = root, label, 1, 1, 0
    while depth >= 0:
        cell = stack[depth]
        if tried[cell] < 4:
            neighbour = cell + steps[tried[cell]]
            tried[cell] += 1
            if order[neighbour]:
                low[cell] = min(low[cell], order[neighbour])
            elif is_open[neighbour]:
                depth, seen = depth + 1, seen + 1
                stack[depth], region[neighbour], tried[neighbour] = neighbour, label, 0
                order[neighbour] = low[neighbour] = seen
        else:
            depth -= 1
            if depth >= 0:
                parent = stack[depth]
                low[parent] = min(low[parent], low[cell])
                if low[cell] >= order[parent] and order[cell] > 2:  # Not the root's first child.
                    cuts[parent] += seen - order[cell] + 1
    return seen
