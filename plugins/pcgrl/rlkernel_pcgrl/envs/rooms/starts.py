"""Random layouts that have the numbers of rooms, loops, doors and items that the goals ask for."""

import functools

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.dungeon.layout import PASSAGE, WALL, Lattice
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.envs.rooms.drafts import UNDRAWN, UNPINNED, Drafts, Pins
from rlkernel_pcgrl.rules.room_statistics import InRoom, Loops, Rooms
from rlkernel_pcgrl.rules.statistics import UNBOUNDED, Count, Function, Regions

_FILLED = 0.5
"""The share of the cells that get a room, if no goal counts rooms."""


@attrs.frozen(eq=False, slots=False)
class Starter:
    library: Library

    @functools.cached_property
    def adjustable(self) -> Flags:
        """``(items,)``: those whose number a goal may depend on. The others keep theirs."""
        game = self.library.game
        tiles = {*game.legend.locks.values()}
        for goal in game.goals:
            if isinstance(goal.of, Count | Regions | Rooms | InRoom) and goal.of.tiles:
                tiles.update(game.legend.indices(goal.of.tiles))
            elif isinstance(goal.of, Function | None):
                tiles.update(self.library.items)
        return np.isin(self.library.items, [*tiles - self._waypoints])

    @functools.cached_property
    def _waypoints(self) -> set[int]:
        game = self.library.game
        names = [names for way in game.ways for names in way.waypoints]
        names += [n for e in game.statistics if isinstance(e, Function) for n in e.needs_one]
        return {tile for each in names for tile in game.legend.indices(each)}

    def drafts(
        self, lattice: Lattice, pins: Pins, bounds: Ints, rng: np.random.Generator
    ) -> Drafts:
        """Return a draft for each of ``B`` pinned sketches, with ``(2, goals, B)`` bounds."""
        links = np.maximum(pins.links, WALL)
        drawings = np.full(pins.needed.shape, UNDRAWN, np.int16)
        drafts = Drafts(lattice, ~pins.barred, links, pins.items.copy(), drawings)
        for row in range(len(drafts)):
            draft, own, ranges = drafts[row], pins[row], bounds[..., row]
            self._join_rooms(draft, own, ranges, rng)
            self._furnish(draft, own, ranges, rng)
        return drafts

    def _join_rooms(
        self, draft: Drafts, pins: Pins, ranges: Ints, rng: np.random.Generator
    ) -> None:
        """Prune a random spanning tree to the number of rooms, and then add the loops."""
        rooms, links, lattice = draft.rooms, draft.links, draft.lattice
        _span(draft, pins, rng)
        wanted = self._draw(Rooms, (), ranges, rng, round(_FILLED * rooms.sum()), rooms.sum())
        if wanted > rooms.sum():
            raise rlkernel.InputError(
                f"that is impossible: the goals need {wanted} rooms, and there is space for "
                f"{rooms.sum()}; ask for fewer, or for a larger size"
            )
        for _ in range(rooms.sum() - max(wanted, 1)):
            if not len(leaves := np.flatnonzero((draft.exits == 1) & ~pins.needed)):
                break
            leaf = leaves[rng.integers(len(leaves))]
            rooms[leaf], links[lattice.bits[:, leaf] > 0] = False, WALL
        is_free = rooms[lattice.ends].all(1) & (links == WALL) & (pins.links == UNPINNED)
        loops = self._draw(Loops, (), ranges, rng, 1, is_free.sum())
        links[rng.permutation(np.flatnonzero(is_free))[:loops]] = PASSAGE

    def _furnish(self, draft: Drafts, pins: Pins, ranges: Ints, rng: np.random.Generator) -> None:
        library, legend, links = self.library, self.library.game.legend, draft.links
        usual = dict.fromkeys(legend.locks.values(), 0)
        for door, key in legend.locks.items():
            free = rng.permutation(np.flatnonzero((links == PASSAGE) & (pins.links == UNPINNED)))
            wanted = self._draw(Regions, (door,), ranges, rng, 1, len(free))
            links[free[: max(wanted - np.count_nonzero(links == door), 0)]] = door
            usual[key] = usual[key] + wanted if legend.tiles[door].uses_key else max(usual[key], 1)
        sites = np.minimum(library.most_items[draft.doorways], pins.space) * draft.rooms
        places = rng.permutation(np.repeat(np.arange(len(sites)), sites))
        for kind, item in enumerate(library.items):
            default = usual.get(item, 1 if item in self._waypoints else self._in_examples[kind])
            wanted = self._draw(Count, (item,), ranges, rng, default, len(places))
            chosen, places = np.split(places, [max(wanted - pins.items[:, kind].sum(), 0)])
            np.add.at(draft.items[:, kind], chosen, 1)

    @functools.cached_property
    def _in_examples(self) -> list[int]:
        """How many of each item an example has on average, and 1 at least."""
        levels = self.library.game.example_levels
        means = [np.mean([(e == item).sum() for e in levels]) for item in self.library.items]
        return [max(round(mean), 1) for mean in means]

    def _draw(
        self,
        kind: type,
        tiles: tuple[int, ...],
        ranges: Ints,
        rng: np.random.Generator,
        usual: int,
        most: int | np.integer,
    ) -> int:
        """Draw from the range of the goal of this kind on just these tiles, if there is one."""
        game = self.library.game
        for goal, (low, high) in zip(game.goals, ranges.T.tolist(), strict=True):
            if isinstance(goal.of, kind):
                named = getattr(goal.of, "tiles", None)
                if (game.legend.indices(named) if named else ()) == tiles:
                    high = min(max(usual, low + low // 4) if high == UNBOUNDED else high, most)
                    return int(rng.integers(max(low, 0), max(low, high), endpoint=True))
        return usual


def _span(draft: Drafts, pins: Pins, rng: np.random.Generator) -> None:
    """Join a draft's rooms by Kruskal's method, and drop those that pinned walls cut off."""
    rooms, links, ends = draft.rooms, draft.links, draft.lattice.ends
    free = np.flatnonzero(rooms[ends].all(1) & (pins.links == UNPINNED))
    parts = np.arange(len(rooms))
    for edge in [*np.flatnonzero(links != WALL), *rng.permutation(free)]:
        one, other = parts[ends[edge]]
        if one != other:
            parts[parts == one], links[edge] = other, max(links[edge], PASSAGE)
    if len(needed := np.unique(parts[pins.needed])) > 1:
        raise rlkernel.InputError("that is impossible: the sketch's walls cut its rooms apart")
    rooms &= parts == (needed[0] if len(needed) else np.bincount(parts[rooms]).argmax())
    links[~rooms[ends].all(1)] = WALL
