"""Parsing a YAML game. It reads the parser's nodes, so that each error has a line number."""

import contextlib
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import yaml

import rlkernel
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Game, Goal, Style
from rlkernel_pcgrl.rules.movement import Movement
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps, Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.statistics import Count, Function, Nearest, Regions, Route, Statistic
from rlkernel_pcgrl.rules.tiles import Legend, Names, Tile

Importer: TypeAlias = Callable[[str, str], Callable[..., Any]]
"""From a file or module, and a name in it, to the function."""

_STATISTICS: dict[str, tuple[list[str], list[str]]] = {
    "count": ([], []),
    "regions": ([], []),
    "nearest": ([], ["through"]),
    "route": ([], ["through"]),
    "gates": (["between"], []),
    "detour": (["between"], []),
    "unreachable": (["from"], []),
    "reach": ([], []),
    "jumps": ([], ["through"]),
    "traps": ([], []),
    "function": ([], ["needs-one"]),
}
"""Each kind, with the further keys that it needs and those that it may have."""
_TILE_FLAGS = ["passable", "climbable", "hangable", "deadly", "item", "out_of_reach"]


class _NodeError(Exception):
    def __init__(self, node: yaml.Node, message: object) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {message}")


def parse(text: str, file: Path, importer: Importer) -> type[Game]:
    try:
        root = yaml.compose(text, yaml.BaseLoader)
        if root is None:
            raise rlkernel.InputError(f"{file} is empty; a game needs size, tiles and goals")
        return _game(root, file.stem, importer)
    except _NodeError as error:
        raise rlkernel.InputError(f"{file}, {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "a symbol such as # needs quotes, and indents are spaces"
        raise rlkernel.InputError(f"{file}, line {line}: {error.problem} ({hint})") from None
    except (yaml.YAMLError, RecursionError):
        raise rlkernel.InputError(f"{file} is not YAML text; save it as UTF-8") from None


def _game(root: yaml.Node, name: str, importer: Importer) -> type[Game]:
    fields = _fields(root, ["size", "tiles", "goals"], ["movement", "examples", "style"])
    with _at(fields["size"]):
        size = notation.parse_size(_text(fields["size"]))
    with _at(fields["tiles"]):
        legend = Legend(tuple(_tile(*entry) for entry in _entries(fields["tiles"]).items()))
    goals = [_goal(*entry, legend, importer) for entry in _entries(fields["goals"]).items()]
    members: dict[str, object] = {"size": size, "tiles": legend.tiles, "goals": goals}
    if "movement" in fields:
        jumps = {"jump_height": _whole, "jump_length": _whole}
        members["movement"] = _build(
            Movement, fields["movement"], gravity=_flag, pit=_flag, **jumps
        )
    if "style" in fields:
        members["style"] = _build(Style, fields["style"], window=_whole, mirror=_flag)
    if "examples" in fields:
        members["examples"] = _names(fields["examples"], "a level file")
    cls: type[Game] = type(name, (Game,), members)
    with _at(root):
        cls()
    return cls


def _tile(name: str, node: yaml.Node) -> Tile:
    fields = _fields(node, ["symbol"], ["probability", "opened_by", *_TILE_FLAGS])
    probability = _number(fields["probability"]) if "probability" in fields else 0
    options: dict[str, Any] = {key: _flag(fields[key]) for key in _TILE_FLAGS if key in fields}
    if "opened_by" in fields:
        options["opened_by"] = _text(fields["opened_by"])
    with _at(node):
        return Tile(name, _text(fields["symbol"]), probability, **options)


def _build(cls: type[object], node: yaml.Node, **readers: Callable[[yaml.Node], object]) -> object:
    """Make ``cls`` from a mapping of optional keys, each with its own reader."""
    options = {key: readers[key](value) for key, value in _fields(node, [], readers).items()}
    with _at(node):
        return cls(**options)


def _goal(name: str, node: yaml.Node, legend: Legend, importer: Importer) -> Goal:
    kinds = [key for key in map(rlkernel.fold_name, _entries(node)) if key in _STATISTICS]
    if len(kinds) != 1:
        raise _NodeError(node, f"the goal {name} needs one of {', '.join(_STATISTICS)}")
    required, optional = _STATISTICS[kinds[0]]
    fields = _fields(node, [kinds[0], *required, "want"], ["weight", *optional])
    with _at(node):
        statistic = _statistic(kinds[0], fields, importer)
        for names in statistic.named():
            legend.indices(names)
        want = _text(fields["want"])
        is_share = "%" in want
        if is_share and kinds[0] == "reach":
            raise _NodeError(node, "reach is a percentage already; write it as in want: 80..")
        ends = notation.parse_percentages(want) if is_share else notation.parse_range(want)
        goal = Goal(name, *ends, of=statistic, percent=is_share)
    return attrs.evolve(goal, weight=_number(fields["weight"])) if "weight" in fields else goal


def _statistic(kind: str, fields: dict[str, yaml.Node], importer: Importer) -> Statistic:
    node = fields[kind]
    through = _names(fields["through"]) if "through" in fields else None
    match kind:
        case "count":
            return Count(_names(node))
        case "regions":
            tiles = _names(node)
            return Regions(None if [*map(rlkernel.fold_name, tiles)] == ["passable"] else tiles)
        case "nearest":
            if len(ends := _places(node)) != 2:
                raise _NodeError(node, "nearest takes a start and an end, as in [player, monster]")
            return Nearest(ends[0], ends[1], through=through)
        case "route":
            return Route(_places(node), through=through)
        case "gates":
            return Gates(_names(node), between=_places(fields["between"]))
        case "detour":
            return Detour(_names(node), between=_places(fields["between"]))
        case "unreachable":
            return Unreachable(_names(node), start=_names(fields["from"]))
        case "reach":
            return Reach(_names(node))
        case "jumps":
            return Jumps(_places(node), through=through)
        case "traps":
            if len(ends := _places(node)) > 2:
                raise _NodeError(node, "traps takes a start, or a start and an end")
            return Traps(*ends)
    source, _, name = _text(node).rpartition(":")
    if not (source and name):
        raise _NodeError(node, "a function is named as FILE.py:NAME or MODULE:NAME")
    needs_one = _places(fields["needs-one"]) if "needs-one" in fields else ()
    return Function(importer(source, name), needs_one=needs_one)


@contextlib.contextmanager
def _at(node: yaml.Node) -> Iterator[None]:
    try:
        yield
    except rlkernel.InputError as error:
        raise _NodeError(node, error) from None


def _entries(node: yaml.Node) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _NodeError(node, "expected keys with values")
    _refuse_commas(node)
    seen = set()
    for key, _ in node.value:
        if (name := rlkernel.fold_name(_text(key))) in seen:
            raise _NodeError(key, f"{key.value!r} is given twice")
        seen.add(name)
    return {key.value: value for key, value in node.value}


def _refuse_commas(node: yaml.MappingNode) -> None:
    """Refuse a number with a comma. Within braces, YAML reads ``0,66`` as 0 and a key, 66."""
    for (key, value), following in itertools.zip_longest(node.value, node.value[1:]):
        text = value.value if isinstance(value, yaml.ScalarNode) else ""
        if following and following[1].value == "":
            text += f",{following[0].value}"
        if re.fullmatch(r"[\d.]*\d, ?\d[\d.]*", text):
            is_range = rlkernel.fold_name(_text(key)) == "want"
            advice = "1000, or a range as 2..5" if is_range else "a decimal point, as in 0.66"
            raise _NodeError(value, f"the number {text} has a comma; write {advice}")


def _fields(
    node: yaml.Node, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, yaml.Node]:
    allowed = {rlkernel.fold_name(key): key for key in (*required, *optional)}
    entries = _entries(node)
    for key, _ in node.value:
        if rlkernel.fold_name(key.value) not in allowed:
            hint = rlkernel.suggest(key.value, allowed.values())
            raise _NodeError(key, f"unknown key {key.value!r}; {hint}")
    fields = {allowed[rlkernel.fold_name(key)]: value for key, value in entries.items()}
    if missing := [key for key in required if key not in fields]:
        raise _NodeError(node, f"{missing[0]} is missing")
    return fields


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _NodeError(node, "expected a single value")
    return str(node.value)


def _number(node: yaml.Node) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(_text(node))) < math.inf:
            return number
    raise _NodeError(node, f"expected a number of 0 or more, got {node.value!r}")


def _whole(node: yaml.Node) -> int:
    if not (number := _number(node)).is_integer():
        raise _NodeError(node, f"expected a whole number, got {node.value!r}")
    return int(number)


def _flag(node: yaml.Node) -> bool:
    flag = yaml.SafeLoader.bool_values.get(_text(node).lower())
    if flag is None:
        raise _NodeError(node, f"expected true or false, got {node.value!r}")
    return bool(flag)


def _items(node: yaml.Node, what: str = "a tile's name") -> list[yaml.Node]:
    if not node.value:
        raise _NodeError(node, f"expected {what}, or a list of them")
    return node.value if isinstance(node, yaml.SequenceNode) else [node]


def _names(node: yaml.Node, what: str = "a tile's name") -> tuple[str, ...]:
    return tuple(map(_text, _items(node, what)))


def _places(node: yaml.Node) -> list[Names]:
    return list(map(_names, _items(node)))
