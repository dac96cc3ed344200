"""Finding what blocks, harms and can be climbed, from whatever a project says of its tiles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.selectors import Traits
from rlkernel_pcgrl.survey import vocabulary as words
from rlkernel_pcgrl.survey.draft import Entry, Keys, id_ranges
from rlkernel_pcgrl.survey.inventory import FLOOR, WALL, Inventory, Paint, ground_under

# Of two equally specific selectors the first wins, so spikes that also collide are a hazard.
_RULES: dict[str, Keys] = {
    "floor": FLOOR.keys,
    "hazard": {"symbol": "^", "deadly": True, "item": False},
    "ladder": {"symbol": "H", "climbable": True},
    "wall": {"symbol": "#", "passable": False},
    "water": {"symbol": "~", "passable": False},
}
VOID = Entry(
    "void",
    {"symbol": "-", "passable": False, "matches": {"empty": True}},
    "The empty space outside.",
)
_BLUE = 0.6
"""A tile is taken for water if this share of it is blue."""


class Clue(NamedTuple):
    """A reason to take some of a project's tiles for one of the game's."""

    tile: str
    selector: Keys
    source: str
    is_guess: bool = False


def art_layers(inventory: Inventory, *, gravity: bool) -> list[str]:
    """Return the layers that their names put above the player, or behind the level."""
    names = list(
        dict.fromkeys(name for each in inventory.paints for name in each.traits.layers[:1])
    )
    art = [
        name
        for name in names
        if words.OVERLAY.are_in(name) or (gravity and words.BACKDROP.are_in(name))
        if not (words.COLLISION.are_in(name) or _named(name, gravity=False) in {"hazard", "ladder"})
    ]
    # A platformer's solid tiles are often on its foreground.
    return art if len(art) < len(names) else words.BACKDROP.among(art)


def find_clues(
    inventory: Inventory, art: Sequence[str], given: Sequence[Keys], *, gravity: bool
) -> list[Clue]:
    """Return what the user and the project say, with guesses at what neither says."""
    paints = [each for each in inventory.paints if {*art}.isdisjoint(each.traits.layers)]
    clues = [clue for each in paints for clue in _clues(each.traits, gravity=gravity)]
    clues += [
        clue for each in inventory.objects for clue in _object_clues(each.traits, gravity=gravity)
    ]
    if is_stated(clues):
        clues = [each for each in clues if not each.is_guess or each.tile not in {"wall", "water"}]
    elif not any(each.tile in {"wall", "water"} for each in clues):
        clues += _unnamed_values(paints) or ([] if gravity else _blue_tiles(inventory, paints))
    if given:
        clues = [each for each in clues if not (each.is_guess and each.tile == "wall")]
    return [*(Clue("wall", selector, "--wall") for selector in given), *clues]


def is_stated(clues: Sequence[Clue]) -> bool:
    """Whether what blocks is known, and not guessed."""
    return any(each.tile == "wall" and not each.is_guess for each in clues)


def _clues(traits: Traits, *, gravity: bool) -> Iterator[Clue]:
    for name, value in traits.properties.items():
        yield from _property_clues(name, str(value), gravity=gravity)
    if traits.collision:
        yield Clue("wall", {"collision": True}, "collision shapes")
    own = _named(traits.class_, gravity=gravity)
    if collision := [name for name in traits.layers if _says_wall(name)]:
        yield Clue("wall", {"layer": collision[0]}, f"the layer {collision[0]}")
        if own and own != "wall":
            yield Clue(own, {"class": traits.class_}, f"the name {traits.class_}")
        elif not own and words.FLOOR.are_in(traits.class_):
            yield Clue("floor", {"class": traits.class_}, f"the name {traits.class_}")
        return
    is_value = not traits.tileset
    if own or (is_value and words.GROUND.are_in(traits.class_)):
        is_guess = not (is_value or _says_wall(traits.class_))
        yield Clue(own or "floor", {"class": traits.class_}, f"the name {traits.class_}", is_guess)
    for key, noun, labels in [("wang", "terrain", traits.wang), ("layer", "layer", traits.layers)]:
        for label in labels:
            if (tile := _named(label, gravity=gravity)) and not (key == "layer" and own):
                yield Clue(tile, {key: label}, f"the {noun} {label}", is_guess=True)


def _object_clues(traits: Traits, *, gravity: bool) -> Iterator[Clue]:
    if (tile := _named(traits.class_, gravity=gravity)) in {"hazard", "ladder"}:
        yield Clue(tile, {"class": traits.class_}, f"the objects of {traits.class_}")
    for key, labels in [("class", [traits.class_]), ("layer", traits.layers[:1])]:
        for label in filter(_says_wall, labels):
            yield Clue("wall", {key: label}, f"the objects of {label}")
    for name, value in traits.properties.items():
        if _says_collision(name) and str(value).lower() == "true":
            yield Clue("wall", {"property": name}, f"the property {name}")


def _property_clues(name: str, value: str, *, gravity: bool) -> Iterator[Clue]:
    test, source = {"property": f"{name}={value}"}, f"the property {name}"
    if value.lower() in {"false", "0"}:
        if words.WALKABLE.are_in(name):
            yield Clue("wall", test, source)
    elif value.lower() in {"true", "1", "yes"}:
        if tile := _named(name, gravity=gravity):
            yield Clue(tile, {"property": name}, source, is_guess=not _says_collision(name))
    elif tile := _named(value, gravity=gravity):
        yield Clue(tile, test, source, is_guess=not _says_collision(value))


def _says_collision(label: str) -> bool:
    return words.COLLISION.are_in(label) and not words.NEGATION.are_in(label)


def _says_wall(label: str) -> bool:
    return _says_collision(label) or label.lower() in {"wall", "walls"}


def _named(label: str, *, gravity: bool) -> str | None:
    """Return the tile that a label speaks of, if any."""
    if words.NEGATION.are_in(label) or words.SCENERY.are_in(label):
        return None
    meanings = [
        (words.HAZARD, "hazard"),
        (words.LADDER, "ladder" if gravity else "floor"),
        (words.BRIDGE, "wall" if gravity else "floor"),
        (words.COLLISION, "wall"),
        (words.WATER, "hazard" if gravity else "water"),
        (words.FOOTING, "wall") if gravity else (words.GROUND, None),
        (words.WALL, "wall"),
    ]
    return next((tile for known, tile in meanings if known.are_in(label)), None)


def _unnamed_values(paints: Sequence[Paint]) -> list[Clue]:
    """Guess that the first IntGrid value is the wall, as it is in a new LDtk project."""
    for _, _, traits in paints:
        if traits.id == 1 and not (traits.tileset or words.GROUND.are_in(traits.class_)):
            selector = {"layer": traits.layers[0], "ids": "1"}
            return [Clue("wall", selector, "the first IntGrid value", is_guess=True)]
    return []


def _blue_tiles(inventory: Inventory, paints: Sequence[Paint]) -> list[Clue]:
    """Guess that the bottom layer's blue tiles are water, if there is land too."""
    ground = [each for each in paints if each.layer == paints[0].layer and each.traits.tileset]
    blue = []
    for paint in ground:
        red, green, deep, alpha = np.asarray(inventory.picture(paint), int).reshape(-1, 4).T
        if ((deep > red + 60) & (deep > green) & (alpha > 0)).mean() >= _BLUE:
            blue.append(paint)
    return _by_id("water", blue, "their colour") if len(blue) < len(ground) else []


def bridges(inventory: Inventory, game: Game) -> list[Clue]:
    """Guess that what lies on the water under a start or an exit is a bridge or a pier."""
    assert game.project
    water, found = game.legend.find("water"), set()
    for example in game.project.examples:
        above = (example.layers != 0).cumsum(0) > 1
        decks, _ = scipy.ndimage.label(above.any(0) & (example.terrain == water))
        for each in example.objects:
            (x, y), labels = each.cell, (each.traits.class_, each.traits.name)
            is_stop = any(
                known.are_in(*labels) for known in (words.PLAYER, words.SPAWN, words.EXIT)
            )
            if is_stop and ground_under(each, example) is not None and decks[y, x]:
                layers, *_ = cells = np.nonzero(above & (decks == decks[y, x]))
                found |= set(zip(layers.tolist(), example.layers[cells].tolist(), strict=True))
    paints = [each for each in inventory.paints if each[:2] in found]
    return _by_id("floor", paints, "a start or an exit that stands on these")


def _by_id(tile: str, paints: Sequence[Paint], source: str) -> list[Clue]:
    ids = defaultdict(list)
    for _, _, traits in paints:
        if traits.id is not None and traits.tileset:
            ids[traits.tileset].append(traits.id)
    return [
        Clue(tile, {"tileset": name, "ids": id_ranges(each)}, source, is_guess=True)
        for name, each in ids.items()
    ]


def tiles(clues: Sequence[Clue]) -> list[Entry]:
    """Return the game's terrain, with each tile's selectors and where they came from."""
    entries = []
    for name, rules in _RULES.items():
        own = list({repr(each.selector): each for each in clues if each.tile == name}.values())
        if own:
            keys = {**rules, "matches": _merged([each.selector for each in own])}
            entries.append(Entry(name, keys, _sources(own)))
        elif name == "wall":
            advice = "No wall was found. Name yours here, as in matches: {ids: [3, 8..15]}."
            entries.append(Entry(name, WALL.keys, advice))
        elif name == "floor":
            entries.append(Entry(name, rules, "Whatever no other tile matches."))
    return entries


def _merged(selectors: Sequence[Keys]) -> list[Keys]:
    """Join the selectors that have one key, and the same one."""
    values: dict[str, list[object]] = defaultdict(list)
    others = []
    for selector in selectors:
        (key, value), *more = selector.items()
        if more or isinstance(value, list):
            others.append(selector)
        else:
            values[key].append(value)
    return [*({key: each} for key, each in values.items()), *others]


def _sources(clues: Sequence[Clue]) -> str:
    sentences = []
    for opening, is_guess in [("From", False), ("A guess, from", True)]:
        if sources := dict.fromkeys(each.source for each in clues if each.is_guess == is_guess):
            sentences.append(f"{opening} {', '.join(sources)}.")
    return " ".join(sentences)


def has_void(game: Game) -> bool:
    """Whether the empty space of a game with ``VOID`` is its outside, and not its floor."""
    assert game.project
    examples, void = game.project.examples, game.legend.void
    cells = np.concatenate([each.terrain.ravel() for each in examples])
    under = [ground_under(each, example) for example in examples for each in example.objects]
    is_walked = under.count(void) > under.count(game.legend.floor)
    floor = (cells == game.legend.floor).sum()
    return bool(0 < (cells == void).sum() < 20 * floor and not is_walked)
