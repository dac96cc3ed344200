"""Compiled breadth-first searches. A set of tiles is an integer, one bit each.

They work on one flat row of cells, with a wall between the level's rows and a row of walls above
and below, so that a move needs no bounds check.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels, compiled

_UNREACHED = 1 << 30


@compiled
def _scratch(levels: Levels) -> tuple[int, Ints, Ints, Ints]:
    stride = levels.shape[2] + 1
    size = (levels.shape[1] + 2) * stride
    return stride, np.zeros(size, np.uint8), np.empty(size, np.int32), np.empty(size + 1, np.uint32)


@compiled
def _bfs(unvisited: Ints, depth: Ints, queue: Ints, sources: int, stride: int) -> int:
    """Search from the first ``sources`` cells of the queue, and return how many it then holds.

    It clears ``unseen`` as it goes. ``depth`` is by place in the queue, so that no step branches.
    """
    head, tail = np.uint32(0), np.uint32(sources)
    depth[:sources] = 0
    while head < tail:
        cell, further = queue[head], depth[head] + 1
        head = np.uint32(head + 1)
        for step in (-stride, -1, 1, stride):
            neighbour = np.uint32(cell + step)
            queue[tail], depth[tail] = neighbour, further
            tail = np.uint32(tail + unvisited[neighbour])
            unvisited[neighbour] = 0
    return int(tail)


@compiled
def distance(levels: Levels, start: int, goal: int, through: int, where: Flags) -> Ints:
    batch, height, width = levels.shape
    stride, unvisited, depth, queue = _scratch(levels)
    is_goal = np.zeros(len(unvisited), np.bool_)
    found = np.zeros(batch, np.int32)
    # A way that passes through a goal has already ended, so goals may as well be open.
    enterable = (through | goal) & ~start
    for level in range(batch):
        if not where[level]:
            continue
        sources = np.uint32(0)
        for y in range(height):
            for x in range(width):
                cell, tile = np.uint32((y + 1) * stride + x), levels[level, y, x]
                unvisited[cell], is_goal[cell] = enterable >> tile & 1, goal >> tile & 1
                queue[sources] = cell
                sources = np.uint32(sources + (start >> tile & 1))
        found[level] = -1
        for place in range(_bfs(unvisited, depth, queue, int(sources), stride)):
            if is_goal[queue[place]]:
                found[level] = depth[place]
                break
    return found


@compiled
def distances(levels: Levels, start: Flags, through: int) -> Ints:
    batch, height, width = levels.shape
    stride, unvisited, depth, queue = _scratch(levels)
    field = np.empty(len(unvisited), np.int32)
    out = np.empty((batch, height, width), np.int32)
    for level in range(batch):
        sources = 0
        for y in range(height):
            for x in range(width):
                cell = (y + 1) * stride + x
                unvisited[cell] = (through >> levels[level, y, x] & 1) > start[level, y, x]
                queue[sources] = cell
                sources += start[level, y, x]
        field[:] = _UNREACHED
        for place in range(_bfs(unvisited, depth, queue, sources, stride)):
            field[queue[place]] = depth[place]
        for y in range(height):
            for x in range(width):
                cell = (y + 1) * stride + x
                beside = min(
                    field[cell - 1], field[cell + 1], field[cell - stride], field[cell + stride]
                )
                moves = min(field[cell], beside + 1)
                out[level, y, x] = moves if moves < _UNREACHED else -1
    return out


@compiled
def toggled(levels: Levels, through: int, near: Ints, far: Ints) -> Ints:
    """Return the path's length with each cell toggled. ``near`` and ``far`` are its ends' BFS maps.

    Blocking a cell matters only if every shortest way crosses it, so only those are searched.
    """
    batch, height, width = levels.shape
    stride, unvisited, depth, queue = _scratch(levels)
    is_open, is_goal = np.zeros_like(unvisited), np.zeros_like(unvisited)
    layer_size, starts = np.empty(len(unvisited), np.int32), np.empty(len(unvisited), np.uint32)
    out = np.empty((batch, height, width), np.int32)
    for level in range(batch):
        length, sources = _UNREACHED, 0
        for y in range(height):
            for x in range(width):
                cell, a, b = (y + 1) * stride + x, near[level, y, x], far[level, y, x]
                is_goal[cell] = b == 0
                is_open[cell] = a != 0 and (b == 0 or through >> levels[level, y, x] & 1)
                starts[sources] = cell
                sources += a == 0
                if b == 0 and a >= 0:
                    length = min(length, a)
        layer_size[:] = 0
        for y in range(height):
            for x in range(width):
                a, b = near[level, y, x], far[level, y, x]
                moves = length
                if a > 0 and b > 0 and not is_open[(y + 1) * stride + x]:
                    moves = min(length, a + b)
                elif a > 0 and b > 0 and a + b == length:
                    layer_size[a] += 1
                out[level, y, x] = moves if moves < _UNREACHED else -1
        for y in range(height):
            for x in range(width):
                cell, a, b = (y + 1) * stride + x, near[level, y, x], far[level, y, x]
                if a > 0 and b > 0 and a + b == length and is_open[cell] and layer_size[a] == 1:
                    for each in range(len(unvisited)):
                        unvisited[each] = is_open[each]
                    for each in range(sources):
                        queue[each] = starts[each]
                    unvisited[cell], out[level, y, x] = 0, -1
                    for place in range(_bfs(unvisited, depth, queue, sources, stride)):
                        if is_goal[queue[place]]:
                            out[level, y, x] = depth[place]
                            break
    return out


@compiled
def longest(levels: Levels, through: int) -> tuple[Ints, Ints]:
    """Estimate the longest shortest path by a double sweep of BFS in each region."""
    batch, height, width = levels.shape
    stride, unvisited, depth, queue = _scratch(levels)
    lengths, ends = np.zeros(batch, np.int32), np.full((batch, 2), -1, np.int32)
    for level in range(batch):
        for y in range(height):
            for x in range(width):
                unvisited[(y + 1) * stride + x] = through >> levels[level, y, x] & 1
        for first in range(stride, len(unvisited) - stride):
            if not unvisited[first]:
                continue
            queue[0], unvisited[first] = first, 0
            size = _bfs(unvisited, depth, queue, 1, stride)
            if size - 1 <= lengths[level] and ends[level, 0] >= 0:
                continue  # Too small to hold a longer path.
            far = queue[size - 1]
            for place in range(size):
                unvisited[queue[place]] = 1
                if depth[place] == depth[size - 1]:
                    far = min(far, queue[place])
            queue[0], unvisited[far] = far, 0
            _bfs(unvisited, depth, queue, 1, stride)
            if depth[size - 1] > lengths[level] or ends[level, 0] < 0:
                lengths[level] = depth[size - 1]
                for end, cell in enumerate((far, queue[size - 1])):
                    ends[level, end] = (cell // stride - 1) * width + cell % stride
    return lengths, ends
