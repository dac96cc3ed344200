"""Reading YAML and overrides into a tree of dicts, lists and scalars that are not yet typed."""

import itertools
import re
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import yaml

from rlkernel.data.text import fold_name, read_text
from rlkernel.discovery import registry
from rlkernel.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 32
NO_COMMAS = "write decimals with a point, and thousands with no separator"
QUOTE_TEXT = "; text that begins with a bracket needs quotes of its own, as in \"KEY='[a-z]'\""

_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
_GUESSED_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("int", "float", "timestamp", "merge", "value", "yaml")
}

Source: TypeAlias = str | Path | Mapping[str, Any]
Overrides: TypeAlias = Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


@attrs.frozen
class Scalar:
    """A value as it was written. The option's type decides whether ``007`` is text or a number."""

    text: str
    value: object
    folder: Path
    """What a relative path is relative to."""


class _Loader(yaml.SafeLoader):
    """Safe YAML with decimal numbers: ``010`` is ten, ``1e-4`` a number, and ``1:30`` text."""


class Dumper(yaml.SafeDumper):
    """Quotes the text that ``_Loader`` would read as a number."""


def _construct_int(_loader: _Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 0 if digits.lstrip("+-").startswith(("0x", "0b")) else 10)


def _construct_float(loader: _Loader, node: yaml.ScalarNode) -> float:
    if ":" in node.value:
        raise ValueError("base 60")
    return loader.construct_yaml_float(node)


def _represent_text(dumper: Dumper, text: str) -> yaml.ScalarNode:
    """Double-quote text with control characters, which other YAML styles would fold or lose."""
    style = None if text.isprintable() else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Loader.add_constructor(_INT, _construct_int)
_Loader.add_constructor(_FLOAT, _construct_float)
Dumper.add_representer(str, _represent_text)
for _dialect in (_Loader, Dumper):
    _dialect.add_implicit_resolver(_INT, re.compile(r"[-+]?[0-9][0-9_]*$"), "-+0123456789")
    _dialect.add_implicit_resolver(
        _FLOAT, re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), "-+.0123456789"
    )


def read(source: Source, overrides: Overrides = ()) -> dict[str, Any]:
    """Read a recipe, a file or a mapping into a tree, and apply the overrides in order."""
    tree = _from_python(source) if isinstance(source, Mapping) else _read_file(locate(source))
    if not isinstance(tree, dict):
        raise InputError(f"{source} is not a config: it needs keys such as `trainer:` and `stop:`")
    for override in [overrides] if isinstance(overrides, Mapping | str) else overrides:
        changes = _parse_override(override) if isinstance(override, str) else _from_python(override)
        for key, value in changes.items():
            _override(tree, key.split("."), value)
    return tree


def fold_key(key: str) -> str:
    """Normalise a config key for comparison. ``lr`` is short for ``learning_rate``."""
    folded = fold_name(key)
    return "learning_rate" if folded == "lr" else folded


def locate(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if (path / "config.yaml").is_file():
        raise InputError(f"{path} is a folder; resume it, or run {path / 'config.yaml'} again")
    if path.suffix.lower() in {".yaml", ".yml", ".json"}:
        raise InputError(f"there is no file {path}")
    return registry.find_recipe(Path(source).as_posix())


def _read_file(path: Path) -> Any:
    text = read_text(path, max_bytes=MAX_BYTES)
    return Parser(str(path), path.resolve().parent).parse(text)


@attrs.define
class Parser:
    """Reads the YAML of one file or override, and remembers the line of each key."""

    origin: str
    folder: Path
    hint: str = ""
    """What follows an error in the syntax."""
    lines: dict[tuple[str, ...], int] = attrs.Factory(dict)
    values: int = 0
    loader: _Loader = attrs.Factory(lambda: _Loader(""))

    def parse(self, text: str) -> Any:
        try:
            node = yaml.compose(text, _Loader)
            return None if node is None else self.convert(node, ())
        except RecursionError:
            raise InputError(f"{self.origin} is nested more than {MAX_DEPTH} deep") from None
        except yaml.MarkedYAMLError as error:
            problem = " ".join(filter(None, [error.context, error.problem]))
            if r"'\t'" in problem:
                problem = "YAML allows no tab here; use spaces"
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{self.origin}, line {line}: {problem}{self.hint}") from None
        except yaml.YAMLError as error:
            raise InputError(f"{self.origin}: {str(error).splitlines()[0]}") from None

    def where(self, path: Sequence[str]) -> str:
        """Name the line of the last of these nested keys that the text has."""
        paths = (tuple(map(fold_key, path[:end])) for end in range(len(path), 0, -1))
        line = next((self.lines[each] for each in paths if each in self.lines), None)
        return f"{self.origin}, line {line}" if line else self.origin

    def convert(self, node: yaml.Node, path: tuple[str, ...]) -> Any:
        # Counted while aliases are expanded, since a few lines can stand for a billion values.
        self.values += 1
        if self.values > MAX_VALUES:
            raise InputError(f"{self.origin} holds more than {MAX_VALUES:,} values")
        if len(path) > MAX_DEPTH:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            for before, after in itertools.pairwise(node.value):
                # A list such as [64,64] is meant as one. No number of its own begins with a zero.
                adjacent = after.start_mark.index == before.end_mark.index + 1
                if adjacent and before.tag == after.tag == _INT and re.match(r"0\d", after.value):
                    self.refuse_split_number(before, after)
            return [self.child(item, item, (*path, str(n))) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, path)
        return self.scalar(node)

    def child(self, start: yaml.Node, node: yaml.Node, path: tuple[str, ...]) -> Any:
        self.lines[path] = start.start_mark.line + 1
        return self.convert(node, path)

    def unquoted(self, text: str) -> Scalar | None:
        """Read text as YAML would with no quotes round it."""
        tag = self.loader.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        return Parser.scalar(self, yaml.ScalarNode(tag, text))

    def scalar(self, node: yaml.Node) -> Scalar | None:
        try:
            value = self.loader.construct_object(node)
        except (ValueError, LookupError, AttributeError, yaml.YAMLError):
            if node.tag not in _GUESSED_TAGS:
                raise InputError(f"{self.origin}: the tag {node.tag} is not supported") from None
            value = node.value  # It only looked like a date, a number or one of YAML's signs.
        if not isinstance(value, bool | int | float | None):
            value = node.value
        return None if value is None else Scalar(node.value, value, self.folder)

    def mapping(self, node: yaml.MappingNode, path: tuple[str, ...]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for (_, before), (after, child) in itertools.pairwise(node.value):
            if node.flow_style and child.value == "":
                self.refuse_split_number(before, after)
        for key, child in node.value:
            where = f"{self.origin}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{where}: a key must be a name")
            value = self.child(key, child, (*path, fold_key(key.value)))
            if key.tag == "tag:yaml.org,2002:merge":
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise InputError(f"{where}: << takes a mapping")
                    merged = base | merged
            elif key.value in own:
                raise InputError(f"{where}: the key {key.value!r} is given twice")
            else:
                own[key.value] = value
        return merged | own

    def refuse_split_number(self, before: yaml.Node, after: yaml.Node) -> None:
        """Refuse ``{lr: 0,01}`` or ``[1,000]``, where YAML would split the number at its comma."""
        if {before.tag, after.tag} <= {_INT, _FLOAT}:
            raise InputError(
                f"{self.origin}, line {after.start_mark.line + 1}: "
                f"{before.value},{after.value} has a comma in it; {NO_COMMAS}{self.hint}"
            )


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals or not all(key.split(".")):
        raise InputError(f"an override is KEY=VALUE, as in stop.updates=100; got {override!r}")
    parser = Parser(f"the override {key}", Path.cwd())
    if text.startswith(("[", "{", '"', "'")):
        try:
            return {key: parser.parse(text)}
        except InputError as error:
            is_yaml_syntax = text[0] in "[{" and "expected" in str(error)
            raise InputError(str(error) + QUOTE_TEXT * is_yaml_syntax) from None
    return {key: parser.unquoted(text)}  # One scalar, even with a colon or a hash in it.


def _from_python(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _from_python(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_from_python(item) for item in value]
    if isinstance(value, type | types.FunctionType):
        value = f"{value.__module__}:{value.__qualname__}"
    return None if value is None else Scalar(str(value), value, Path.cwd())


def _override(tree: dict[str, Any], path: list[str], value: Any) -> None:
    key = next((key for key in tree if fold_key(key) == fold_key(path[0])), path[0])
    if len(path) == 1 and value is None:
        tree.pop(key, None)
    elif len(path) == 1:
        tree[key] = value
    elif isinstance(tree.get(key), dict):
        _override(tree[key], path[1:], value)
    elif value is not None:
        # `game: zelda` is short for `game: {use: zelda}`.
        tree[key] = {} if tree.get(key) is None else {"use": tree[key]}
        _override(tree[key], path[1:], value)


def plain(tree: Any) -> Any:
    """Convert a tree to plain data, with each scalar as YAML reads it."""
    if isinstance(tree, dict):
        return {key: plain(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [plain(value) for value in tree]
    if isinstance(tree, Scalar):
        return tree.value if isinstance(tree.value, bool | int | float) else tree.text
    return tree
