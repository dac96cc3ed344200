"""Contact sheets: numbered pictures of many levels, under a legend."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.formats import art, picture, projects
from rlkernel_pcgrl.formats.art import SIDE
from rlkernel_pcgrl.formats.painter import Painter
from rlkernel_pcgrl.formats.sprites import PALETTE
from rlkernel_pcgrl.rules.artwork import Artwork
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level

_GAP = 16
_CAPTION = 20
_CAPTION_WIDTH = 128
_LEGEND_WIDTH = 900
"""A legend wraps at this, unless the levels below it are wider."""
_DIVISORS = (1, 2, 4, 6, 12, 24)
"""By these in turn a cell's side is divided, until the sheet is small enough."""
_LEAST_LENGTH = 256
"""No level is shrunk to fewer pixels than this along its longer side."""

_Size = tuple[int, int]


class Limit(NamedTuple):
    """A sheet's area in pixels."""

    wanted: int
    """Above this, large levels are drawn smaller."""
    most: int


_PNG = Limit(40_000_000, 170_000_000)  # Pillow, and many viewers, refuse to open more.


@attrs.frozen(eq=False)
class Panel:
    map: Levels
    caption: str
    walls: tuple[int, int]
    """As ``picture.margins`` gives them."""
    route: Ints | None = None
    flawed: bool = False
    art: Artwork | None = None
    unfinished: Flags | None = None
    """The cells in which ``map`` is not yet what ``art`` shows."""

    @classmethod
    def of(cls, level: Level, painter: Painter | None = None) -> Self:
        caption = {True: level.headline, False: "not playable", None: "undecided"}[level.playable]
        flawed = level.meets_every_goal is False
        if painter:
            return cls(level.map, caption, (0, 0), level.route, flawed, projects.artwork_of(level))
        return cls(level.map, caption, picture.margins(level.game, level.map), level.route, flawed)

    def draw(self, game: Game, painter: Painter | None, side: int) -> Image.Image:
        if not (painter and self.art):
            return picture.draw(game, self.map, self.route, side=side, walls=self.walls)
        if self.unfinished is None:
            return picture.draw_in_art(painter, self.art, self.map, self.route, side)
        image, sprites = painter.draw(self.art, side), painter.sprites(side)
        for tiles in (game.terrain_under(self.map), self.map):
            picture.stamp(image, sprites, tiles, self.unfinished)
        return image


class Layout(NamedTuple):
    """The geometry of a sheet, in pixels."""

    size: _Size
    side: int
    """Of one cell."""
    panels: list[_Size]
    """The top left corner of each."""
    entries: list[_Size]
    """That of each tile's entry in the legend."""


def check_size(game: Game, maps: Sequence[Levels], limit: Limit = _PNG) -> None:
    """Refuse levels that are too many for a sheet."""
    if len(maps) * _CAPTION * _CAPTION_WIDTH > limit.most:
        raise _too_many(len(maps))
    _layout(game, [_cells(each.shape, picture.margins(game, each)) for each in maps], limit)


def _too_many(count: int) -> rlkernel.InputError:
    return rlkernel.InputError(
        f"{count:,} levels are too many for one picture; write fewer, or another format"
    )


def _cells(shape: Sequence[int], walls: tuple[int, int]) -> _Size:
    """Return the width and height of a level with its walls."""
    return shape[1] + 2 * walls[0], shape[0] + sum(walls)


def _layout(game: Game, levels: Sequence[_Size], limit: Limit, full: int = SIDE) -> Layout:
    longest = max(map(max, levels))
    sides = [max(1, full // divisor) for divisor in _DIVISORS]
    for side in (side for side in sides if side == full or side * longest >= _LEAST_LENGTH):
        layout = _layout_at(game, levels, side)
        if math.prod(layout.size) <= limit.wanted:
            break
    if math.prod(layout.size) > limit.most:
        raise _too_many(len(levels))
    return layout


def _layout_at(game: Game, levels: Sequence[_Size], side: int) -> Layout:
    boxes = [(max(x * side, _CAPTION_WIDTH), y * side + _CAPTION) for x, y in levels]
    spaced = np.array(boxes) + _GAP
    # About square, and in whole columns where the levels are alike.
    usual = spaced[:, 0].mean()
    across = math.ceil(math.sqrt(spaced.prod(1).sum()) / usual)
    width = max(across * usual, spaced[:, 0].max())
    names = [(SIDE + 6 + round(_font().getlength(tile.name)), SIDE) for tile in game.tiles]
    entries, (legend_right, top) = _flow(names, max(width, _LEGEND_WIDTH), _GAP)
    panels, (right, bottom) = _flow(boxes, width, top)
    return Layout((max(right, legend_right), bottom), side, panels, entries)


def _flow(boxes: Sequence[_Size], width: float, top: int) -> tuple[list[_Size], _Size]:
    """Place boxes in rows as words are. Return their corners, and the far corner of them all."""
    corners, (x, y), (right, bottom) = [], (_GAP, top), (0, top)
    for box_width, box_height in boxes:
        if x > _GAP and x + box_width > width:
            x, y = _GAP, bottom
        corners.append((x, y))
        x += box_width + _GAP
        right, bottom = max(right, x), max(bottom, y + box_height + _GAP)
    return corners, (right, bottom)


def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)


def draw(
    game: Game, panels: Sequence[Panel], limit: Limit = _PNG, painter: Painter | None = None
) -> Image.Image:
    """Draw a sheet. The caption of a level that misses a goal is red."""
    sizes = [_cells(panel.map.shape, panel.walls) for panel in panels]
    layout = _layout(game, sizes, limit, painter.side if painter else SIDE)
    sprites = painter.sprites(SIDE) if painter else art.on_floor(game)
    image, font = Image.new("RGB", layout.size, "white"), _font()
    pen = ImageDraw.Draw(image)
    for tile, sprite, (x, y) in zip(game.tiles, sprites, layout.entries, strict=False):
        image.paste(sprite, (x, y), sprite)
        pen.text((x + SIDE + 6, y + SIDE / 2), tile.name, PALETTE["k"], font, "lm")
    for number, (panel, (x, y)) in enumerate(zip(panels, layout.panels, strict=True), 1):
        level = panel.draw(game, painter, layout.side)
        image.paste(level, (x, y))
        colour = PALETTE["r" if panel.flawed else "k"]
        pen.text((x, y + level.height + 3), f"{number}.  {panel.caption}", colour, font)
    return image


def encode(levels: Sequence[Level]) -> bytes:
    painter = Painter.of(game := levels[0].game)
    return picture.png(draw(game, [Panel.of(level, painter) for level in levels], painter=painter))
