"""Writing a typed config as YAML, with each option's docstring as its comment."""

import ast
import enum
import inspect
import itertools
import math
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml

from rlkernel.configuration.source import Dumper, Overrides, Source, read
from rlkernel.configuration.structure import structure
from rlkernel.contract.component import Component, options
from rlkernel.contract.config import Config
from rlkernel.contract.options import inline_option
from rlkernel.discovery.registry import summary


def config(source: Source, overrides: Overrides = ()) -> str:
    """The full config of a recipe or file, as commented YAML that runs as it stands."""
    return "".join(f"{line}\n" for line in _lines(structure(read(source, overrides), trust=True)))


def to_yaml(resolved: Config) -> str:
    return yaml.dump(unstructure(resolved), Dumper=Dumper, sort_keys=False, allow_unicode=True)


def unstructure(value: Any) -> Any:
    """A config, or any part of one, as plain dicts, lists and scalars."""
    if (children := _children(value)) is not None:
        return {key: unstructure(child) for key, child in children.items()}
    if isinstance(value, list | tuple):
        return [unstructure(item) for item in value]
    if isinstance(value, enum.Enum):
        return value.value
    return str(value) if isinstance(value, Path) else value


def _children(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Component):
        weighted = value.weight != 1 or value.kind in {"rewards", "losses"}
        reserved: dict[str, Any] = {"use": value.use} | (
            {"weight": value.weight} if weighted else {}
        )
        reserved |= {"timeout": value.timeout} if value.timeout else {}
        return reserved | (_children(value.instance) or {})
    if attrs.has(type(value)):
        children: dict[str, Any] = {}
        inline_field, _ = inline_option(type(value)) or (None, None)
        for field in options(type(value)):
            child = children[field.name] = getattr(value, field.name)
            if field is inline_field:
                children |= {field.name: child.use} | (_children(child.instance) or {})
        return children
    return dict(value) if isinstance(value, Mapping) else None


def _lines(value: Any, indent: str = "") -> Iterator[str]:
    owner = value.instance if isinstance(value, Component) else value
    comments = docstrings(type(owner))
    if found := inline_option(type(owner)):
        comments |= docstrings(type(getattr(owner, found[0].name).instance))
    for key, child in (_children(value) or {}).items():
        comment = comments.get(key) or (
            summary(child.instance) if isinstance(child, Component) else ""
        )
        for line in textwrap.wrap(comment.replace("``", "`"), 96 - len(indent)):
            yield f"{indent}# {line}"
        if _children(child):
            yield f"{indent}{inline(key)}:"
            yield from _lines(child, indent + "  ")
        else:
            yield f"{indent}{inline(key)}: {inline(unstructure(child))}"


def inline(value: Any) -> str:
    text: str = yaml.dump(
        [value], Dumper=Dumper, default_flow_style=True, allow_unicode=True, width=math.inf
    )
    return text.strip()[1:-1]


def docstrings(cls: type) -> dict[str, str]:
    """Return each field's docstring. Python discards these, so they are read from the source."""
    found = {}
    for base in reversed(cls.__mro__[:-1]):
        try:
            definition = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        except (OSError, TypeError):  # Defined at a prompt.
            continue
        for pair in itertools.pairwise(getattr(definition, "body", [])):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found
