"""Choosing each tile's built-in art, from its rules and the words of its name."""

import colorsys
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from rlkernel_pcgrl.formats.sprites import ACCENTS, PALETTE, SPRITES
from rlkernel_pcgrl.rules import scene
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import Legend, Tile

SIDE = 24
TREASURES = frozenset({"chest", "coin", "gem", "gold", "heart", "potion"})
MONSTERS = frozenset({"bat", "guard", "monster", "scorpion", "spider"})
_WALKED_ON = frozenset({"empty", "grass", "sand", "sky"})
GROUNDS = _WALKED_ON | {"water"}

_SYNONYMS = {
    "brick": "breakable",
    "bridge": "plank platform",
    "chest": "treasure loot",
    "crate": "box",
    "door": "lock",
    "earth": "dirt ground soil",
    "empty": "floor",
    "exit": "end finish goal",
    "gem": "crystal diamond jewel",
    "guard": "knight soldier",
    "heart": "health life",
    "monster": "boss enemies enemy foe ghost goblin orc skeleton slime zombie",
    "player": "hero spawn start",
    "question": "bonus mystery",
    "sand": "path road trail",
    "sky": "air",
    "solid": "wall",
    "spikes": "hazard spike trap",
    "stone": "block boulder mountain pillar rock",
    "tree": "bush forest",
    "water": "lake river sea",
}
_SPRITE_OF = {word: name for name, words in _SYNONYMS.items() for word in words.split()}
_SPRITE_OF |= {name: name for name in SPRITES}
_COLOUR_OF = {name: name for name in ACCENTS} | {"yellow": "gold", "white": "silver"}
_USUAL_ACCENT = {"crate": "brown", "door": "green", "gem": "cyan", "key": "gold"}
_STOOD_ON = {"brick", "earth", "solid", "stone"}


class Look(NamedTuple):
    sprite: str | None
    """``None`` draws the tile's symbol."""
    accent: str = "red"


def looks(game: Game) -> list[Look]:
    return _looks(game.legend, game.movement.gravity)


@functools.cache
def _looks(legend: Legend, gravity: bool) -> list[Look]:
    chosen = [_sprite_name(legend, index, gravity) for index in range(len(legend))]
    accents = _lock_accents(legend, chosen)
    found = []
    for index, (tile, sprite) in enumerate(zip(legend.tiles, chosen, strict=True)):
        accent = accents.get(index) or _named_accent([tile]) or _USUAL_ACCENT.get(sprite or "")
        found.append(Look(sprite, accent or "red"))
    return found


def _words(tile: Tile) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tile.name).lower())


def _sprite_name(legend: Legend, index: int, gravity: bool) -> str | None:
    """Choose by the rules where they say what a tile is, so that no picture misleads."""
    tile = legend.tiles[index]
    named = _named_sprite(_words(tile))
    for has_role, sprite in [
        (tile.opened_by, "gate"),
        (index in legend.locks.values(), "key"),
        (tile.climbable, "ladder"),
        (tile.hangable, "rope"),
    ]:
        if has_role:
            return sprite
    if index == legend.floor:
        return "sky" if gravity else _as_ground(named) or "empty"
    if tile.deadly:
        return named if named and named not in _WALKED_ON | _STOOD_ON else "spikes"
    if index in legend.solid:
        if named in _WALKED_ON:
            return "earth"
        return named or ("solid" if index == legend.wall else None)
    if named == "exit" and gravity:
        return "flag"
    return _as_ground(named) if named in _STOOD_ON else named


def _as_ground(sprite: str | None) -> str | None:
    if sprite == "earth":
        return "sand"
    return sprite if sprite in GROUNDS else None


def _named_sprite(words: Sequence[str]) -> str | None:
    if "pipe" in words:
        top = "top-" * ("top" in words)
        return f"pipe-{top}{'right' if 'right' in words else 'left'}"
    # The last noun is the thing, as in "gold-key", and a colour only describes, as in "key-gold".
    colours_first = sorted(words, key=lambda word: word not in _COLOUR_OF)
    for word in reversed(colours_first):
        if sprite := _SPRITE_OF.get(word) or _SPRITE_OF.get(word.removesuffix("s")):
            return sprite
    return None


def _named_accent(tiles: Sequence[Tile]) -> str | None:
    return next((_COLOUR_OF[w] for tile in tiles for w in _words(tile) if w in _COLOUR_OF), None)


def _lock_accents(legend: Legend, sprites: Sequence[str | None]) -> dict[int, str]:
    """Give each key and its doors a colour of their own: one that they name, or the next free."""
    groups: dict[object, list[int]] = {}
    for door, key in legend.locks.items():
        groups.setdefault(key, [key]).append(door)
    # With no rule to pair them, key2 goes with door2.
    for index, tile in enumerate(legend.tiles):
        is_paired = index in legend.locks or index in legend.locks.values()
        mark = tuple(word for word in _words(tile) if _SPRITE_OF.get(word) != sprites[index])
        if sprites[index] in {"door", "gate", "key"} and mark and not is_paired:
            groups.setdefault(mark, []).append(index)
    named = [_named_accent([legend.tiles[index] for index in each]) for each in groups.values()]
    free = (accent for accent in ACCENTS if accent not in named)
    colours = [accent or next(free, "red") for accent in named]
    return {i: colour for each, colour in zip(groups.values(), colours, strict=True) for i in each}


def cutouts(game: Game) -> list[Image.Image]:
    """Return each tile's RGBA sprite, which is clear where the floor would show."""
    return _cutouts(game.legend, game.movement.gravity)


@functools.cache
def _cutouts(legend: Legend, gravity: bool) -> list[Image.Image]:
    chosen, images = _looks(legend, gravity), []
    pairs = scene.overlaps(legend)
    for index, (tile, look) in enumerate(zip(legend.tiles, chosen, strict=True)):
        if index in pairs and all(chosen[part].sprite for part in pairs[index]):
            images.append(_overlap(*(chosen[part] for part in pairs[index])))
        elif look.sprite is None:
            images.append(_symbol(tile, index, is_round=index not in legend.solid))
        else:
            is_twin = draw(look) in images
            images.append(_with_badge(draw(look), tile.symbol) if is_twin else draw(look))
    return images


def on_floor(game: Game, *, clear_items: bool = False) -> list[Image.Image]:
    """Return opaque sprites, or with items left clear to be drawn over any terrain."""
    floor, clear = cutouts(game)[game.legend.floor], game.items if clear_items else ()
    return [
        sprite if tile in clear else Image.alpha_composite(floor, sprite)
        for tile, sprite in enumerate(cutouts(game))
    ]


def draw(look: Look) -> Image.Image:
    palette = PALETTE | dict(zip("Aa", ACCENTS[look.accent], strict=True)) | {" ": "#00000000"}
    rows = SPRITES[look.sprite or "empty"]
    pixels = [[ImageColor.getcolor(palette[letter], "RGBA") for letter in row] for row in rows]
    small = Image.fromarray(np.array(pixels, np.uint8))
    return small.resize((SIDE, SIDE), Image.Resampling.NEAREST)


def _overlap(lower: Look, upper: Look) -> Image.Image:
    """Draw two tiles in one cell so that both show. A crate turns green on its target."""
    if upper.sprite == "crate":
        return draw(upper._replace(accent="green"))
    return Image.alpha_composite(draw(upper), draw(lower))


def _symbol(tile: Tile, index: int, *, is_round: bool) -> Image.Image:
    image = Image.new("RGBA", (SIDE, SIDE))
    colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.382 % 1, 0.8, 0.7))
    pen = ImageDraw.Draw(image)
    (pen.ellipse if is_round else pen.rectangle)((1, 1, SIDE - 3, SIDE - 3), colour)
    pen.text((SIDE / 2 - 1, SIDE / 2 - 1), tile.symbol, "white", ImageFont.load_default(15), "mm")
    return image


def _with_badge(image: Image.Image, symbol: str) -> Image.Image:
    """Mark a sprite with its tile's symbol, to tell it from an earlier tile's."""
    pen = ImageDraw.Draw(image)
    pen.rectangle((SIDE - 11, SIDE - 12, SIDE - 1, SIDE - 1), PALETTE["k"])
    pen.text((SIDE - 5.5, SIDE - 6), symbol, "white", ImageFont.load_default(11), "mm")
    return image
