"""Pictures of levels, and contact sheets of many."""

import colorsys
import functools
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.sprites import PALETTE, SPRITES
from rlkernel_pcgrl.games.game import Game
from rlkernel_pcgrl.games.tiles import Tile
from rlkernel_pcgrl.level import Level

_SIDE = 24
_GAP = 16
_CAPTION = 20
_MAX_PIXELS = 170_000_000  # Pillow, and many viewers, refuse to open more.


@functools.cache
def _sprite(tile: Tile, index: int) -> Image.Image:
    """A tile's art. One that has none is a disc of its own colour, with its symbol."""
    art = SPRITES.get(tile.name, SPRITES["solid" if index == 1 else "empty"])
    pixels = [
        [ImageColor.getrgb(PALETTE[top.strip() or floor]) for top, floor in zip(*rows, strict=True)]
        for rows in zip(art, SPRITES["empty"], strict=True)
    ]
    image = Image.fromarray(np.array(pixels, np.uint8)).resize(
        (_SIDE, _SIDE), Image.Resampling.NEAREST
    )
    if tile.name not in SPRITES and index > 1:
        colour = tuple(
            round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.382 % 1, 0.8, 0.7)
        )
        pen = ImageDraw.Draw(image)
        pen.ellipse((1, 1, _SIDE - 3, _SIDE - 3), colour)
        pen.text(
            (_SIDE / 2 - 1, _SIDE / 2 - 1), tile.symbol, "white", ImageFont.load_default(15), "mm"
        )
    return image


def draw(game: Game, level: Levels) -> Image.Image:
    """One level, inside the wall that surrounds it."""
    tiles = (*game.tiles, *game.overlaps)
    sprites = np.stack([np.asarray(_sprite(tile, index)) for index, tile in enumerate(tiles)])
    blocks = sprites[np.pad(level, 1, constant_values=1)]
    return Image.fromarray(blocks.swapaxes(1, 2).reshape(len(blocks) * _SIDE, -1, 3))


def encode(levels: Sequence[Level]) -> bytes:
    """A PNG of numbered levels under a legend. The caption of one that misses a goal is red."""
    game, font = levels[0].game, ImageFont.load_default(13)
    rows, columns = np.max([level.map.shape for level in levels], axis=0) + 2
    width, height = int(columns) * _SIDE + _GAP, int(rows) * _SIDE + _GAP + _CAPTION
    across = min(len(levels), math.ceil(math.sqrt(len(levels) * height / width)))
    entries = [_SIDE + 6 + round(font.getlength(tile.name)) + _GAP for tile in game.tiles]
    top = _SIDE + 2 * _GAP
    size = (
        _GAP + max(across * width, sum(entries)),
        top + math.ceil(len(levels) / across) * height,
    )
    if math.prod(size) > _MAX_PIXELS:
        raise rlkernel.InputError(
            f"{len(levels):,} levels are too many for one picture; write .jsonl or .txt"
        )
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    for index, tile in enumerate(game.tiles):
        x = _GAP + sum(entries[:index])
        sheet.paste(_sprite(tile, index), (x, _GAP))
        pen.text((x + _SIDE + 6, _GAP + _SIDE / 2), tile.name, PALETTE["k"], font, "lm")
    for index, level in enumerate(levels):
        x, y = _GAP + index % across * width, top + index // across * height
        sheet.paste(draw(game, level.map), (x, y))
        colour = PALETTE["r" if level.meets_every_goal is False else "k"]
        pen.text(
            (x, y + height - _GAP - _CAPTION + 3), f"{index + 1}.  {_caption(level)}", colour, font
        )
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG")
    return buffer.getvalue()


def _caption(level: Level) -> str:
    if not level.playable:
        return "not playable"
    headline = level.game.goals[-1].statistic
    return f"{headline} {level.stats[headline]}"
