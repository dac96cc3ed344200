"""The cells that a large tile's collision shapes block, beyond the one that it is painted in."""

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.tiled import layer_data, layers, shapes, wang
from rlkernel_pcgrl.formats.tiled.catalogue import Renumbering
from rlkernel_pcgrl.formats.tiled.layers import Layer
from rlkernel_pcgrl.formats.tiled.palette import Palette, Sprite

_REACH = 32
"""How many cells from its own a tile is followed."""
_SHAPE = (1 << 32, 2 * _REACH, 2 * _REACH)
"""A code packs a global id, and the x and y from its tile's cell plus ``_REACH``."""


def find(layer: Layer, palette: Palette) -> Ints | None:
    """Return a ``(height, width)`` code for each cell that such a tile blocks, if there is one."""
    if palette.is_isometric or not (palette.is_described and layer.is_read):
        return None
    if not layers.has_tiles(layer.document):
        return None
    gids = layer_data.gids(layer.document, palette.map_size)
    codes, is_found = np.zeros_like(gids), False
    for gid in np.unique(gids[gids > 0]).tolist():
        sprite = palette.sprite(gid)
        if not sprite.collisions or sprite.fills_cell or (sprite.size <= palette.grid).all():
            continue
        if layers.as_read(sprite, layer, palette).tile not in palette.legend.solid:
            continue
        steps, cells = _steps(sprite, gid, layer, palette), np.argwhere(gids == gid)[:, ::-1]
        for step in steps if len(steps) > 1 else ():
            x, y = shapes.on_map(cells + step, palette.map_size).T
            codes[y, x], is_found = np.ravel_multi_index((gid, *(step + _REACH)), _SHAPE), True
    return codes if is_found else None


def _steps(sprite: Sprite, gid: int, layer: Layer, palette: Palette) -> Ints:
    """Return the ``(n, 2)`` cells that a tile blocks, counted from its own and including it."""
    turn = slice(None, None, -1 if gid & wang.DIAGONAL else 1)
    size = sprite.size[turn]
    is_mirrored = [bool(gid & flag) for flag in (wang.HORIZONTAL, wang.VERTICAL)]
    corner = layer.offset + sprite.offset + np.array([0, palette.grid[1] - size[1]])
    found = [np.zeros((1, 2), int)]
    for shape in sprite.collisions:
        points = np.where(is_mirrored, size - shape.points[:, turn], shape.points[:, turn])
        in_cells = shape._replace(points=(corner + points) / palette.grid)
        found.append(shapes.footprint(in_cells, np.zeros(2, int)))
    steps = np.unique(np.concatenate(found), axis=0)
    return steps[(abs(steps) < _REACH).all(1)]


def renumbered(codes: Ints, renumber: Renumbering) -> Ints:
    gids, x, y = np.unravel_index(codes, _SHAPE)
    return np.asarray(np.ravel_multi_index((renumber(gids), x, y), _SHAPE))


def places(codes: Ints, first: int) -> Ints:
    """Return ``atlas_places``. Each large tile is a tileset, counted from ``first``."""
    gids, x, y = np.unravel_index(codes, _SHAPE)
    return np.where(codes[:, None] > 0, np.column_stack([first + gids, x, y]), -1)
