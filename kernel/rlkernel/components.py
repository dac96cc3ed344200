"""A configured component, and the calling of its hooks."""

import contextlib
import difflib
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

import attrs
import pluggy

from rlkernel import hookspecs
from rlkernel.errors import FAILURES, InputError, RunError, explain
from rlkernel.trust import Trust, current_trust

HOOKS = tuple(name for name, value in vars(hookspecs).items() if hasattr(value, "rlkernel_spec"))
NEEDED_HOOK = {
    "trainers": "make_trainer",
    "envs": "make_env",
    "rewards": "compute_reward",
    "losses": "compute_loss",
}

T_co = TypeVar("T_co", covariant=True)


def singular(kind: str) -> str:
    return kind.removesuffix("es" if kind.endswith("sses") else "s")


@attrs.frozen(eq=False)
class Component(Generic[T_co]):
    """An instance of a component class, with what the config said about it."""

    kind: str
    """Its entry point group, less ``rlkernel.``: ``rewards``, for one."""
    use: str
    """Its entry point's name, ``FILE.py:Class`` or ``module:Class``."""
    label: str
    """Its key in the config, which also names its metrics."""
    instance: T_co
    weight: float = 1.0
    _trust: Trust = attrs.field(init=False, repr=False, factory=current_trust)
    # One manager each: attrs instances that compare equal cannot share one.
    _manager: pluggy.PluginManager = attrs.field(
        init=False, repr=False, factory=lambda: pluggy.PluginManager("rlkernel")
    )

    def __attrs_post_init__(self) -> None:
        self._manager.add_hookspecs(hookspecs)
        try:
            self._manager.register(self.instance, self.label)
        except pluggy.PluginValidationError as error:
            raise InputError(" ".join(str(error).split())) from None
        # Not get_hookcallers, whose == reads fields that only on_start will set.
        for caller in vars(self._manager.hook).values():
            if not caller.has_spec():
                nearest = difflib.get_close_matches(caller.name, HOOKS, n=1, cutoff=0)[0]
                raise InputError(f"{caller.name} is not a hook; did you mean {nearest}?")
        for hook in HOOKS:
            if hasattr(self.instance, hook) and not self.implements(hook):
                raise InputError(f"the method {hook} needs the decorator @rlkernel.hookimpl")
        needed = NEEDED_HOOK.get(self.kind)
        if needed and not self.implements(needed):
            raise InputError(f"{self.use} is no {singular(self.kind)}: it lacks the hook {needed}")

    def __str__(self) -> str:
        return f"{singular(self.kind)} {self.label!r}"

    def implements(self, hook: str) -> bool:
        return bool(getattr(self._manager.hook, hook).get_hookimpls())

    def call(self, hook: str, **arguments: object) -> Any:
        """Call one hook with all of its arguments; an error names this component."""
        with self.blamed(hook):
            return getattr(self._manager.hook, hook)(**arguments)

    @contextlib.contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        """Run this component's code: within its config's trust, and named in any ``RunError``."""
        try:
            with self._trust.scope():
                yield
        except (InputError, RunError):
            raise
        except FAILURES as error:
            raise RunError(f"{self} failed in {doing}: {explain(error)}") from error


def options(cls: type) -> list["attrs.Attribute[Any]"]:
    """The fields that a config may set. Those with ``init=False`` are the component's state."""
    return [field for field in attrs.fields(cls) if field.init] if attrs.has(cls) else []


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
