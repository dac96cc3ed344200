"""Components that are plain functions: each is wrapped in a component class."""

import inspect
from collections.abc import Callable, Mapping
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
_PLAIN_TYPES = (bool, int, float, str, tuple, list, dict, Path)


@attrs.frozen
class Function:
    """A user's function, and the filling of its parameters."""

    call: Callable[..., Any]
    name: str
    parameters: Mapping[str, inspect.Parameter]
    """All but ``*args`` and ``**kwargs``."""
    takes_any_keyword: bool

    def check(self, offered: type[Batch]) -> None:
        """Refuse a parameter that would be given no value."""
        missing = self._missing(_GIVEN)
        if missing and not self._takes_arguments_of(offered):
            raise InputError(
                f"{self.name} has a parameter {missing[0]!r} with no default. It is given `batch` "
                "and `run`; any other parameter is an option, and needs a default"
            )

    def __call__(self, run: Run, batch: Batch, options: dict[str, Any]) -> Any:
        given = {"run": run, "batch": batch}
        arguments = options | {name: given[name] for name in _GIVEN if name in self.parameters}
        if self._takes_arguments_of(type(batch)):
            offered = batch.as_arguments()
            wanted = offered if self.takes_any_keyword else offered.keys() & self.parameters.keys()
            arguments |= {name: offered[name] for name in wanted}
            if missing := self._missing(arguments):
                names = ", ".join(offered)
                raise InputError(f"{self.name} needs {missing[0]!r}, and is given only {names}")
        return self.call(**arguments)

    def _takes_arguments_of(self, batch: type[Batch]) -> bool:
        return "batch" not in self.parameters and batch.marker_parameter in self.parameters

    def _missing(self, given: Any) -> list[str]:
        required = (name for name, each in self.parameters.items() if each.default is each.empty)
        return [name for name in required if name not in given]


class FunctionComponent:
    """The base of the classes that ``as_class`` makes."""

    _function: Function


def follows_another_library(instance: object, batch: Batch) -> bool:
    """Whether a component is a function with another library's parameters, such as TRL's."""
    if not isinstance(instance, FunctionComponent):
        return False
    return instance._function._takes_arguments_of(type(batch))


def as_class(kind: str, call: Callable[..., Any]) -> type:
    """A class whose one hook calls a function. Parameters with plain defaults are its options."""
    every = inspect.signature(call).parameters.values()
    named = {p.name: p for p in every if p.kind not in {p.VAR_POSITIONAL, p.VAR_KEYWORD}}
    name = getattr(call, "__name__", type(call).__name__)
    function = Function(call, name, named, any(p.kind == p.VAR_KEYWORD for p in every))
    # A function for another library may have any annotations, and a parameter `weight`.
    is_ours = "batch" in named
    fields = {
        key: attrs.field(default=each.default, type=_option_type(each, is_ours), alias=key)
        for key, each in named.items()
        if key not in _GIVEN and isinstance(each.default, (*_PLAIN_TYPES, type(None)))
        if is_ours or key not in {"use", "weight"}
    }

    def hook(self: object, run: Run, batch: Batch) -> Any:
        return function(run, batch, {key: getattr(self, key) for key in fields})

    # So that the function's own annotation, in its own module, says which trainers fit.
    hook.__module__ = getattr(call, "__module__", None) or __name__
    annotated = is_ours and named["batch"].annotation is not inspect.Parameter.empty
    hook.__annotations__ = {"batch": named["batch"].annotation if annotated else Batch}
    body = {
        REQUIRED_HOOK[kind]: hookimpl(hook),
        "_function": function,
        "__doc__": call.__doc__ or "",
    }
    cls = attrs.make_class(name, fields, (FunctionComponent,), body, eq=False)
    cls.__module__ = hook.__module__
    return cls


def as_callable(call: Callable[..., Any]) -> type:
    """A class whose instances call a function. Parameters with plain defaults are its options."""
    fields = {
        key: attrs.field(default=each.default, type=_option_type(each, True), alias=key)
        for key, each in list(inspect.signature(call).parameters.items())[1:]
        if isinstance(each.default, (*_PLAIN_TYPES, type(None)))
    }

    def method(self: object, *arguments: Any) -> Any:
        return call(*arguments, **{key: getattr(self, key) for key in fields})

    name = getattr(call, "__name__", type(call).__name__)
    body = {"__call__": method, "__doc__": call.__doc__ or ""}
    cls = attrs.make_class(name, fields, class_body=body, eq=False)
    cls.__module__ = getattr(call, "__module__", None) or __name__
    return cls


def _option_type(parameter: inspect.Parameter, by_annotation: bool) -> Any:
    """The annotation, or else the default's type. ``scale=1`` may still be given as 0.5."""
    annotation, default = parameter.annotation, parameter.default
    if by_annotation and annotation is not parameter.empty:
        return annotation | None if default is None and isinstance(annotation, type) else annotation
    found = next((cls for cls in _PLAIN_TYPES if isinstance(default, cls)), Any)
    return int | float if found is int else found
