"""Drawing an LDtk level from the tiles and entities that it holds."""

import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import rlkernel
from rlkernel_pcgrl.formats.ldtk import aseprite
from rlkernel_pcgrl.formats.ldtk.entities import offset_of
from rlkernel_pcgrl.formats.ldtk.tilesets import Tileset, tilesets_of
from rlkernel_pcgrl.formats.maps import Document

_LETTER = 12
"""The pixels that an entity needs to show its initial."""


class Renderer:
    def __init__(self, definitions: Document, folder: Path) -> None:
        self._folder, self._tilesets = folder, tilesets_of(definitions)
        self._layers = {each["uid"]: each for each in definitions["layers"]}
        self._entities = {each["uid"]: each for each in definitions["entities"]}
        self._atlases: dict[int, Image.Image] = {}
        self._sprites: dict[tuple[int, int, int, int, float], Image.Image] = {}

    def draw(self, level: Document) -> Image.Image:
        size = level["pxWid"], level["pxHei"]
        image = Image.new("RGBA", size, level["__bgColor"])
        for layer in reversed(level["layerInstances"]):
            if layer["visible"]:
                sheet = Image.new("RGBA", size)
                self._draw_layer(layer, sheet)
                image.alpha_composite(_faded(sheet, layer["__opacity"]))
        return image

    def _draw_layer(self, layer: Document, sheet: Image.Image) -> None:
        definition, (left, top) = self._layers[layer["layerDefUid"]], offset_of(layer).tolist()
        side, uid = layer["__gridSize"], layer["__tilesetDefUid"]
        if layer["intGridCsv"] and not (definition["autoRuleGroups"] and uid in self._tilesets):
            values = np.reshape(layer["intGridCsv"], (layer["__cHei"], layer["__cWid"]))
            for each in definition["intGridValues"]:
                for y, x in (np.argwhere(values == each["value"]) * side + [top, left]).tolist():
                    sheet.paste(each["color"], (x, y, x + side, y + side))
        for tile in [*layer["autoLayerTiles"], *layer["gridTiles"]]:
            (column, row), (x, y) = tile["src"], tile["px"]
            sprite = self._sprite(uid, column, row, tile["f"], tile["a"])
            # A tile of another size than the layer's cells keeps its pivot in place.
            x += round(definition["tilePivotX"] * (side - sprite.width))
            y += round(definition["tilePivotY"] * (side - sprite.height))
            sheet.alpha_composite(sprite, (left + x, top + y))
        for entity in layer["entityInstances"]:
            sprite = self._figure(entity)
            x, y = np.subtract(entity["px"], np.multiply(entity["__pivot"], sprite.size)).round()
            sheet.alpha_composite(sprite, (left + int(x), top + int(y)))

    def _sprite(self, uid: int, x: int, y: int, flips: int, alpha: float) -> Image.Image:
        if (key := (uid, x, y, flips, alpha)) not in self._sprites:
            side = self._tilesets[uid].side
            sprite = self._atlas(uid).crop((x, y, x + side, y + side))
            sprite = ImageOps.mirror(sprite) if flips & 1 else sprite
            self._sprites[key] = _faded(ImageOps.flip(sprite) if flips & 2 else sprite, alpha)
        return self._sprites[key]

    def _figure(self, entity: Document) -> Image.Image:
        """Return an entity's tile at its size, or else a shape with its colour and initial."""
        definition, tile = self._entities[entity["defUid"]], entity.get("__tile")
        size = max(1, entity["width"]), max(1, entity["height"])
        tileset = self._tilesets.get(tile["tilesetUid"]) if tile else None
        # The editor's own icons are in no file.
        if tile and tileset and tileset.definition["relPath"]:
            box = tile["x"], tile["y"], tile["x"] + tile["w"], tile["y"] + tile["h"]
            sprite, mode = self._atlas(tile["tilesetUid"]).crop(box), definition["tileRenderMode"]
            if mode.startswith("FullSize"):
                return sprite
            if mode == "Repeat":
                times = size[1] // tile["h"] + 1, size[0] // tile["w"] + 1, 1
                rows = np.tile(np.asarray(sprite), times)
                return Image.fromarray(rows).crop((0, 0, *size))
            resize = {"FitInside": ImageOps.contain, "Cover": ImageOps.fit}.get(mode)
            nearest = Image.Resampling.NEAREST
            return resize(sprite, size, nearest) if resize else sprite.resize(size, nearest)
        figure, colour = Image.new("RGBA", size), entity.get("__smartColor", definition["color"])
        pen = ImageDraw.Draw(figure)
        shape = pen.ellipse if definition["renderMode"] == "Ellipse" else pen.rectangle
        shape(
            (0, 0, size[0] - 1, size[1] - 1),
            None if definition["hollow"] else f"{colour}99",
            colour,
        )
        if min(size) >= _LETTER:
            pen.text((size[0] / 2, size[1] / 2), entity["__identifier"][0], "white", anchor="mm")
        return figure

    def _atlas(self, uid: int) -> Image.Image:
        if uid not in self._atlases:
            self._atlases[uid] = _picture(self._tilesets[uid], self._folder)
        return self._atlases[uid]


def _picture(tileset: Tileset, folder: Path) -> Image.Image:
    """Open a tileset's image, or else make one from the tiles' colours that LDtk has saved."""
    definition = tileset.definition
    file = folder / (definition["relPath"] or "")
    try:
        if file.suffix.lower() in aseprite.SUFFIXES:
            return aseprite.decode(file.read_bytes())
        with Image.open(file) as image:
            return image.convert("RGBA")
    except (OSError, LookupError, ValueError, struct.error, zlib.error):
        if definition["relPath"]:
            message = f"cannot read {file}, so each of its tiles is drawn in one colour"
            warnings.warn(rlkernel.printable(message), stacklevel=1)
    picture = Image.new("RGBA", (definition["pxWid"], definition["pxHei"]))
    digits = (definition.get("cachedPixelData") or {}).get("averageColors") or ""
    for tile in range(len(digits) // 4):
        alpha, *colour = (17 * int(digit, 16) for digit in digits[4 * tile : 4 * tile + 4])
        x, y = tileset.instance(tile, 0, 0, 0)["src"]
        picture.paste((*colour, alpha), (x, y, x + tileset.side, y + tileset.side))
    return picture


def _faded(image: Image.Image, opacity: float) -> Image.Image:
    if opacity < 1:
        image.putalpha(image.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    return image
