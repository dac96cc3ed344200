"""Rewards and losses that are plain functions: each is wrapped in a component class."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

from rlkernel.contract.batch import Batch
from rlkernel.contract.run import Run
from rlkernel.discovery.hooks import REQUIRED_HOOK
from rlkernel.errors import InputError
from rlkernel.hookspecs import hookimpl

KINDS = ("rewards", "losses")
_GIVEN = ("batch", "run")


@functools.cache
def as_class(kind: str, function: Callable[..., Any]) -> type:
    """A class whose one hook calls ``function``. Parameters with defaults become its options."""
    parameters = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.kind not in {each.VAR_POSITIONAL, each.VAR_KEYWORD}
    ]
    given = [each.name for each in parameters if each.name in _GIVEN]
    options = [each for each in parameters if each.name not in _GIVEN]
    for each in options:
        if each.default is each.empty:
            raise InputError(
                f"{function.__name__} has a parameter {each.name!r} with no default. It is given "
                "`batch` and `run`; any other parameter is an option, and needs a default"
            )

    def hook(self: object, run: Run, batch: Batch) -> Any:
        arguments = {"run": run, "batch": batch}
        values = {each.name: getattr(self, each.name) for each in options}
        return function(**{name: arguments[name] for name in given}, **values)

    # So that the function's own annotation, in its own module, says which trainers fit.
    hook.__module__ = function.__module__
    hook.__annotations__ = {"batch": inspect.get_annotations(function).get("batch", Batch)}
    fields = {
        each.name: attrs.field(default=each.default, type=_option_type(each), alias=each.name)
        for each in options
    }
    body = {REQUIRED_HOOK[kind]: hookimpl(hook), "__doc__": function.__doc__ or ""}
    cls = attrs.make_class(function.__name__, fields, class_body=body, eq=False)
    cls.__module__ = function.__module__
    return cls


def _option_type(parameter: inspect.Parameter) -> Any:
    """The annotation, or else the default's type. ``scale=1`` may still be given as 0.5."""
    if parameter.annotation is not parameter.empty:
        return parameter.annotation | None if _implies_none(parameter) else parameter.annotation
    for cls in (bool, int, float, str, tuple, list, Path):
        if isinstance(parameter.default, cls):
            return int | float if cls is int else cls
    return Any


def _implies_none(parameter: inspect.Parameter) -> bool:
    return parameter.default is None and isinstance(parameter.annotation, type)
