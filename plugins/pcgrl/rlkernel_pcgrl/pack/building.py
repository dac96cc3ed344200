"""Turning verified levels into a pack: of their layouts if that is safe, and else of themselves."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Levels
from rlkernel_pcgrl.dungeon.layout import PASSAGE, Layout
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.envs.rooms.task import RoomsTask
from rlkernel_pcgrl.formats import names, text
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.pack import art, loader
from rlkernel_pcgrl.pack.format import Choice, Pack, Pool, Slot, Template
from rlkernel_pcgrl.pack.promises import Promises
from rlkernel_pcgrl.rules.level import Level

_WEIGHTS = 10_000
"""The sum of a library's weights. They are whole, so that no language rounds them otherwise."""


def obstacle(request: Request) -> str | None:
    """Say why a request's pack must hold whole levels, if it must."""
    if (library := _library(request)) is None:
        return "the levels are not made of rooms on a grid"
    if request.taste:
        return "rooms and items that are drawn anew would not keep to the taste"
    promises = Promises(library, request.task.cells)
    return promises.obstacle(request.ranges) or art.obstacle(library.game)


def build(request: Request, levels: Sequence[Level], folder: Path) -> Pack:
    """Return the pack of the levels that were made for a request, to be kept in ``folder``."""
    pack, game = _plain(request, levels), request.task.rules
    if not game.project:
        return pack
    if pack.whole_levels:
        return attrs.evolve(pack, art=art.of_whole_levels(game.project, levels, folder))
    return attrs.evolve(pack, art=art.of_layouts(game.project, game, pack, folder))


def _plain(request: Request, levels: Sequence[Level]) -> Pack:
    library, reason = _library(request), obstacle(request)
    if library and not reason:
        pack = _Packer(request, library).pack(levels)
        if 2 * len(pack.layouts) >= len(levels):
            return pack
        reason = "most layouts are repeats, or miss a goal with some choice of rooms"
    return _of_whole_levels(request, levels, reason)


def _library(request: Request) -> Library | None:
    return request.task.starter.library if isinstance(request.task, RoomsTask) else None


def _of_whole_levels(request: Request, levels: Sequence[Level], reason: str | None) -> Pack:
    game, layouts = request.task.rules, []
    for level in levels:
        (height, width), rows = level.map.shape, game.legend.rows(level.map)
        slot = Slot(0, 0, (Choice(tuple(rows)),))
        layouts.append(Template(width, height, tuple(level.stats.values()), (slot,)))
    return attrs.evolve(_empty(request, game.goal_names), layouts=layouts, whole_levels=reason)


def _empty(request: Request, statistics: Sequence[str]) -> Pack:
    legend = request.task.rules.legend
    return Pack(
        game=names.game_name(request.task.rules),
        tiles=dict(zip(legend.names, legend.symbols, strict=True)),
        background=legend.symbols[legend.wall],
        statistics=statistics,
        layouts=[],
        targets=request.ranges,
    )


class _Packer:
    """Makes a pack of layouts, in which each cell has a pool of the rooms that are safe there."""

    def __init__(self, request: Request, library: Library) -> None:
        self._request, self._library, self._game = request, library, library.game
        self._promises = Promises(library, request.task.cells)
        items = [self._game.legend.symbols[item] for item in library.items]
        self._blank = attrs.evolve(_empty(request, self._promises.fixed), items=items)
        self._pool = functools.cache(self._new_pool)

    def pack(self, levels: Sequence[Level]) -> Pack:
        with rlkernel.progress("Verifying layouts", len(levels), alone=True) as phase:
            templates = []
            for level in levels:
                templates.append(self._template(level.map))
                phase.advance()
        return attrs.evolve(self._blank, layouts=list(dict.fromkeys(filter(None, templates))))

    def _template(self, level: Levels) -> Template | None:
        """Return a level's layout, if one filling shows that all of them meet the goals."""
        layout, (height, width) = Layout.read(level, self._library), level.shape
        allowed = self._promises.allowed(layout)
        if not allowed[layout.rooms].any(1).all():
            return None
        slots = (*self._rooms(layout, allowed), *self._doors(layout))
        template = Template(width, height, (), slots)
        rows = loader.fill(self._blank, template, loader.Mulberry32(0)).rows
        (filling,) = text.decode(rows, self._game)
        stats = self._game.stats(filling[None]).aimed_at(self._request.ranges)
        if not stats.meets_every_goal[0]:
            return None
        return template._replace(stats=tuple(int(stats[name][0]) for name in self._promises.fixed))

    def _rooms(self, layout: Layout, allowed: Flags) -> Iterator[Slot]:
        library, legend = self._library, self._game.legend
        for cell, doorways in enumerate(layout.doorways.tolist()):
            if layout.rooms[cell]:
                pool = self._pool(doorways, tuple(np.flatnonzero(allowed[cell]).tolist()))
                counts = zip(self._blank.items, layout.items[cell].tolist(), strict=True)
                yield Slot(*self._corner(layout, cell), pool, "".join(s * n for s, n in counts))
            elif self._game.project or (library.rock != legend.wall).any():
                yield Slot(*self._corner(layout, cell), (Choice(tuple(legend.rows(library.rock))),))

    def _doors(self, layout: Layout) -> Iterator[Slot]:
        lattice = layout.lattice
        for edge in np.flatnonzero(layout.links > PASSAGE):
            left, top = self._corner(layout, lattice.ends[edge, 0])
            cells = np.argwhere(self._library.doorways.thresholds[lattice.sides[edge, 0]])
            (y, x), (height, width) = cells[0].tolist(), (cells[-1] - cells[0] + 1).tolist()
            piece = (self._game.legend.symbols[layout.links[edge]] * width,) * height
            yield Slot(left + x, top + y, (Choice(piece),))

    def _corner(self, layout: Layout, cell: int) -> tuple[int, int]:
        row, column = divmod(int(cell), layout.lattice.columns)
        return column * self._library.shape[1], row * self._library.shape[0]

    def _new_pool(self, doorways: int, rooms: tuple[int, ...]) -> Pool:
        return tuple(self._choice(room, doorways) for room in rooms)

    def _choice(self, room: int, doorways: int) -> Choice:
        library = self._library
        sites = np.flatnonzero(library.sites[room, doorways])
        marks = library.marks[room].flat[sites]
        return Choice(
            tuple(self._game.legend.rows(library.opened[room, doorways])),
            max(1, round(float(library.frequencies[room]) * _WEIGHTS)),
            tuple(sites.tolist()),
            tuple(tuple(sites[marks == item].tolist()) for item in library.items),
        )
