"""Placing a tile layer's tiles in the map's cells."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents, layer_data
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.layer_data import LayerError
from rlkernel_pcgrl.formats.tiled.palette import Palette, Sprite
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.selectors import Traits, is_among


class Layer(NamedTuple):
    """A layer, with what it inherits from its groups."""

    document: Document
    offset: Pair
    parallax: Pair
    properties: Document
    is_shown: bool = True
    labels: tuple[str, ...] = ()
    """Its name and Class, and then those of its groups."""
    is_art: bool = False
    """It is not read."""
    is_selected: bool = False
    """A selector names it, so it is read even if it is hidden."""

    @property
    def is_collision(self) -> bool:
        return names.is_collision(self.labels)

    @property
    def is_read(self) -> bool:
        return not self.is_art and (self.is_shown or self.is_collision or self.is_selected)

    def traits(
        self,
        sprite: Sprite | None,
        own: Document | None = None,
        *,
        name: str = "",
        class_: str = "",
    ) -> Traits:
        """Return those of a tile on this layer, or of an object with its ``own`` properties."""
        tile = sprite.traits if sprite else Traits()
        return attrs.evolve(
            tile,
            layers=self.labels,
            name=name,
            class_=class_ or tile.class_,
            properties={**self.properties, **tile.properties, **(own or {})},
        )

    def require_fixed(self) -> None:
        if not np.allclose(self.parallax, 1):
            raise LayerError("has parallax, which moves it with the camera; add it to art_layers")
        if documents.pair(self.document, "x", "y").any():
            raise LayerError("has an x or y other than 0; give it an offset in their place")


def of_map(document: Document, game: Game) -> list[Layer]:
    """Return the layers that are not groups, from the bottom up."""
    selected = [name for selector, _ in game.legend.selectors for name in selector.layer]
    return [
        layer._replace(
            is_selected=is_among(selected, layer.labels),
            is_art=is_among(game.art_layers, layer.labels)
            or (game.describes_art and not np.allclose(layer.parallax, 1)),
        )
        for layer in _within(Layer(document, np.zeros(2), np.ones(2), {}))
    ]


def _within(group: Layer) -> Iterator[Layer]:
    for each in group.document.get("layers", ()):
        layer = Layer(
            each,
            group.offset + documents.pair(each, "offsetx", "offsety"),
            group.parallax * documents.pair(each, "parallaxx", "parallaxy", 1),
            group.properties | documents.values(each),
            group.is_shown and documents.is_shown(each),
            (each.get("name", ""), each.get("class", ""), *group.labels),
        )
        yield from _within(layer) if "layers" in each else [layer]


def has_tiles(layer: Document) -> bool:
    return "data" in layer or layer.get("type") == "tilelayer"


class Placed(NamedTuple):
    """Some of the game's tiles, and their cells."""

    cells: Ints
    """``(n, 2)``: x and y."""
    tiles: Ints
    """``(n,)``."""
    is_object: bool = False
    blocks: bool = False
    """The cells are solid, whatever is drawn in them."""


def place(layer: Layer, palette: Palette, painted: Flags) -> tuple[list[Placed], bool]:
    """Place a layer's tiles, and say whether any counts in another cell than its own.

    The cells in which it shows anything are set in ``painted``.
    """
    if not (layer.is_read and has_tiles(layer.document)):
        return [], False
    gids = layer_data.gids(layer.document, palette.map_size)
    painted |= (gids > 0) & layer.is_shown
    used, which = np.unique(gids[gids > 0], return_inverse=True)
    sprites = [as_read(palette.sprite(gid), layer, palette) for gid in used.tolist()]
    own_cells = np.argwhere(gids)[:, ::-1]
    cells, tiles = _moved(own_cells, sprites, which, layer, palette)
    moves_tiles = not np.array_equal(cells, own_cells)
    is_known = tiles != UNKNOWN
    if layer.is_collision:
        blocks = np.isin(tiles, palette.legend.solid) | (~is_known & (not layer.is_selected))
        drawn = is_known & (layer.is_shown or layer.is_selected)
        boxes = Placed(cells[blocks], tiles[blocks], blocks=True)
        return [Placed(cells[drawn], tiles[drawn]), boxes], moves_tiles
    drawn = is_known | (not palette.is_described)
    return [Placed(cells[drawn], tiles[drawn])], moves_tiles


def as_read(sprite: Sprite, layer: Layer, palette: Palette) -> Sprite:
    """Return a sprite with the tile that it stands for on this layer."""
    if sprite.is_given:
        return sprite
    tile = palette.choose(layer.traits(sprite), sprite.tile)
    if tile == sprite.tile:
        return sprite
    return attrs.evolve(sprite, tile=UNKNOWN if tile is None else tile, corners=None)


def _moved(
    cells: Ints, sprites: list[Sprite], which: Ints, layer: Layer, palette: Palette
) -> tuple[Ints, Ints]:
    """Return the cells in which a layer's tiles count, and the game's tile in each."""
    size, offset, grid = palette.map_size, layer.offset, palette.grid
    corners = [sprite.corners for sprite in sprites if sprite.corners]
    if (offset / grid % 1 == 0.5).all() and len(corners) == len(sprites) > 0:
        return _under_corners(cells + (offset // grid).astype(int), np.array(corners)[which], size)
    counts = layer.is_collision or not palette.is_described
    shifts = np.zeros((len(sprites), 2), int)
    for number, sprite in enumerate(sprites):
        if counts or sprite.tile != UNKNOWN:
            shifts[number] = _shift(sprite, offset, grid, palette.is_isometric)
    tiles = np.array([sprite.tile for sprite in sprites], int)[which]
    if shifts.any():
        cells = cells + shifts[which]
        read = cells[counts | (tiles != UNKNOWN)]
        if (read < 0).any() or (read >= size).any() or len(np.unique(read, axis=0)) < len(read):
            raise LayerError(
                "has tiles that an offset or a tileoffset moves off the map or onto each other"
            )
    return cells, tiles


def _under_corners(first: Ints, corners: Ints, size: Ints) -> tuple[Ints, Ints]:
    """Read a dual grid, whose tiles each lie over four cells, from ``first`` at the top left."""
    cells = (first[:, None] + np.array([[1, 0], [1, 1], [0, 1], [0, 0]])).reshape(-1, 2)
    on_map = ((cells >= 0) & (cells < size)).all(1)
    return cells[on_map], corners.ravel()[on_map]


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
