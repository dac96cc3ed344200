"""Objects that are terrain, such as collision boxes, held as codes in cells and made again."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents, shapes, tmx
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.objects import GAME_TILE, Figure
from rlkernel_pcgrl.rules.selectors import Traits
from rlkernel_pcgrl.rules.tiles import Legend

_GEOMETRY = {"template", "x", "y", "width", "height", "rotation", *shapes.KINDS}


class Saved(NamedTuple):
    """An object to be written. It has absolute paths, and its layer's offset in its position."""

    document: Document
    source: int = -1
    """The number of the map that it is from."""
    ids: frozenset[tuple[int, int]] = frozenset()
    """The map and id of each object that it is a copy of."""

    def moved(self, pixels: Pair) -> "Saved":
        position = documents.pair(self.document, "x", "y") + pixels
        return self._replace(document=self.document | documents.pixels(("x", "y"), position))

    def over(self, box: Ints | tuple[int, ...], grid: Pair) -> "Saved":
        """Return it as a rectangle over a box of cells."""
        corner, size = np.reshape(box, (2, 2)) * grid
        bounds = documents.pixels(("x", "y"), corner) | documents.pixels(("width", "height"), size)
        return self._replace(document=self.document | bounds | {"rotation": 0})


def made_up(name: str) -> Saved:
    """Return an object that stands for a tile of the game, whatever that tile's selectors say."""
    properties = tmx.as_properties({GAME_TILE: name})
    return Saved({"name": name, "type": name, "visible": True, "properties": properties})


@attrs.define
class _Stamp:
    saved: Saved
    tile: int
    traits: Traits
    footprint: Ints | None
    """``(n, 2)``: its cells when ``saved`` is not moved. ``None`` if it may take any shape."""


class Stamps:
    """A picture, or a shape within one cell, is kept whole. Other shapes become rectangles."""

    def __init__(self, legend: Legend, grid: Pair) -> None:
        self._legend, self._grid = legend, grid
        self._stamps: list[_Stamp] = []
        self._numbers: dict[str, int] = {}
        self._pieces: list[tuple[int, int, int]] = [(-1, 0, 0)]
        """For each code, its stamp and the cell of that stamp's footprint."""
        self._codes: dict[tuple[int, int, int], int] = {}

    def __len__(self) -> int:
        return len(self._stamps)

    @staticmethod
    def keeps_whole(area: Figure) -> bool:
        return bool(area.merged.get("gid")) or len(area.footprint) == 1

    def codes(self, area: Figure, saved: Saved, cells: Ints) -> list[int]:
        """Return the codes for ``(n, 2)`` cells of an object."""
        if self.keeps_whole(area):
            corner = area.footprint.min(0)
            number = self._add(area, saved.moved(-corner * self._grid), area.footprint - corner)
            return [self._code((number, x, y)) for x, y in (cells - corner).tolist()]
        shapeless = {key: value for key, value in saved.document.items() if key not in _GEOMETRY}
        number = self._add(area, saved._replace(document=shapeless), None)
        return [self._code((number, 0, 0))] * len(cells)

    def _add(self, area: Figure, saved: Saved, footprint: Ints | None) -> int:
        key = json.dumps(
            [area.tile, area.traits.layers, saved.document | {"id": 0}], sort_keys=True
        )
        if key not in self._numbers:
            self._numbers[key] = len(self._stamps)
            self._stamps.append(_Stamp(saved, area.tile or 0, area.traits, footprint))
        stamp = self._stamps[self._numbers[key]]
        stamp.saved = stamp.saved._replace(ids=stamp.saved.ids | saved.ids)
        return self._numbers[key]

    def _code(self, piece: tuple[int, int, int]) -> int:
        if piece not in self._codes:
            self._codes[piece] = len(self._pieces)
            self._pieces.append(piece)
        return self._codes[piece]

    def traits(self, code: int) -> Traits:
        return self._stamps[self._pieces[code][0]].traits

    def places(self, codes: Ints, first: int) -> Ints:
        """Return ``atlas_places``. Each whole object is a tileset, counted from ``first``."""
        places = np.array(self._pieces)[codes]
        is_whole = np.array([*(stamp.footprint is not None for stamp in self._stamps), False])
        return np.where(is_whole[places[:, :1]], places + np.array([first, 0, 0]), -1)

    def objects(self, codes: Ints) -> Iterator[Saved]:
        """Yield objects that cover a ``(height, width)`` layer's cells, and no others."""
        pieces, size = np.array(self._pieces)[codes], np.array(codes.shape[::-1])
        numbers = pieces[..., 0]
        tiles = np.array([*(stamp.tile for stamp in self._stamps), -1])[numbers]
        copies: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        for y, x in np.argwhere(codes).tolist():
            number, right, down = pieces[y, x].tolist()
            copies[number].add((x - right, y - down))
        left_over = codes > 0
        for number, corners in sorted(copies.items()):
            stamp = self._stamps[number]
            if stamp.footprint is None:
                left_over &= numbers != number
                yield from (stamp.saved.over(b, self._grid) for b in _boxes(numbers == number))
                continue
            for corner in map(np.array, sorted(corners)):
                x, y = shapes.on_map(stamp.footprint + corner, size).T
                if (tiles[y, x] == stamp.tile).all():
                    left_over[y, x] = False
                    yield stamp.saved.moved(corner * self._grid)
        for tile in np.unique(tiles[left_over]).tolist():
            plain = made_up(self._legend.names[tile])
            yield from (plain.over(box, self._grid) for box in _boxes(left_over & (tiles == tile)))


def _boxes(cells: Flags) -> Iterator[tuple[int, int, int, int]]:
    """Cover a mask with few rectangles, each as wide as it can be and then as tall."""
    left = np.pad(cells, [(0, 1), (0, 1)])
    for y, x in np.argwhere(cells).tolist():
        if left[y, x]:
            width = int(left[y, x:].argmin())
            height = int(left[y:, x : x + width].all(1).argmin())
            left[y : y + height, x : x + width] = False
            yield x, y, width, height
