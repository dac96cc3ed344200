"""Checking and calling a component's hooks, through pluggy."""

import difflib
import weakref
from typing import Any

import pluggy

from rlkernel import hookspecs
from rlkernel.contract.component import Component, singular
from rlkernel.errors import InputError

HOOKS = tuple(name for name, value in vars(hookspecs).items() if hasattr(value, "rlkernel_spec"))
REQUIRED_HOOK = {
    "trainers": "make_trainer",
    "envs": "make_env",
    "rewards": "compute_reward",
    "losses": "compute_loss",
}

# A manager each: one would refuse instances that compare equal, and not say whose a result is.
_RELAYS: weakref.WeakKeyDictionary[Component[Any], pluggy.HookRelay] = weakref.WeakKeyDictionary()


def register(component: Component[Any]) -> pluggy.HookRelay:
    """Check a component's hooks against their specifications, once, and return them."""
    if component in _RELAYS:
        return _RELAYS[component]
    manager = pluggy.PluginManager("rlkernel")
    manager.add_hookspecs(hookspecs)
    try:
        manager.register(component.instance, component.label)
    except pluggy.PluginValidationError as error:
        raise InputError(" ".join(str(error).split())) from None
    # Not get_hookcallers, whose == reads fields that only on_start will set.
    for name, caller in vars(manager.hook).items():
        if not caller.has_spec():
            nearest = difflib.get_close_matches(name, HOOKS, n=1, cutoff=0)[0]
            raise InputError(f"{name} is not a hook; did you mean {nearest}?")
        if hasattr(component.instance, name) and not caller.get_hookimpls():
            raise InputError(f"the method {name} needs the decorator @rlkernel.hookimpl")
    required = REQUIRED_HOOK.get(component.kind)
    if required and not getattr(manager.hook, required).get_hookimpls():
        kind = singular(component.kind)
        raise InputError(f"{component.use} is no {kind}: it lacks the hook {required}")
    return _RELAYS.setdefault(component, manager.hook)


def implements(component: Component[Any], hook: str) -> bool:
    return bool(getattr(register(component), hook).get_hookimpls())


def call(component: Component[Any], hook: str, **arguments: object) -> Any:
    """Call one hook with all of its arguments. An error names the component."""
    with component.blamed(hook):
        return getattr(register(component), hook)(**arguments)
