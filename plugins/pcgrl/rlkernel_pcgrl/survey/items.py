"""Finding a game's items, keys and doors among a project's objects and entities."""

import enum
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TypeAlias

import attrs

import rlkernel
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import MAX_KEYS
from rlkernel_pcgrl.survey import vocabulary as words
from rlkernel_pcgrl.survey.draft import Entry, Keys
from rlkernel_pcgrl.survey.inventory import ground_under

_Place: TypeAlias = tuple[Artwork, tuple[int, int]]

_MOST_KINDS = 24
_LARGEST = 3
"""An object with a longer side, in cells, is a zone, unless it is a start, an exit or a door."""
_NOT_ITEMS = (words.SCENERY, words.WALL, words.COLLISION, words.HAZARD, words.LADDER)
_RESERVED = ("floor", "wall", "water", "hazard", "ladder", "void", "passable", "all")


class Role(enum.IntEnum):
    """In order of who stays an item, where two share a cell."""

    PLAYER = enum.auto()
    EXIT = enum.auto()
    KEY = enum.auto()
    DOOR = enum.auto()
    PICKUP = enum.auto()
    OTHER = enum.auto()


@attrs.frozen(eq=False)
class Kind:
    """The objects that one of the game's tiles stands for."""

    name: str
    role: Role
    selector: Keys
    members: Sequence[MapObject]
    opened_by: str | None = None
    out_of_reach: bool = False

    @property
    def entry(self) -> Entry:
        keys: dict[str, object] = (
            {"opened_by": self.opened_by} if self.opened_by else {"item": True}
        )
        if self.out_of_reach:
            keys["out_of_reach"] = True
        comment = "An example has one that the player cannot reach." if self.out_of_reach else ""
        return Entry(self.name, keys | {"matches": self.selector}, comment)


def find_kinds(game: Game) -> tuple[list[Kind], list[str]]:
    """Return the items of a game that has only terrain, and notes on objects that stay art."""
    assert game.project
    examples = game.project.examples
    kinds = _grouped([each for example in examples for each in example.objects])
    kinds = sorted([*_locks(kinds), *kinds], key=lambda kind: kind.role)
    chosen: list[Kind] = []
    notes, taken = [], dict[_Place, MapObject]()
    homes = {each: example for example in examples for each in example.objects}
    for kind in kinds:
        claimed = set(taken.values())
        if not (members := [each for each in kind.members if each not in claimed]):
            continue
        places = {(homes[each], each.cell): each for each in members}
        if kind.role == Role.DOOR and kind.opened_by not in [each.name for each in chosen]:
            problem = "no key opens it"
        elif any(ground_under(each, homes[each]) not in game.legend.passable for each in members):
            problem = "one stands where the player cannot"
        elif len(places) < len(members) or places.keys() & taken.keys():
            problem = "one shares its cell with another item"
        elif kind.role == Role.OTHER and _lie_in_patches(places.keys()):
            problem = "they lie in patches, as ground does"
        elif len(chosen) == _MOST_KINDS:
            problem = f"there are {_MOST_KINDS} kinds of item already"
        else:
            chosen.append(attrs.evolve(kind, name=_free_name(kind, chosen)))
            taken |= places
            continue
        notes.append(f"{kind.name} is copied with the art and not checked, since {problem}.")
    return chosen, notes


def _lie_in_patches(places: Collection[_Place]) -> bool:
    steps = [(1, 0), (-1, 0), (0, 1), (0, -1)]
    touching = sum(
        any((home, (x + right, y + down)) in places for right, down in steps)
        for home, (x, y) in places
    )
    return touching >= max(10, 0.9 * len(places))


def _grouped(objects: Sequence[MapObject]) -> list[Kind]:
    groups: dict[tuple[str, str], list[MapObject]] = defaultdict(list)
    for each in objects:
        if each.tile is None and (label := _label(each)):
            groups[label].append(each)
    return [
        Kind(_slug(label), role, {key: label}, members)
        for (key, label), members in groups.items()
        if (role := _role(label) or Role.OTHER) in {Role.PLAYER, Role.EXIT, Role.DOOR}
        or all(max(each.box[2:]) <= _LARGEST for each in members)
    ]


def _label(thing: MapObject) -> tuple[str, str] | None:
    """Return the selector's key and value that say what an object is, unless it is only art."""
    traits = thing.traits
    if _role(traits.class_):
        return "class", traits.class_
    if _role(traits.name) in {Role.PLAYER, Role.EXIT} or (_role(traits.name) and not traits.class_):
        return "name", traits.name
    if traits.class_:
        is_art = any(known.are_in(traits.class_) for known in _NOT_ITEMS)
        return None if is_art else ("class", traits.class_)
    return next((("layer", name) for name in traits.layers[:1] if _role(name)), None)


def _role(label: str) -> Role | None:
    meanings = [
        (words.FIGURE, Role.OTHER),
        (words.DOOR, Role.EXIT if words.EXIT.are_in(label) else Role.DOOR),
        (words.KEY, Role.KEY),
        (words.PICKUP, Role.PICKUP),
        (words.EXIT, Role.EXIT),
        (words.SCENERY, None),
        (words.PLAYER, Role.PLAYER),
        (words.SPAWN, Role.PLAYER),
    ]
    return next((role for known, role in meanings if known.are_in(label)), None)


def _locks(kinds: Sequence[Kind]) -> list[Kind]:
    """Pair doors with keys: by a field's value that they share, or else any door with the key."""
    doors = [kind for kind in kinds if kind.role == Role.DOOR]
    holders = [kind for kind in kinds if kind.role in {Role.KEY, Role.PICKUP}]
    keys = {value: part for kind in holders for value, part in _by_value(kind)}
    found: list[Kind] = []
    paired: dict[str, Kind] = {}
    for door in doors:
        for value, part in _by_value(door):
            is_key = value in keys and (keys[value].role == Role.KEY or words.KEY.are_in(value))
            if is_key and (value in paired or len(paired) < MAX_KEYS):
                label = "-".join(word for word in words.split(value) if word != "key")
                key = paired[value] = attrs.evolve(keys[value], name=f"key-{label}", role=Role.KEY)
                found.append(attrs.evolve(part, name=f"{door.name}-{label}", opened_by=key.name))
    if found:
        return [*paired.values(), *found]
    plain = [kind.name for kind in holders if kind.role == Role.KEY]
    return [attrs.evolve(door, opened_by=plain[0]) for door in doors if len(plain) == 1]


def _by_value(kind: Kind) -> Iterator[tuple[str, Kind]]:
    """Yield each value that a field has in some of a kind's objects, and those objects."""
    parts: dict[tuple[str, str], list[MapObject]] = defaultdict(list)
    for each in kind.members:
        for field, value in each.traits.properties.items():
            if isinstance(value, str) and value.lower() not in {"", "true", "false"}:
                parts[field, value].append(each)
    for (field, value), members in parts.items():
        selector = {**kind.selector, "property": f"{field}={value}"}
        yield value, attrs.evolve(kind, selector=selector, members=members)


def _slug(label: str) -> str:
    return "-".join(words.split(label)) or "item"


def _free_name(kind: Kind, chosen: Sequence[Kind]) -> str:
    """Name the first start ``player`` and the first exit ``exit``, and no two tiles alike."""
    taken = {rlkernel.fold_name(name) for name in (*_RESERVED, *(each.name for each in chosen))}
    usual = [kind.role.name.lower()] if kind.role in {Role.PLAYER, Role.EXIT} else []
    options = [*usual, kind.name, *(f"{kind.name}-{n}" for n in range(2, _MOST_KINDS + 3))]
    return next(name for name in options if rlkernel.fold_name(name) not in taken)
