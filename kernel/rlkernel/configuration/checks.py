"""Checks across the parts of a config, and across the two configs of a resume."""

import inspect
import typing
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from rlkernel.configuration.describe import unstructure
from rlkernel.contract.attributes import ComponentAttributes, declared
from rlkernel.contract.batch import Batch
from rlkernel.contract.component import Component, options
from rlkernel.contract.config import Config
from rlkernel.contract.options import ADJUSTABLE, evaluate_annotation, inline_option
from rlkernel.discovery.functions import function_of
from rlkernel.discovery.hooks import REQUIRED_HOOK
from rlkernel.errors import InputError


def check_batches(config: Config) -> None:
    """Refuse each term that the trainer would never call, or would call with another batch."""
    mistakes = []
    for term in [*config.rewards.values(), *config.losses.values()]:
        where, offered = f"{term.kind}.{term.label}", offered_batch(config, term.kind)
        if offered is None:
            mistakes.append(f"{where}: as configured, {config.trainer} takes no {term.kind}")
        elif wanted := _unmet_batch(getattr(term.instance, REQUIRED_HOOK[term.kind]), offered):
            mistakes.append(f"{where}: takes a {wanted}, but would get a {offered.__name__}")
        elif function := function_of(term.instance):
            try:
                function.check(offered)
            except InputError as error:
                mistakes.append(f"{where}: {error}")
    if mistakes:
        raise InputError("\n  ".join(mistakes))


def offered_batch(config: Config, kind: str) -> type[Batch] | None:
    """The batch that the env, or else the trainer, gives to ``rewards`` or to ``losses``."""
    owners = [declared(ComponentAttributes, o.instance) for o in (config.env, config.trainer) if o]
    batches = (each.reward_batch if kind == "rewards" else each.loss_batch for each in owners)
    return next(filter(None, batches), None)


def wanted_batch(hook: Any, names: Mapping[str, type] = {}) -> Any:
    annotation = inspect.get_annotations(hook).get("batch", Batch)
    return evaluate_annotation(annotation, hook.__module__, names)


def _unmet_batch(hook: Any, offered: type) -> str | None:
    try:
        wanted = wanted_batch(hook, {cls.__name__: cls for cls in offered.__mro__})
    except NameError:  # Imported for type checkers only, and not one of the offered classes.
        return str(inspect.get_annotations(hook)["batch"])
    classes = typing.get_args(wanted) or (wanted,)
    if wanted is Any or issubclass(offered, classes):
        return None
    return " or ".join(cls.__name__ for cls in classes)


def check_resumable(stored: Config, config: Config) -> None:
    """Refuse overrides that would not fit the checkpoint, or would be ignored in its favour."""
    fixed = [
        path
        for key in ("seed", "env", "trainer")
        for path in _fixed_changes(key, getattr(stored, key), getattr(config, key))
    ]
    if fixed:
        raise InputError(f"{', '.join(fixed)} cannot change in a resumed run; start a new run")


def _fixed_changes(path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, Component) and isinstance(new, Component):
        if (old.use, old.weight) != (new.use, new.weight):
            yield path
            return
        old, new = old.instance, new.instance
    elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from _fixed_changes(f"{path}.{key}", old[key], new[key])
        return
    elif not (attrs.has(type(old)) and type(old) is type(new)):
        if unstructure(old) != unstructure(new):
            yield path
        return
    for field in options(type(old)):
        if not ADJUSTABLE.keys() <= field.metadata.keys():
            values = getattr(old, field.name), getattr(new, field.name)
            changes = _fixed_changes(f"{path}.{field.name}", *values)
            if (inline := inline_option(type(old))) and field is inline[0]:
                changes = (each.replace(f".{field.name}.", ".", 1) for each in changes)
            yield from changes
