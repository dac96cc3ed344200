"""Pictures of levels, and contact sheets of many."""

import colorsys
import functools
import io
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.sprites import PALETTE, SPRITES
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import Legend

SIDE = 24
_GAP = 16
_CAPTION = 20
_TOP = SIDE + 2 * _GAP
MAX_PIXELS = 170_000_000  # Pillow, and many viewers, refuse to open more.


@attrs.frozen(eq=False)
class Panel:
    map: Levels
    caption: str
    flawed: bool = False

    @classmethod
    def of(cls, level: Level) -> Self:
        caption = level.headline if level.playable else "not playable"
        return cls(level.map, caption, level.meets_every_goal is False)


@functools.cache
def _sprite(legend: Legend, index: int) -> Image.Image:
    """Draw a tile. One with no art is its symbol on a disc, or on a square if it blocks."""
    tile = legend.tiles[index]
    art = SPRITES.get(tile.name, SPRITES["solid" if index == legend.wall else "empty"])
    pixels = [
        [ImageColor.getrgb(PALETTE[top.strip() or floor]) for top, floor in zip(*rows, strict=True)]
        for rows in zip(art, SPRITES["empty"], strict=True)
    ]
    image = Image.fromarray(np.array(pixels, np.uint8)).resize(
        (SIDE, SIDE), Image.Resampling.NEAREST
    )
    if tile.name not in SPRITES and index not in {legend.floor, legend.wall}:
        colour = tuple(
            round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.382 % 1, 0.8, 0.7)
        )
        pen = ImageDraw.Draw(image)
        (pen.ellipse if tile.passable else pen.rectangle)((1, 1, SIDE - 3, SIDE - 3), colour)
        pen.text(
            (SIDE / 2 - 1, SIDE / 2 - 1), tile.symbol, "white", ImageFont.load_default(15), "mm"
        )
    return image


def _tiled(legend: Legend, tiles: Levels) -> Image.Image:
    sprites = np.stack([np.asarray(_sprite(legend, index)) for index in range(len(legend))])
    return Image.fromarray(sprites[tiles].swapaxes(1, 2).reshape(len(tiles) * SIDE, -1, 3))


def strip(legend: Legend) -> Image.Image:
    """Draw every tile, in one row."""
    return _tiled(legend, np.arange(len(legend), dtype=np.int8)[None])


def draw(game: Game, level: Levels) -> Image.Image:
    """Draw one level, inside the wall that surrounds it."""
    return _tiled(game.legend, np.pad(level, 1, constant_values=game.legend.wall))


class Layout(NamedTuple):
    """The geometry of a contact sheet, in pixels."""

    size: tuple[int, int]
    panel: tuple[int, int]
    across: int
    """Panels in a row."""
    entries: list[int]
    """The width of each tile's entry in the legend."""


def layout(game: Game, shape: Sequence[int], count: int, max_pixels: int = MAX_PIXELS) -> Layout:
    """Lay out ``count`` levels of up to ``shape`` (height, width), or refuse too many."""
    rows, columns = (int(side) + 2 for side in shape)
    width, height = columns * SIDE + _GAP, rows * SIDE + _GAP + _CAPTION
    across = min(count, math.ceil(math.sqrt(count * height / width)))
    entries = [SIDE + 6 + round(_font().getlength(tile.name)) + _GAP for tile in game.tiles]
    size = _GAP + max(across * width, sum(entries)), _TOP + math.ceil(count / across) * height
    if math.prod(size) > max_pixels:
        raise rlkernel.InputError(
            f"{count:,} levels are too many for one picture; write fewer, or another format"
        )
    return Layout(size, (width, height), across, entries)


def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)


def sheet(game: Game, panels: Sequence[Panel], max_pixels: int = MAX_PIXELS) -> Image.Image:
    """Draw numbered levels under a legend. The caption of one that misses a goal is red."""
    font, shape = _font(), np.max([panel.map.shape for panel in panels], axis=0)
    size, (width, height), across, entries = layout(game, shape, len(panels), max_pixels)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for index, tile in enumerate(game.tiles):
        x = _GAP + sum(entries[:index])
        image.paste(_sprite(game.legend, index), (x, _GAP))
        pen.text((x + SIDE + 6, _GAP + SIDE / 2), tile.name, PALETTE["k"], font, "lm")
    for index, panel in enumerate(panels):
        x, y = _GAP + index % across * width, _TOP + index // across * height
        image.paste(draw(game, panel.map), (x, y))
        colour = PALETTE["r" if panel.flawed else "k"]
        pen.text(
            (x, y + height - _GAP - _CAPTION + 3), f"{index + 1}.  {panel.caption}", colour, font
        )
    return image


def png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def encode(levels: Sequence[Level]) -> bytes:
    return png(sheet(levels[0].game, list(map(Panel.of, levels))))
