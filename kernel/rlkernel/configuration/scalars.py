"""Strict readers of single values. cattrs' own would read "false" as true and 3.7 as 3."""

import math
import numbers
import re
import typing
from pathlib import Path
from typing import Any

import cattrs

from rlkernel.configuration.source import NO_COMMAS, QUOTE_TEXT, Scalar, plain
from rlkernel.contract.options import CodeName, NameOrPath, is_a
from rlkernel.data.text import fold_name
from rlkernel.discovery.importing import anchored
from rlkernel.errors import suggest


def expected(what: str, node: Any) -> ValueError:
    got = {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(node))
    hint = f"; {NO_COMMAS}" if not got and re.fullmatch(r"[-+]?[\d.]+(,[\d.]+)+", node.text) else ""
    hint += QUOTE_TEXT * (what == "text" and isinstance(node, list | dict))
    return ValueError(f"expected {what}, got {got or repr(node.text)}{hint}")


def text(node: Any, _type: Any = str) -> str:
    if not isinstance(node, Scalar):
        raise expected("text", node)
    return node.text


def number(node: Any, _type: Any = float) -> float:
    value = node.value if isinstance(node, Scalar) else None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise expected("a number", node)
    return float(value)


def _integer(node: Any, _type: Any) -> int:
    value = node.value if isinstance(node, Scalar) else None
    if isinstance(value, float) and value.is_integer():  # 1e6 steps
        if re.fullmatch(r"[-+]?\d+\.\d{3}", node.text):
            thousands = node.text.replace(".", "")
            raise ValueError(
                f"expected a whole number, got {node.text!r}; write {value:.0f} or {thousands}"
            )
        return int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise expected("a whole number", node)
    return int(value)


def _flag(node: Any, _type: Any) -> bool:
    if not (isinstance(node, Scalar) and isinstance(node.value, bool)):
        raise expected("true or false", node)
    return node.value


def _path(node: Any, _type: Any = Path) -> Path:
    if not isinstance(node, Scalar):
        raise expected("a path", node)
    return (node.folder / Path(node.text).expanduser()).resolve()


def _name_or_path(node: Any, _type: Any) -> str:
    path = _path(node)
    return str(path) if path.exists() else text(node)


def _code_name(node: Any, _type: Any) -> str:
    return anchored(text(node), node.folder)


def _choice(node: Any, literal: Any) -> Any:
    choices = {fold_name(str(choice)): choice for choice in typing.get_args(literal)}
    if fold_name(text(node)) not in choices:
        hint = suggest(node.text, map(str, choices.values()))
        raise ValueError(f"{node.text!r} is not a choice; {hint}")
    return choices[fold_name(node.text)]


def register(converter: cattrs.BaseConverter) -> None:
    for cls, hook in {str: text, float: number, int: _integer, bool: _flag, Path: _path}.items():
        converter.register_structure_hook(cls, hook)
    converter.register_structure_hook_func(lambda t: t is NameOrPath, _name_or_path)
    converter.register_structure_hook_func(lambda t: t is CodeName, _code_name)
    converter.register_structure_hook_func(lambda t: t is Any, lambda node, _: plain(node))
    converter.register_structure_hook_func(lambda t: is_a(t, typing.Literal), _choice)
