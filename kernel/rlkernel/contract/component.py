"""A component: an instance of a plugin's class, with what the config said about it."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

import attrs

from rlkernel.contract.trust import Trust, current_trust
from rlkernel.errors import FAILURES, InputError, RunError, explain

T_co = TypeVar("T_co", covariant=True)


def singular(kind: str) -> str:
    return kind.removesuffix("es" if kind.endswith("sses") else "s")


@attrs.frozen(eq=False)
class Component(Generic[T_co]):
    """An instance of a component class, with what the config said about it."""

    kind: str
    """Its entry point group, less ``rlkernel.``: ``rewards``, for one."""
    use: str
    """Its entry point's name, ``FILE.py:NAME`` or ``module:NAME``."""
    label: str
    """Its key in the config, which also names its metrics."""
    instance: T_co
    weight: float = 1.0
    timeout: float | None = None
    """The seconds that one call of a reward may take."""
    given: frozenset[str] = frozenset()
    """The options that the config set. The others have their defaults."""
    _trust: Trust = attrs.field(init=False, repr=False, factory=current_trust)

    def __str__(self) -> str:
        return f"{singular(self.kind)} {self.label!r}"

    @contextlib.contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        """Run this component's code under its config's trust, and name it in any ``RunError``."""
        try:
            with self._trust.scope():
                yield
        except (InputError, RunError):
            raise
        except FAILURES as error:
            raise RunError(f"{self} failed in {doing}: {explain(error)}") from error


def options(cls: type) -> list["attrs.Attribute[Any]"]:
    """The fields that a config may set. Private ones, and those with ``init=False``, are state."""
    fields = attrs.fields(cls) if attrs.has(cls) else ()
    return [field for field in fields if field.init and not field.name.startswith("_")]


def walk(value: object, path: str = "") -> Iterator[tuple[str, Component[Any]]]:
    """Every component in a config, nested ones too, with its dotted path."""
    if isinstance(value, Component):
        yield path, value
        value = value.instance
    if isinstance(value, Mapping):
        children = dict(value)
    elif isinstance(value, list | tuple):
        children = dict(enumerate(value))
    else:
        children = {field.name: getattr(value, field.name) for field in options(type(value))}
    for key, child in children.items():
        yield from walk(child, f"{path}.{key}" if path else str(key))
