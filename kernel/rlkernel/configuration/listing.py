"""Listing the installed components, commands and recipes, for ``rlkernel plugins``."""

import importlib.metadata
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from rlkernel.configuration.describe import docstrings, inline, unstructure
from rlkernel.contract.component import options, singular
from rlkernel.contract.options import CodeName, NameOrPath, is_a, kind_of, option_type
from rlkernel.data.text import fold_name
from rlkernel.discovery import catalogue, functions, registry
from rlkernel.errors import FAILURES, InputError, explain, suggest

_TYPE_NAMES = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    str: "text",
    Path: "path",
    NameOrPath: "hub name or path",
    CodeName: "FILE.py:NAME",
}


@attrs.frozen
class Option:
    """A description of one of a component's options."""

    name: str
    """The option's name, dotted if it is nested."""
    type: str
    default: str
    """The default as YAML, or ``required``."""
    meaning: str


@attrs.frozen
class Installed:
    """A component, command, recipe, template or tiny job that some package offers."""

    kind: str
    name: str
    package: str
    summary: str = ""
    options: tuple[Option, ...] = ()
    error: str | None = None
    """Why it cannot be loaded, if it cannot."""


def plugins(name: str | None = None) -> list[Installed]:
    """List everything installed, or everything of one name. A broken entry carries its error."""
    everything = importlib.metadata.entry_points()
    groups = [group for group in everything.groups if group.startswith("rlkernel.")]
    entries = [entry for group in groups for entry in everything.select(group=group)]
    entries.sort(key=lambda entry: (entry.group, entry.name))
    if name is None:
        return [each for entry in entries for each in _describe_entry(entry)]
    wanted = fold_name(name)
    family = [entry for entry in entries if fold_name(entry.name) == wanted.partition("/")[0]]
    offers = [each for entry in family for each in _describe_entry(entry)]
    if found := [each for each in offers if "/" not in name or fold_name(each.name) == wanted]:
        return found
    known = {each.name for each in offers or entries}
    hint = catalogue.hint(None, wanted) or suggest(name, known)
    raise InputError(f"nothing named {name!r} is installed; {hint}")


def _describe_entry(entry: importlib.metadata.EntryPoint) -> list[Installed]:
    kind = entry.group.removeprefix("rlkernel.")
    listed = Installed(kind, entry.name, registry.package_of(entry))
    try:
        thing = registry.load_entry_point(registry.entry_point(kind, entry.name))
        if kind == "recipes":
            return [
                attrs.evolve(listed, name=name, summary=_first_comment(file))
                for name, file in registry.recipes(entry).items()
            ]
        if kind == "templates":
            words = f"{entry.name} NAME".replace("_for_", " --for ")
            return [attrs.evolve(listed, summary=f"For: rlkernel new {words}")]
        if kind in functions.KINDS:
            thing, _ = registry.find_class(kind, entry.name, Path())
        described = describe_options(thing) if isinstance(thing, type) else ()
        return [attrs.evolve(listed, summary=registry.summary(thing), options=described)]
    except FAILURES as error:  # A stranger's annotations and defaults are code too.
        cause = str(error) if isinstance(error, InputError) else explain(error)
        return [attrs.evolve(listed, error=cause)]


def _first_comment(file: Path) -> str:
    return file.read_text("utf-8-sig").partition("\n")[0].removeprefix("# ")


def describe_options(cls: type, prefix: str = "") -> tuple[Option, ...]:
    meanings = docstrings(cls)
    found: list[Option] = []
    for field in options(cls):
        annotation, name = option_type(cls, field), prefix + field.name
        if attrs.has(annotation):
            found += describe_options(annotation, f"{name}.")
        else:
            meaning = meanings.get(field.name, "").replace("``", "`")
            found.append(Option(name, _type_name(annotation), _default(field.default), meaning))
    return tuple(found)


def _default(value: Any) -> str:
    if value is attrs.NOTHING:
        return "required"
    if getattr(value, "takes_self", False):
        return "by other options"
    value = value.factory() if hasattr(value, "factory") else value
    return inline(getattr(value, "use", None) or unstructure(value))


def _type_name(annotation: Any) -> str:
    members = [each for each in typing.get_args(annotation) if each not in (type(None), ...)]
    if kind := kind_of(annotation):
        return singular(kind.name)
    if is_a(annotation, typing.Literal):
        return ", ".join(map(str, members))
    if is_a(annotation, typing.Union, types.UnionType):
        return " or ".join(dict.fromkeys(map(_type_name, members)))
    if members and is_a(annotation, list, tuple, Sequence):
        return f"[{_type_name(members[0])}, …]"
    if members and is_a(annotation, dict, Mapping):
        return f"{{name: {_type_name(members[-1])}}}"
    if attrs.has(annotation):
        return f"{{{', '.join(field.name for field in options(annotation))}}}"
    return _TYPE_NAMES.get(annotation, "any")
