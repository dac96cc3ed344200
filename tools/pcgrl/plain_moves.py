"""Locks, gravity and jumps in plain Python: the slow twin of ``grid/moves.py``."""

import heapq
import itertools


class Walker:
    """A player in one level. A state is a cell and the names of the keys that are held."""

    def __init__(self, game, rows, shut=None):
        by_symbol = {tile.symbol: tile for tile in game.tiles}
        self.tiles = {
            (y, x): by_symbol[symbol] for y, row in enumerate(rows) for x, symbol in enumerate(row)
        }
        self.keys = {tile.opened_by for tile in game.tiles}
        self.movement, self.height, self.shut = game.movement, len(rows), shut

    def cells(self, name):
        return [cell for cell, tile in self.tiles.items() if tile.name == name]

    def is_open(self, cell, held):
        tile = self.tiles.get(cell)
        if tile is None or tile.deadly or tile.name == self.shut:
            return False
        return tile.opened_by in held if tile.opened_by else tile.passable

    def stands(self, cell, held):
        y, x = cell
        if y + 1 == self.height:
            return not self.movement.pit
        below = self.tiles[y + 1, x]
        if below.opened_by:
            return below.opened_by not in held
        atop_ladder = below.climbable and not self.tiles[cell].climbable
        return atop_ladder or not (below.passable or below.deadly)

    def is_held(self, cell, held):
        tile = self.tiles[cell]
        return (
            not self.movement.gravity or tile.climbable or tile.hangable or self.stands(cell, held)
        )

    def moves(self, state, stop_at):
        """Yield each next state, the moves to it, and whether they are a jump."""
        (y, x), held = state
        steps = [(y + 1, x)]
        if self.is_held((y, x), held):
            steps += [(y, x - 1), (y, x + 1)]
        if not self.movement.gravity or self.tiles[y, x].climbable:
            steps.append((y - 1, x))
        options = [(cell, 1, False) for cell in steps if self.is_open(cell, held)]
        for arc in self.movement.arcs() if self.stands((y, x), held) else ():
            cells = ((y + down, x + across) for down, across in arc)
            clear = itertools.takewhile(lambda cell: self.is_open(cell, held), cells)
            for made, cell in enumerate(clear, 1):
                options.append((cell, made, True))
                if cell == stop_at:
                    break
        for cell, made, jumps in options:
            yield (cell, held | ({self.tiles[cell].name} & self.keys)), made, jumps

    def spread(self, costs, count_jumps=False, stop_at=None):
        """Return the least cost of each state that can be reached from those in ``costs``."""
        order, found = itertools.count(), {}
        queue = sorted((cost, next(order), state) for state, cost in costs.items())
        while queue:
            cost, _, state = heapq.heappop(queue)
            if state not in found:
                found[state] = cost
                for after, made, jumps in self.moves(state, stop_at) if state[0] != stop_at else ():
                    heapq.heappush(
                        queue, (cost + (jumps if count_jumps else made), next(order), after)
                    )
        return found

    def start(self, name):
        return {(cell, frozenset()): 0 for cell in self.cells(name)}

    def route(self, first, *others, count_jumps=False):
        costs = self.start(first)
        for name in others:
            costs = self.spread(costs, count_jumps)
            costs = {state: cost for state, cost in costs.items() if state[0] in self.cells(name)}
        return min(costs.values(), default=-1)

    def reached(self, name):
        return {cell for cell, _ in self.spread(self.start(name))}

    def survives(self, state):
        while not self.is_held(*state):
            if not (falls := [after for after, _, _ in self.moves(state, None)]):
                return False
            (state,) = falls
        return True

    def taken(self, name):
        """Return the cells that a player passes through, and lives."""
        states = [state for state in self.spread(self.start(name)) if self.survives(state)]
        taken = {cell for cell, _ in states}
        for (y, x), held in states:
            for arc in self.movement.arcs() if self.stands((y, x), held) else ():
                trail = []
                for cell in ((y + down, x + across) for down, across in arc):
                    if not self.is_open(cell, held):
                        break
                    trail.append(cell)
                    if self.survives((cell, held | ({self.tiles[cell].name} & self.keys))):
                        taken.update(trail)
        return taken

    def places(self):
        return {c for c in self.tiles if self.is_open(c, self.keys) and self.is_held(c, self.keys)}

    def traps(self, start, end):
        (goal,) = self.cells(end)
        states = self.spread(self.start(start), stop_at=goal if end != start else None)
        doomed = {s[0] for s in states if goal not in {cell for cell, _ in self.spread({s: 0})}}
        return doomed & self.places()
