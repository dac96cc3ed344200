"""Validating a config tree into attrs objects and components, reporting all errors at once."""

import contextlib
import dataclasses
import importlib.metadata
import keyword
import re
import types
import typing
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import cattrs

from rlkernel.configuration import scalars
from rlkernel.configuration.source import Scalar, fold_key, plain
from rlkernel.console.escaping import printable
from rlkernel.contract.attributes import ComponentAttributes, declared
from rlkernel.contract.component import Component, options
from rlkernel.contract.config import Config
from rlkernel.contract.options import Kind, inline_option, is_a, kind_of, option_type
from rlkernel.contract.trust import Trust, UntrustedError, require_trust
from rlkernel.discovery import hooks, registry
from rlkernel.errors import FAILURES, InputError, explain, suggest

_T = typing.TypeVar("_T")
_VALUE_ERRORS = (ValueError, TypeError, InputError, cattrs.StructureHandlerNotFoundError)


class _ConfigErrors(Exception):
    """Mistakes found so far, each with its path below the value being read."""

    def __init__(self) -> None:
        self.found: list[tuple[tuple[str, ...], str]] = []

    @contextlib.contextmanager
    def at(self, *path: str) -> Iterator[None]:
        try:
            yield
        except UntrustedError:  # No other reading of the value may be tried in its place.
            raise
        except _ConfigErrors as inner:
            self.found += [(path + below, message) for below, message in inner.found]
        except _VALUE_ERRORS as error:
            # attrs' validators open with the field's name, which the path already gives.
            message = str(error.args[0]) if error.args else repr(error)
            self.found.append((path, re.sub(r"^'\w+' (must .*): ", r"\1, got ", message)))

    def raise_any(self) -> None:
        if self.found:
            raise self


def structure(tree: dict[str, Any], *, trust: bool) -> Config:
    """Build the typed config. Unless ``trust`` is set, one that imports code is refused."""
    with Trust(granted=trust).scope():
        return structure_as(Config, tree, "the config", ".".join)


def structure_as(cls: type[_T], tree: Any, name: str, place: Callable[[Sequence[str]], str]) -> _T:
    """Build an attrs class from the tree of ``name``. ``place`` words the keys of a mistake."""
    try:
        return typing.cast(_T, _Reader().instance(tree, cls))
    except _ConfigErrors as problems:
        lines = [printable(f"{place(path)}: {message}") for path, message in problems.found]
        if len(lines) > 1:
            lines.insert(0, printable(f"{name} has {len(lines)} mistakes"))
        raise InputError("\n  ".join(lines)) from None


class _Reader:
    def __init__(self) -> None:
        converter = cattrs.BaseConverter()
        scalars.register(converter)
        register = converter.register_structure_hook_func
        register(lambda t: is_a(t, list, tuple, Sequence), self.sequence)
        register(lambda t: is_a(t, dict, Mapping), self.mapping)
        register(lambda t: is_a(t, typing.Union, types.UnionType), self.union)
        register(attrs.has, self.instance)
        register(lambda t: is_a(t, typing.Annotated), self.annotated)
        self.read = converter.structure

    def annotated(self, node: Any, annotation: Any) -> Any:
        kind = kind_of(annotation)
        return self.component(node, kind) if kind else self.read(node, annotation.__origin__)

    def union(self, node: Any, annotation: Any) -> Any:
        members = [member for member in typing.get_args(annotation) if member is not type(None)]
        if node is None and type(None) in typing.get_args(annotation):
            return None
        # Any scalar reads as text, so text is tried last. The likeliest member words the error.
        members.sort(key=lambda member: member is str)
        mistakes: list[Exception] = []
        for member in members:
            try:
                return self.read(node, member)
            except UntrustedError:
                raise
            except (_ConfigErrors, *_VALUE_ERRORS) as mistake:
                mistakes.append(mistake)
        raise min(mistakes, key=lambda mistake: str(mistake).startswith("expected"))

    def sequence(self, node: Any, annotation: Any) -> Any:
        if not isinstance(node, list):
            raise scalars.expected("a list, as in [a, b]", node)
        origin = typing.get_origin(annotation) or annotation
        members = typing.get_args(annotation) or (Any, ...)
        if origin is not tuple or members[-1] is ...:
            members = members[:1] * len(node)
        if len(members) != len(node):
            raise ValueError(f"expected {len(members)} values, got {len(node)}")
        problems, items = _ConfigErrors(), []
        for index, (item, member) in enumerate(zip(node, members, strict=True)):
            with problems.at(str(index)):
                items.append(self.read(item, member))
        problems.raise_any()
        return items if origin is list else tuple(items)

    def mapping(self, node: Any, annotation: Any) -> dict[str, Any]:
        member = (typing.get_args(annotation) or (Any,))[-1]
        kind = kind_of(member)
        problems, items = _ConfigErrors(), {}
        for key, item in _as_mapping(node).items():
            with problems.at(key):
                if kind is None:
                    items[key] = self.read(item, member)
                    continue
                component = self.component(item, kind, label=key)
                if component.label in items:
                    raise ValueError("is given twice")
                items[component.label] = component
        problems.raise_any()
        return items

    def instance(self, node: Any, cls: type) -> Any:
        """Build an attrs instance. Each validator runs separately, so that every error is found."""
        fields = {fold_key(_key(field.name)): field for field in options(cls)}
        problems, values, given = _ConfigErrors(), {}, set()
        keys = _without_obsolete(_as_mapping(node), cls)
        if inline := inline_option(cls):
            given.add(inline[0].name)
            with problems.at():
                values[inline[0].name] = self.inline(keys, fields, *inline)
            left = fields.keys() - given
            keys = {key: item for key, item in keys.items() if fold_key(key) in left}
        for key, item in keys.items():
            with problems.at(key):
                field = fields.get(fold_key(key))
                if field is None:
                    raise ValueError(f"unknown key; {suggest(key, fields)}")
                if field.name in given:
                    raise ValueError("is given twice")
                given.add(field.name)
                value = values[field.name] = self.read(item, option_type(cls, field))
                if field.validator:
                    # One that reads other fields has its turn in the constructor.
                    with contextlib.suppress(AttributeError):
                        field.validator(None, field, value)
        for field in fields.values():
            if field.name not in given and field.default is attrs.NOTHING:
                problems.found.append(((field.name,), "is required"))
        problems.raise_any()
        return cls(**values)

    def inline(
        self, keys: dict[str, Any], owners: Collection[str], field: Any, kind: Kind
    ) -> Component[Any]:
        """Build an inline component from the keys that are none of its owner's, ``owners``."""
        named = next((item for key, item in keys.items() if fold_key(key) == field.name), None)
        node = named if isinstance(named, dict) else {"use": named}
        extra = {key: item for key, item in keys.items() if fold_key(key) not in owners}
        problems = _ConfigErrors()
        with problems.at(field.name):
            use = node.get("use") or Scalar(field.default, field.default, Path())
            cls, name = self.find(kind, scalars.text(use), use.folder)
            own = {fold_key(each.name) for each in options(cls)}
            if shared := own & {*owners}:
                raise ValueError(f"{name} has an option {shared.pop()!r}, as its owner does")
        problems.raise_any()
        for key in extra:
            if fold_key(key) not in own:
                others = " or ".join(_components_with(fold_key(key), kind))
                hint = f"unknown key; {suggest(key, [*owners, *own])}"
                hint = f"is for the {field.name} {others}, and not {name}" if others else hint
                problems.found.append(((key,), hint))
        with problems.at():
            given = {key: item for key, item in extra.items() if fold_key(key) in own}
            component = self.component(node | {"use": use} | given, kind)
        problems.raise_any()
        return component

    def component(self, node: Any, kind: Kind, label: str | None = None) -> Component[Any]:
        if isinstance(node, Scalar):
            if label is not None and not isinstance(node.value, str):
                raise scalars.expected(
                    "a mapping, as in {weight: 2}" if kind.weighted else "a mapping", node
                )
            node = {"use": node}
        keys = {
            key.lower() if key.lower() in {"use", "weight"} else key: item
            for key, item in _as_mapping(node).items()
        }
        if label is not None and not re.fullmatch(r"(?!total$)\w[\w-]*", label):
            raise ValueError("a label is made of letters, digits, _ and -, and is not 'total'")
        if "use" in keys:
            named = keys.pop("use")
            if kind.file_loader and re.search(r"\.\w+$", scalars.text(named)):
                keys, named = {"path": named} | keys, attrs.evolve(named, text=kind.file_loader)
            cls, use = self.find(kind, scalars.text(named), named.folder)
        elif label is not None:
            cls, use = self.find(kind, label, None)
            label = use
        else:
            raise ValueError(f"needs `use: NAME`; `rlkernel plugins` lists the {kind.name}")
        if use == kind.file_loader:
            keys = _nest_options(keys, cls)
        problems, weight, timeout = _ConfigErrors(), 1.0, None
        if kind.weighted and "weight" in keys:
            with problems.at("weight"):
                weight = scalars.number(keys.pop("weight"))
        # A reward's own option of this name comes first.
        if kind.name == "rewards" and "timeout" in keys.keys() - {f.name for f in options(cls)}:
            with problems.at("timeout"):
                timeout = self.union(keys.pop("timeout"), float | None)
                if timeout is not None and timeout <= 0:
                    raise ValueError(f"must be over 0 seconds, got {timeout:g}")
        with problems.at():
            try:
                instance = self.instance(keys, cls)
            except (_ConfigErrors, *_VALUE_ERRORS):
                raise
            except FAILURES as error:
                raise InputError(f"{use} cannot be made: {explain(error)}") from error
        problems.raise_any()
        attributes = declared(ComponentAttributes, instance)
        for code in attributes.imports:
            require_trust(code)
        for url in attributes.sends_to:
            require_trust(url, "send data and a key to")
        label = label or use.rpartition(":")[2]
        given = frozenset(map(fold_key, keys))
        component = Component(kind.name, use, label, instance, weight, timeout, given)
        hooks.register(component)
        return component

    def find(self, kind: Kind, use: str, folder: Any) -> tuple[type, str]:
        cls, use = registry.find_class(kind.name, use, folder, called=kind.functions)
        if dataclasses.is_dataclass(cls):
            raise InputError(f"{use} is a dataclass; decorate it with @attrs.define instead")
        if reserved := {"use", "weight"} & {field.name for field in options(cls)}:
            raise InputError(f"{use} has an option {reserved.pop()!r}, which is a reserved key")
        return cls, use


def _components_with(option: str, kind: Kind) -> Iterator[str]:
    """The names of the installed components of a kind that have an option."""
    for entry in importlib.metadata.entry_points(group=f"rlkernel.{kind.name}"):
        with contextlib.suppress(InputError):  # A broken package is not this config's mistake.
            if option in {each.name for each in options(registry.load_entry_point(entry))}:
                yield entry.name


def _key(field: str) -> str:
    """The key of a field. That of ``from_`` is ``from``, which no field can be called."""
    return field[:-1] if field.endswith("_") and keyword.iskeyword(field[:-1]) else field


def _without_obsolete(keys: dict[str, Any], cls: type) -> dict[str, Any]:
    if not (obsolete_options := getattr(cls, "obsolete_options", None)):
        return keys
    obsolete = {*obsolete_options({fold_key(key): plain(item) for key, item in keys.items()})}
    return {key: item for key, item in keys.items() if fold_key(key) not in obsolete}


def _nest_options(keys: dict[str, Any], loader: type) -> dict[str, Any]:
    """Move the keys that a file loader does not have into its option ``options``."""
    names = {field.name for field in options(loader)}
    own = {key: item for key, item in keys.items() if fold_key(key) in names}
    others = {key: item for key, item in keys.items() if key not in own}
    return own | {"options": _as_mapping(own.get("options")) | others}


def _as_mapping(node: Any) -> dict[str, Any]:
    if not isinstance(node, dict | None):
        raise scalars.expected("a mapping of keys to values", node)
    return node or {}
