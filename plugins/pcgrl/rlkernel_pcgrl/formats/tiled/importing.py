"""Taking one map's tiles and objects into the terms that a project's maps share."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import (
    documents,
    layer_data,
    shapes,
)
from rlkernel_pcgrl.formats.tiled.catalogue import Renumbering
from rlkernel_pcgrl.formats.tiled.layers import Layer
from rlkernel_pcgrl.formats.tiled.objects import Figure
from rlkernel_pcgrl.formats.tiled.palette import Palette
from rlkernel_pcgrl.formats.tiled.reading import TiledMap
from rlkernel_pcgrl.formats.tiled.stack import Key
from rlkernel_pcgrl.formats.tiled.stamps import Saved
from rlkernel_pcgrl.rules.artwork import MapObject


class Original(NamedTuple):
    """What a ``MapObject`` keeps of a Tiled object."""

    saved: Saved
    layer: Key | None
    box: tuple[int, int, int, int]
    bounds: documents.Pair
    """``(2, 2)``: the top left and the bottom right of its outline, measured in cells."""


class Importer(NamedTuple):
    found: TiledMap
    renumber: Renumbering
    source: int
    """The map's number among those that the project has read."""

    def gids(self, layer: Layer) -> Ints:
        try:
            return self.renumber(layer_data.gids(layer.document, self.found.palette.map_size))
        except layer_data.LayerError as error:
            raise error.of(layer.document) from None

    def saved(self, each: Document, layer: Layer) -> Saved:
        document = absolute(each, self.found.file.parent)
        if "gid" in document:
            document["gid"] = int(self.renumber(int(document["gid"])))
        ids = frozenset([(self.source, int(each["id"]))] if each.get("id") else [])
        return Saved(document, self.source, ids).moved(object_offset(layer, self.found.palette))

    def map_object(self, figure: Figure, layer: Layer, key: Key | None) -> MapObject:
        palette = self.found.palette
        first, last = shapes.span(figure.outline)
        cell = figure.cell.clip(0, palette.map_size - 1)
        saved = self.saved(figure.instance, layer)
        if figure.tile in palette.legend.locks:
            first, last = figure.cells.min(0), figure.cells.max(0)
            # It may be stretched, for which it needs the shape that its template gave it.
            shape = {k: v for k, v in figure.merged.items() if k in shapes.SIZE_KEYS}
            saved = saved._replace(document=shape | saved.document)
        if figure.tile is not None:
            cell = figure.cells[0]
        (left, top), (width, height) = first.tolist(), (last - first + 1).tolist()
        points, box = figure.outline.points, (left, top, width, height)
        original = Original(saved, key, box, np.array([points.min(0), points.max(0)]))
        return MapObject((int(cell[0]), int(cell[1])), box, figure.tile, original, figure.traits)


def object_offset(layer: Layer, palette: Palette) -> documents.Pair:
    return np.zeros(2) if palette.is_isometric else layer.offset


def absolute(document: Document, folder: Path) -> Document:
    return documents.with_paths(document, lambda path: os.path.realpath(folder / path))
