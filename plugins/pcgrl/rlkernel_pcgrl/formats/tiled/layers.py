"""Placing a tile layer's tiles in the map's cells."""

import base64
import zlib
from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.palette import WITHOUT_FLIPS, Palette, Sprite

_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


class LayerError(Exception):
    """An unreadable layer. The message continues a sentence that begins with the layer's name."""


class Layer(NamedTuple):
    """A layer, with what it inherits from its groups."""

    document: Document
    offset: Pair
    parallax: Pair
    is_shown: bool = True
    labels: tuple[str, ...] = ()
    """Its Class and name, and then those of its groups."""

    @property
    def is_collision(self) -> bool:
        return names.is_collision(self.labels)


class Placed(NamedTuple):
    """Some of the game's tiles, and their cells."""

    cells: Ints
    """``(n, 2)``: x and y."""
    tiles: Ints
    """``(n,)``."""
    is_object: bool = False
    blocks: bool = False
    """The cells are solid, whatever is drawn in them."""


def place(layer: Layer, palette: Palette) -> list[Placed]:
    """Place a layer's tiles. On a collision layer, one that is none of the game's is solid."""
    cells, tiles, *_ = placed = _tiles(layer, palette)
    if not layer.is_collision:
        return [placed]
    blocks = np.isin(tiles, [UNKNOWN, *palette.legend.solid])
    drawn = (tiles != UNKNOWN) & layer.is_shown
    return [Placed(cells[drawn], tiles[drawn]), Placed(cells[blocks], tiles[blocks], blocks=True)]


def _tiles(layer: Layer, palette: Palette) -> Placed:
    size, offset = palette.map_size, layer.offset
    gids = _gids(layer.document, size)
    cells = np.argwhere(gids)[:, ::-1]
    used, which = np.unique(gids[gids > 0], return_inverse=True)
    sprites = [palette.sprite(gid) for gid in used.tolist()]
    corners = [sprite.corners for sprite in sprites if sprite.corners]
    if (offset / palette.grid % 1 == 0.5).all() and len(corners) == len(sprites) > 0:
        first = cells + (offset // palette.grid).astype(int)
        return _under_corners(first, np.array(corners)[which], size)
    shifts = [_shift(sprite, offset, palette.grid, palette.is_isometric) for sprite in sprites]
    if np.any(shifts):
        cells = cells + np.array(shifts)[which]
        if (cells < 0).any() or (cells >= size).any() or len(np.unique(cells, axis=0)) < len(cells):
            raise LayerError(
                "has tiles that an offset or a tileoffset moves off the map or onto each other"
            )
    return Placed(cells, np.array([sprite.tile for sprite in sprites], int)[which])


def _under_corners(first: Ints, corners: Ints, size: Ints) -> Placed:
    """Read a dual grid, whose tiles each lie over four cells, from ``first`` at the top left."""
    cells = (first[:, None] + np.array([[1, 0], [1, 1], [0, 1], [0, 0]])).reshape(-1, 2)
    on_map = ((cells >= 0) & (cells < size)).all(1)
    return Placed(cells[on_map], corners.ravel()[on_map])


def _shift(sprite: Sprite, offset: Pair, grid: Pair, is_isometric: bool) -> Ints:
    """Return how many cells the offsets move a tile. An oversized tile still has one cell."""
    box = grid if sprite.fills_cell else sprite.size
    centre, size = sprite.drawn_at(box)
    # From the centre of its cell, at whose bottom left corner the box stands.
    away = centre + offset + np.array([0, grid[1] - box[1]]) - grid / 2
    moved = away if np.array_equal(size, grid) else offset
    shift: Ints = (np.sign(moved) * np.ceil(abs(moved) / grid - 0.5)).astype(int)
    if is_isometric and (shift.any() or (abs(moved) / grid).sum() > 0.5):
        raise LayerError("is isometric, and an offset moves its tiles out of their cells")
    if (abs(away - shift * grid) > np.maximum(size, grid) / 2).any():
        raise LayerError("has tiles that a tileoffset draws outside their cells")
    return shift


def _gids(layer: Document, size: Ints) -> Ints:
    """Decode a layer into ``(height, width)`` global tile ids, with 0 for an empty cell."""
    count = int(size.prod())
    if not np.array_equal(documents.pair(layer, "width", "height", size), size):
        raise LayerError("has another width or height than the map")
    encoding, compression = layer.get("encoding", "csv"), layer.get("compression")
    if encoding not in {"csv", "base64"} or compression not in {None, "", "zlib", "gzip"}:
        raise LayerError(
            f"is saved as {compression or encoding!r}; choose another Tile Layer Format"
        )
    if encoding == "csv":
        gids = np.array(layer["data"], np.int64)
    else:
        data = base64.b64decode(layer["data"])
        if compression:
            data = zlib.decompressobj(_ZLIB_OR_GZIP).decompress(data, 4 * (count + 1))
        gids = np.frombuffer(data, "<u4").astype(np.int64)
    if gids.size != count:
        amount = "more" if gids.size > count else "fewer"
        raise LayerError(f"has {amount} tiles than the map's {count:,}")
    return np.where(gids & WITHOUT_FLIPS, gids & 0xFFFFFFFF, 0).reshape(size[::-1])
