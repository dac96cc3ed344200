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
        if missing and not self.takes_arguments_of(offered):
            raise InputError(
                f"{self.name} has a parameter {missing[0]!r} with no default. It is given `batch` "
                "and `run`; any other parameter is an option, and needs a default"
            )

    def __call__(self, run: Run, batch: Batch, options: dict[str, Any]) -> Any:
        given = {"run": run, "batch": batch}
        arguments = options | {name: given[name] for name in _GIVEN if name in self.parameters}
        if self.takes_arguments_of(type(batch)):
            offered = batch.as_arguments()
            wanted = offered if self.takes_any_keyword else offered.keys() & self.parameters.keys()
            arguments |= {name: offered[name] for name in wanted}
            if missing := self._missing(arguments):
                names = ", ".join(offered)
                raise InputError(f"{self.name} needs {missing[0]!r}, and is given only {names}")
        return self.call(**arguments)

    def takes_arguments_of(self, batch: type[Batch]) -> bool:
        """Whether it has another library's parameters, such as TRL's."""
        is_marked = not self.parameters.keys().isdisjoint(batch.marker_parameters)
        return is_marked and "batch" not in self.parameters

    def _missing(self, given: Any) -> list[str]:
        required = (name for name, each in self.parameters.items() if each.default is each.empty)
        return [name for name in required if name not in given]


def function_of(instance: object) -> Function | None:
    """The function that a component stands for, if ``as_class`` made its class."""
    function = getattr(instance, "_function", None)
    return function if isinstance(function, Function) else None


def as_class(kind: str, call: Callable[..., Any]) -> type:
    """A class whose one hook calls a function. Parameters with plain defaults are its options."""
    every = inspect.signature(call).parameters.values()
    named = {p.name: p for p in every if p.kind not in {p.VAR_POSITIONAL, p.VAR_KEYWORD}}
    function = Function(call, _name(call), named, any(p.kind == p.VAR_KEYWORD for p in every))
    # A function for another library may have any annotations, and a parameter `weight`.
    is_ours = "batch" in named
    reserved = _GIVEN if is_ours else (*_GIVEN, "use", "weight")

    def hook(self: Any, run: Run, batch: Batch) -> Any:
        return function(run, batch, attrs.asdict(self, recurse=False))

    others = [each for each in named.values() if each.name not in reserved]
    body = {REQUIRED_HOOK[kind]: hookimpl(hook), "_function": function}
    cls = _class_for(call, others, body, by_annotation=is_ours)
    # So that the function's own annotation, in its own module, says which trainers fit.
    hook.__module__ = cls.__module__
    annotated = is_ours and named["batch"].annotation is not inspect.Parameter.empty
    hook.__annotations__ = {"batch": named["batch"].annotation if annotated else Batch}
    return cls


def as_callable(call: Callable[..., Any]) -> type:
    """A class whose instances call a function. Parameters with plain defaults are its options."""

    def method(self: Any, *arguments: Any) -> Any:
        return call(*arguments, **attrs.asdict(self, recurse=False))

    others = list(inspect.signature(call).parameters.values())[1:]
    return _class_for(call, others, {"__call__": method}, by_annotation=True)


def _class_for(
    call: object, parameters: list[inspect.Parameter], body: dict[str, Any], *, by_annotation: bool
) -> type:
    fields = {
        p.name: attrs.field(default=p.default, type=_option_type(p, by_annotation), alias=p.name)
        for p in parameters
        if isinstance(p.default, (*_PLAIN_TYPES, type(None)))
    }
    body = body | {"__doc__": call.__doc__ or ""}
    cls = attrs.make_class(_name(call), fields, class_body=body, eq=False)
    cls.__module__ = getattr(call, "__module__", None) or __name__
    return cls


def _name(call: object) -> str:
    return getattr(call, "__name__", type(call).__name__)


def _option_type(parameter: inspect.Parameter, by_annotation: bool) -> Any:
    """The annotation, or else the default's type. ``scale=1`` may still be given as 0.5."""
    annotation, default = parameter.annotation, parameter.default
    if by_annotation and annotation is not parameter.empty:
        return annotation | None if default is None and isinstance(annotation, type) else annotation
    found = next((cls for cls in _PLAIN_TYPES if isinstance(default, cls)), Any)
    return int | float if found is int else found
