"""A game in YAML: the keys that its file may have, and the ``Game`` that they describe."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs
from attrs.validators import ge, optional

import rlkernel
from rlkernel_pcgrl.formats import text as text_form
from rlkernel_pcgrl.formats.maps import LineError
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Game, Style
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.movement import Movement
from rlkernel_pcgrl.rules.prefab import Flip, Prefab
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps, Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.room_grid import RoomGrid
from rlkernel_pcgrl.rules.room_statistics import (
    InRoom,
    Loops,
    RoomArea,
    RoomExits,
    Rooms,
    RoomsBetween,
)
from rlkernel_pcgrl.rules.selectors import Selector
from rlkernel_pcgrl.rules.statistics import Count, Function, Nearest, Regions, Route, Statistic
from rlkernel_pcgrl.rules.tiles import FREE_SYMBOL, Legend, Tile

Importer: TypeAlias = Callable[[str, str], Callable[..., Any]]
"""From a file or module, and a name in it, to the function."""
Reader: TypeAlias = Callable[[str], str]
"""From the name of a file beside the game's, to its text."""

_Names: TypeAlias = str | list[str]
_Places: TypeAlias = str | list[_Names]

_HINT = "a symbol such as # needs quotes, and a range is written 2..5"
_MAX_ID = 100_000


@attrs.frozen(kw_only=True)
class _Selector:
    ids: str | list[str] | None = None
    name: _Names | None = None
    class_: _Names | None = None
    property: _Names | None = None
    wang: _Names | None = None
    collision: bool = False
    layer: _Names | None = None
    tileset: _Names | None = None
    empty: bool = False


@attrs.frozen(kw_only=True)
class _Tile:
    symbol: str
    probability: float = attrs.field(default=0, validator=ge(0))
    passable: bool = True
    opened_by: str | None = None
    uses_key: bool = False
    climbable: bool = False
    hangable: bool = False
    deadly: bool = False
    item: bool | None = None
    out_of_reach: bool = False
    matches: _Selector | list[_Selector] | None = None


@attrs.frozen(kw_only=True)
class _Goal:
    want: str
    weight: float | None = attrs.field(default=None, validator=optional(ge(0)))
    # A goal has one of these statistics,
    count: _Names | None = None
    regions: _Names | None = None
    nearest: _Places | None = None
    route: _Places | None = None
    gates: _Names | None = None
    detour: _Names | None = None
    unreachable: _Names | None = None
    reach: _Names | None = None
    jumps: _Places | None = None
    traps: _Places | None = None
    rooms: _Names | None = None
    loops: Literal["rooms"] | None = None
    room_area: _Names | None = None
    room_exits: _Names | None = None
    in_room: _Names | None = None
    rooms_between: _Places | None = None
    prefab: _Names | None = None
    function: str | None = None
    # and whichever of these that statistic takes.
    through: _Names | None = None
    between: _Places | None = None
    from_: _Names | None = None
    with_: _Names | None = None
    flip: Flip | None = None
    needs_one: _Places | None = None


_STATISTICS: dict[str, tuple[Callable[..., Statistic], str | None]] = {
    "count": (Count, None),
    "regions": (Regions, None),
    "nearest": (Nearest, "through"),
    "route": (Route, "through"),
    "gates": (Gates, "between"),
    "detour": (Detour, "between"),
    "unreachable": (Unreachable, "from"),
    "reach": (Reach, None),
    "jumps": (Jumps, "through"),
    "traps": (Traps, None),
    "rooms": (Rooms, None),
    "loops": (Loops, None),
    "room_area": (RoomArea, None),
    "room_exits": (RoomExits, None),
    "in_room": (InRoom, "with"),
    "rooms_between": (RoomsBetween, None),
    "prefab": (Prefab, "flip"),
    "function": (Function, "needs_one"),
}
"""Each statistic's class, and the further key that it takes."""
_PARAMETERS = {"from": "start", "with": "with_"}
"""The names in Python of the keys that are reserved words there."""


@attrs.frozen(kw_only=True)
class _Rooms:
    size: str
    new: int = attrs.field(default=0, validator=attrs.validators.ge(0))


@attrs.frozen(kw_only=True)
class _Game:
    size: str
    tiles: dict[str, _Tile]
    goals: dict[str, _Goal]
    movement: Movement = Game.movement
    style: Style = Game.style
    examples: _Names | None = None
    art_layers: _Names | None = None
    rooms: _Rooms | None = None


def parse(text: str, file: Path, importer: Importer, reader: Reader) -> type[Game]:
    source = rlkernel.YamlFile(text, file, hint=_HINT)
    given = source.read(_Game)
    tiles: list[Tile] = []
    goals: list[Goal] = []
    with source.at("size"):
        size = notation.parse_size(given.size)
    for name, tile in given.tiles.items():
        with source.at("tiles", name):
            tiles.append(_tile(name, tile))
    with source.at("tiles"):
        legend = Legend(tuple(tiles))
    for name, goal in given.goals.items():
        with source.at("goals", name):
            if rlkernel.fold_name(name) in [rlkernel.fold_name(each.statistic) for each in goals]:
                raise rlkernel.InputError(f"the goal {name!r} is given twice")
            goals.append(_goal(name, goal, legend, importer, reader))
    with source.at("examples"):
        examples = () if given.examples is None else _names(given.examples, "a level file")
    members = attrs.asdict(given, recurse=False) | {"yaml_file": file.name}
    members |= {"size": size, "tiles": legend.tiles, "goals": goals, "examples": examples}
    members["art_layers"] = _names(given.art_layers) if given.art_layers else ()
    if given.rooms:
        with source.at("rooms", "size"):
            size = notation.parse_size(given.rooms.size)
            members["rooms"] = RoomGrid(size=size, new=given.rooms.new)
    cls: type[Game] = type(file.stem, (Game,), members)
    with source.at():
        cls()
    return cls


def _tile(name: str, tile: _Tile) -> Tile:
    listed = [tile.matches] if isinstance(tile.matches, _Selector) else tile.matches or []
    keys: dict[str, Any] = attrs.asdict(tile) | {"matches": map(_selector, listed)}
    return Tile(name, **keys)


def _selector(given: _Selector) -> Selector:
    keys = {key: value for key, value in attrs.asdict(given).items() if value is not None}
    if given.ids is not None:
        keys["ids"] = [number for each in _names(given.ids, "an id") for number in _ids(each)]
    return Selector(**keys)


def _ids(text: str) -> range:
    low, high = notation.parse_range(text)
    if high is None or not 0 <= low <= high <= low + _MAX_ID:
        raise rlkernel.InputError(f"ids are written as [3, 8..15]; got {text!r}")
    return range(low, high + 1)


def _goal(name: str, goal: _Goal, legend: Legend, importer: Importer, reader: Reader) -> Goal:
    keys = {
        key.removesuffix("_"): value
        for key, value in attrs.asdict(goal).items()
        if value is not None and key not in {"want", "weight"}
    }
    if len(kinds := keys.keys() & _STATISTICS) != 1:
        raise rlkernel.InputError(f"the goal {name} needs one of {', '.join(_STATISTICS)}")
    (kind,) = kinds
    cls, further = _STATISTICS[kind]
    if others := keys.keys() - {kind, further}:
        raise rlkernel.InputError(f"{kind} takes no {min(others)}")
    if further in {"between", "from", "with"} and further not in keys:
        raise rlkernel.InputError(f"{kind} needs {further}")
    options: dict[str, object] = {}
    if kind == "prefab":
        files = _names(keys[kind], "a file of drawings")
        keys[kind] = [each for file in files for each in _drawings(file, legend, reader)]
        options = {"flip": goal.flip}
    elif further in keys:
        read = _places if further in {"between", "needs_one"} else _names
        options[_PARAMETERS.get(further, further)] = read(keys[further])
    statistic = cls(*_arguments(kind, keys[kind], importer), **options)
    for names in statistic.named():
        legend.indices(names)
    is_share = "%" in goal.want
    if is_share and kind == "reach":
        raise rlkernel.InputError("reach is a percentage already; write it as in want: 80..")
    low, high = (notation.parse_percentages if is_share else notation.parse_range)(goal.want)
    weight = statistic.weight if goal.weight is None else goal.weight
    return Goal(name, low, high, weight, of=statistic, percent=is_share)


def _arguments(kind: str, value: Any, importer: Importer) -> Sequence[object]:
    """Return the positional arguments of a statistic's class."""
    match kind:
        case "function":
            source, _, name = value.rpartition(":")
            if not (source and name):
                raise rlkernel.InputError("a function is named as FILE.py:NAME or MODULE:NAME")
            return [importer(source, name)]
        case "nearest" | "rooms_between" if len(_places(value)) != 2:
            raise rlkernel.InputError(f"{kind} takes a start and an end, as in [player, monster]")
        case "traps" if len(_places(value)) > 2:
            raise rlkernel.InputError("traps takes a start, or a start and an end")
        case "nearest" | "rooms_between" | "traps":
            return _places(value)
        case "route" | "jumps":
            return [_places(value)]
        case "loops":
            return []
        case "regions" | "rooms" if _is_word(value, "all" if kind == "rooms" else "passable"):
            return []
    return [_names(value)]


def _drawings(file: str, legend: Legend, reader: Reader) -> list[str]:
    try:
        maps = text_form.parse(reader(file).splitlines(), legend)
    except LineError as error:
        raise rlkernel.InputError(f"{file}, line {error.line}: {error}") from error
    if not maps:
        raise rlkernel.InputError(f"{file} holds no drawing")
    symbols = [*legend.symbols, FREE_SYMBOL]
    return ["\n".join("".join(symbols[tile] for tile in row) for row in each) for each in maps]


def _is_word(value: _Names, word: str) -> bool:
    return [*map(rlkernel.fold_name, _names(value))] == [word]


def _names(value: Any, what: str = "a tile's name") -> tuple[Any, ...]:
    """Return a list's items, or a single value as the only one."""
    if not value:
        raise rlkernel.InputError(f"expected {what}, or a list of them")
    return (value,) if isinstance(value, str) else tuple(value)


def _places(value: _Places) -> list[tuple[str, ...]]:
    return list(map(_names, _names(value)))
