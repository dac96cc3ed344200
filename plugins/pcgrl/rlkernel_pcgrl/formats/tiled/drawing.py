"""Drawing a Tiled map as a game would show it: its tiles and pictures, without its shapes."""

import functools
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageColor

import rlkernel
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents, tilesets, wang
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.layer_data import WITHOUT_FLIPS

_FLIPS = {
    wang.DIAGONAL: Image.Transpose.TRANSPOSE,
    wang.HORIZONTAL: Image.Transpose.FLIP_LEFT_RIGHT,
    wang.VERTICAL: Image.Transpose.FLIP_TOP_BOTTOM,
}
"""The bits of a global tile id, in the order in which Tiled applies them."""


class _Sprite(NamedTuple):
    image: Image.Image
    tileset: Document

    @property
    def offset(self) -> Pair:
        return documents.pair(self.tileset.get("tileoffset", {}), "x", "y")


def draw(document: Document, folder: Path) -> Image.Image:
    """Draw the cells of a map in Tiled's JSON structure, whose paths start from ``folder``."""
    if (kind := document.get("orientation", "orthogonal")) != "orthogonal":
        raise rlkernel.InputError(f"only orthogonal maps can be drawn, and these are {kind}")
    painter = _Painter(document, folder)
    painter.paint(document, np.zeros(2), np.ones(4))
    return painter.image


class _Painter:
    def __init__(self, document: Document, folder: Path) -> None:
        self._map, self._folder = document, folder
        self._grid = documents.pair(document, "tilewidth", "tileheight")
        size = _whole(self._grid * documents.pair(document, "width", "height"))
        self.image = Image.new("RGBA", size, _colour(document.get("backgroundcolor", "#00000000")))
        self._open, self._picture = functools.cache(_open), functools.cache(_picture)

    def paint(self, layer: Document, offset: Pair, tint: Pair) -> None:
        """Draw a layer, given the offset and the RGBA factors that it has from its groups."""
        if not documents.is_shown(layer):
            return
        offset = offset + documents.pair(layer, "offsetx", "offsety")
        tint = tint * _colour(layer.get("tintcolor", "#ffffff")) / 255
        tint[3] *= layer.get("opacity", 1)
        for each in layer.get("layers", ()):
            self.paint(each, offset, tint)
        if "data" in layer:
            self._paint_tiles(layer, offset, tint)
        if layer.get("image"):
            self._paint_picture(layer, offset, tint)
        objects = layer.get("objects", [])
        if layer.get("draworder") != "index":
            objects = sorted(objects, key=lambda each: each.get("y", 0))
        for each in objects:
            self._paint_object(each, offset, tint)

    def _paint_tiles(self, layer: Document, offset: Pair, tint: Pair) -> None:
        gids = np.reshape(layer["data"], (layer["height"], layer["width"]))
        stamps = {}
        for gid in np.unique(gids[gids > 0]).tolist():
            if sprite := self._sprite(gid, self._map["tilesets"], self._folder):
                is_fitted = sprite.tileset.get("tilerendersize") == "grid"
                box = self._grid if is_fitted else np.array(sprite.image.size, float)
                image, corner = _fitted(sprite, box)
                stamps[gid] = _tinted(image, tint), offset + corner + [0, self._grid[1] - box[1]]
        order = self._map.get("renderorder", "right-down")
        rows = range(len(gids))[:: -1 if order.endswith("up") else 1]
        columns = range(gids.shape[1])[:: -1 if order.startswith("left") else 1]
        for y, x in itertools.product(rows, columns):
            if stamp := stamps.get(gids[y, x]):
                self.image.alpha_composite(stamp[0], _whole(stamp[1] + self._grid * (x, y)))

    def _paint_picture(self, layer: Document, offset: Pair, tint: Pair) -> None:
        file = self._folder / layer["image"]
        image = _tinted(self._picture(file, layer.get("transparentcolor")), tint)
        starts = [
            range(start % step - step, end, step) if layer.get(f"repeat{axis}") else [start]
            for axis, start, step, end in zip(
                "xy", _whole(offset), image.size, self.image.size, strict=True
            )
        ]
        for x, y in itertools.product(*starts):
            self.image.alpha_composite(image, (x, y))

    def _paint_object(self, each: Document, offset: Pair, tint: Pair) -> None:
        entries, folder = self._map["tilesets"], self._folder
        if "template" in each:
            template = self._open(file := folder / each["template"])
            if "gid" not in each and "tileset" in template:
                entries, folder = [template["tileset"]], file.parent
            each = template["object"] | each
        sprite = self._sprite(each.get("gid", 0), entries, folder)
        if not (sprite and documents.is_shown(each)):
            return
        box = documents.pair(each, "width", "height")
        box = np.where(box > 0, box, sprite.image.size)
        image, corner = _fitted(sprite, box)
        centre = corner + np.divide(image.size, 2) - tilesets.anchor_of(sprite.tileset) * box
        if degrees := each.get("rotation", 0):  # It turns clockwise about its position.
            turned = complex(*centre) * np.exp(1j * np.radians(degrees))
            image, centre = (
                image.rotate(-degrees, expand=True),
                np.array([turned.real, turned.imag]),
            )
        corner = offset + documents.pair(each, "x", "y") + centre - np.divide(image.size, 2)
        self.image.alpha_composite(_tinted(image, tint), _whole(corner))

    def _sprite(self, gid: int, entries: list[Document], folder: Path) -> _Sprite | None:
        earlier = [each for each in entries if each["firstgid"] <= gid & WITHOUT_FLIPS]
        if not earlier:
            return None
        tileset = max(earlier, key=lambda each: each["firstgid"])
        number = (gid & WITHOUT_FLIPS) - tileset["firstgid"]
        if "source" in tileset:
            file = folder / tileset["source"]
            tileset, folder = self._open(file), file.parent
        if frames := tilesets.entries(tileset).get(number, {}).get("animation"):
            number = frames[0]["tileid"]
        if not (image := self._cut(tileset, number, folder)):
            return None
        for bit, flip in _FLIPS.items():
            image = image.transpose(flip) if gid & bit else image
        return _Sprite(image, tileset)

    def _cut(self, tileset: Document, number: int, folder: Path) -> Image.Image | None:
        """Return a tile's own picture, or its part of the tileset's."""
        own = tilesets.entries(tileset).get(number, {})
        if not (name := own.get("image") or tileset.get("image")):
            return None
        sheet = self._picture(folder / name, tileset.get("transparentcolor"))
        if "image" in own:
            corner = documents.pair(own, "x", "y")
            size = documents.pair(own, "width", "height", sheet.size)
        else:
            size = documents.pair(tileset, "tilewidth", "tileheight")
            margin, spacing = tileset.get("margin", 0), tileset.get("spacing", 0)
            columns = max(1, (sheet.width - margin + spacing) // (size[0] + spacing))
            corner = margin + (size + spacing) * divmod(number, columns)[::-1]
        return sheet.crop((*_whole(corner), *_whole(corner + size)))


def _fitted(sprite: _Sprite, box: Pair) -> tuple[Image.Image, Pair]:
    """Scale a sprite to a box at the origin, and return it with its top left corner."""
    scale = box / sprite.image.size
    if sprite.tileset.get("fillmode") == "preserve-aspect-fit":
        scale[:] = scale.min()
    size = np.maximum(scale * sprite.image.size, 1)
    image = sprite.image.resize(_whole(size), Image.Resampling.NEAREST)
    return image, (box - size) / 2 + sprite.offset * scale


def _tinted(image: Image.Image, tint: Pair) -> Image.Image:
    factors = tuple((tint * 255).round().astype(int).tolist())
    return ImageChops.multiply(image, Image.new("RGBA", image.size, factors))


def _colour(text: str) -> tuple[int, ...]:
    """Read Tiled's ``#RRGGBB`` or ``#AARRGGBB`` as RGBA."""
    digits = text.removeprefix("#").rjust(8, "f")
    return ImageColor.getrgb(f"#{digits[2:]}{digits[:2]}")


def _whole(pixels: Pair) -> tuple[int, int]:
    x, y = np.floor(pixels + 0.5).tolist()
    return int(x), int(y)


def _open(file: Path) -> Document:
    with documents.reading(file) as document:
        return document


def _picture(file: Path, transparent: str | None) -> Image.Image:
    try:
        with Image.open(file) as image:
            pixels = np.array(image.convert("RGBA"))
    except (OSError, Image.DecompressionBombError) as error:
        raise rlkernel.InputError(f"cannot read the picture {file}") from error
    if transparent:
        pixels[(pixels == _colour(transparent)).all(2)] = 0
    return Image.fromarray(pixels)
