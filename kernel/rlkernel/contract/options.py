"""Markers for a component's options, and the reading of their annotations."""

import contextlib
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any, NewType

import attrs

from rlkernel.contract.component import options

NameOrPath = NewType("NameOrPath", str)
"""A name on a model hub, or a local file or folder, which is then stored as an absolute path."""

CodeName = NewType("CodeName", str)
"""What ``import_code`` takes, such as ``FILE.py:NAME``. A file's path is stored as absolute."""

ADJUSTABLE: Mapping[str, bool] = types.MappingProxyType({"rlkernel.adjustable": True})
"""Field metadata for an option of a trainer or env that may be overridden on a resume."""


@attrs.frozen
class Kind:
    """Makes an option a component: ``Annotated[Component[Game], Kind("games")]``.

    In a ``dict[str, ...]`` of them, each key is a label, and ``use`` defaults to it.
    """

    name: str
    """The entry point group, less ``rlkernel.``."""
    weighted: bool = False
    """Whether the key ``weight`` is allowed."""
    file_loader: str | None = None
    """The component to use where ``use`` is a file's path. It gets that as its option ``path``,
    and the keys that it does not know as ``options``."""
    functions: bool = False
    """Whether components of this kind are called, so that a plain function may stand for one. Its
    parameters with plain defaults become its options."""
    inline: bool = False
    """Whether the component's options are written among its owner's, as ``trainer.group_size`` is
    beside ``trainer.algorithm``. A class may have one such option, and its default is a name."""


def is_a(annotation: Any, *origins: object) -> bool:
    return (typing.get_origin(annotation) or annotation) in origins


def kind_of(annotation: Any) -> Kind | None:
    extras = getattr(annotation, "__metadata__", ())
    return next((extra for extra in extras if isinstance(extra, Kind)), None)


def evaluate_annotation(annotation: Any, module: str, names: Mapping[str, Any] = {}) -> Any:
    """Resolve one annotation alone, since others may name what only a type checker imports."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    scope = vars(sys.modules[module])
    return typing.get_type_hints(holder, scope, dict(names), include_extras=True)["it"]


def option_type(cls: type, field: "attrs.Attribute[Any]") -> Any:
    if field.type is None:
        return Any
    owners = (base for base in cls.__mro__ if field.name in getattr(base, "__annotations__", ()))
    return evaluate_annotation(field.type, next(owners, cls).__module__)


def inline_option(cls: type) -> tuple["attrs.Attribute[Any]", Kind] | None:
    """The option of a class whose component is ``inline``, with its kind."""
    for field in options(cls):
        with contextlib.suppress(NameError):  # An annotation that only a type checker can read.
            kind = isinstance(field.default, str) and kind_of(option_type(cls, field))
            if kind and kind.inline:
                return field, kind
    return None
