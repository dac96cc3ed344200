"""Pictures of how a project's maps were read, and of its tiles with their ids."""

import itertools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from rlkernel_pcgrl.evaluation.checking import check_map
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.survey.inventory import Inventory

_PAPER, _INK, _ITEM = "#20242c", "#ffffff", "#ffe14d"
_TINTS = {
    "wall": "#ff2a2a",
    "water": "#00e5ff",
    "hazard": "#ff9500",
    "ladder": "#3dff6e",
    "void": "#b45cff",
}
_WIDTH, _GAP, _LINE = 1400, 10, 20
_MOST_MAPS = 12
_CELL, _THUMBNAIL = 24, 48
"""In pixels."""


def reading(game: Game) -> Image.Image:
    """Draw the examples in their art, with their terrain tinted, and their items and route."""
    assert game.project
    shown = list(zip(game.project.examples, game.example_levels, strict=True))[:_MOST_MAPS]
    maps = [_marked(game.project.draw(art), check_map(level, game)) for art, level in shown]
    legend = [_key(game, tile) for tile in range(len(game.legend))]
    return _page([legend, maps])


def tiles(inventory: Inventory) -> Image.Image:
    """Draw each tile that the maps use above its id, by layer and tileset."""
    groups: dict[str, dict[int, Image.Image]] = {}
    for paint in inventory.paints:
        if (traits := paint.traits).tileset and traits.id is not None:
            group = groups.setdefault(f"layer {traits.layers[0]}, tileset {traits.tileset}", {})
            if traits.id not in group:
                group[traits.id] = _thumbnail(inventory.picture(paint))
    sections = []
    for title, group in groups.items():
        sections += [[_text(title)], [_captioned(group[n], str(n)) for n in sorted(group)]]
    return _page(sections)


def _thumbnail(tile: Image.Image) -> Image.Image:
    size = (_THUMBNAIL, _THUMBNAIL)
    backing = Image.new("RGBA", size, "#9098a4")
    return Image.alpha_composite(backing, tile.resize(size, Image.Resampling.NEAREST))


def _marked(art: Image.Image, level: Level) -> Image.Image:
    (height, width), legend = level.map.shape, level.game.legend
    side = max(4, min(_CELL, _WIDTH // max(height, width)))
    image = art.resize((width * side, height * side), Image.Resampling.BOX)
    tints = np.zeros((len(legend), 4), np.uint8)
    for name, colour in _TINTS.items():
        if (tile := legend.find(name)) is not None:
            tints[tile] = *ImageColor.getrgb(colour), 110
    tint = Image.fromarray(tints[level.map]).resize(image.size, Image.Resampling.NEAREST)
    image.alpha_composite(tint)
    pen = ImageDraw.Draw(image)
    pen.line(((level.route[:, ::-1] + 0.5) * side).ravel().tolist(), _INK, 2)
    for y, x in np.argwhere(np.isin(level.map, level.game.items)).tolist():
        _disc(pen, x * side, y * side, side, legend.symbols[level.map[y, x]])
    return image


def _disc(pen: ImageDraw.ImageDraw, left: int, top: int, side: int, symbol: str) -> None:
    pen.ellipse((left, top, left + side - 1, top + side - 1), _ITEM, _PAPER)
    font = ImageFont.load_default(side * 0.75)
    pen.text((left + side / 2, top + side / 2), symbol, _PAPER, font, "mm")


def _key(game: Game, tile: int) -> Image.Image:
    """Draw one tile of the legend."""
    name = game.legend.names[tile]
    image = _text(name, indent=_LINE + 4)
    pen = ImageDraw.Draw(image)
    if tile in game.items:
        _disc(pen, 0, 0, _LINE, game.legend.symbols[tile])
    else:
        pen.rectangle((0, 0, _LINE - 1, _LINE - 1), _TINTS.get(name), _INK)
    return image


def _text(text: str, indent: int = 0) -> Image.Image:
    font = ImageFont.load_default(14)
    image = Image.new("RGBA", (indent + int(font.getlength(text)) + 2, _LINE))
    ImageDraw.Draw(image).text((indent, _LINE / 2), text, _INK, font, "lm")
    return image


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    text = _text(caption)
    image = Image.new("RGBA", (max(picture.width, text.width), picture.height + _LINE))
    image.paste(picture)
    image.paste(text, (0, picture.height))
    return image


def _page(sections: Sequence[Sequence[Image.Image]]) -> Image.Image:
    """Lay pictures out in rows. Each section begins a new one."""
    corners, right, bottom = [], _GAP, 0
    for section in sections:
        x, y = _GAP, bottom + _GAP
        for image in section:
            if x > _GAP and x + image.width > _WIDTH:
                x, y = _GAP, bottom + _GAP
            corners.append((x, y))
            x += image.width + _GAP
            right, bottom = max(right, x), max(bottom, y + image.height)
    page = Image.new("RGBA", (right, bottom + _GAP), _PAPER)
    for image, corner in zip(itertools.chain(*sections), corners, strict=True):
        page.alpha_composite(image, corner)
    return page.convert("RGB")
