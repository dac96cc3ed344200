"""The optional attributes that the kernel reads from components and trainers."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import attrs

from rlkernel.contract.batch import Batch
from rlkernel.errors import InputError

T = TypeVar("T", bound=attrs.AttrsInstance)
Migration: TypeAlias = Callable[[Path, dict[str, Any]], None]
"""Rewrites a copy of a trainer's saved folder as the next version, given the run's plain config."""


def _optional(default: object, expected: str, fits: Any) -> Any:
    def check(_self: object, field: "attrs.Attribute[Any]", value: object) -> None:
        if value is not default and not fits(value):
            raise InputError(f"the attribute {field.name} must be {expected}; got {value!r}")

    return attrs.field(default=default, validator=check)


def _is_batch(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Batch)


@attrs.frozen
class ComponentAttributes:
    """What a component may declare, as a class variable or a property."""

    reward_batch: type[Batch] | None = _optional(None, "a subclass of Batch", _is_batch)
    """On a trainer or env: the batch that it gives to rewards. Without one, rewards are refused."""
    loss_batch: type[Batch] | None = _optional(None, "a subclass of Batch", _is_batch)
    """On a trainer or env: the batch that it gives to losses. Without one, losses are refused."""
    distributed: bool = _optional(False, "True or False", lambda value: value in (True, False))
    """On a trainer: it can run under torchrun. On an observer: it runs on every rank."""
    imports: Iterable[str] = _optional((), "a list of names", lambda v: isinstance(v, Iterable))
    """The code that its options would run. A stored run that has any needs ``--trust``."""
    sends_to: Iterable[str] = _optional((), "a list of URLs", lambda v: isinstance(v, Iterable))
    """The servers that its options would send data to. These need ``--trust`` likewise."""
    migrations: Sequence[Migration] = _optional((), "a list", lambda v: isinstance(v, Sequence))
    """On a trainer: the functions that bring its saved state from version 1 to 2, from 2 to 3, and
    so on. Each is given a copy of the folder to rewrite, and the run's config as plain data."""
    obsolete_options: Callable[[dict[str, Any]], Iterable[str]] | None = _optional(
        None, "a static method", callable
    )
    """A static method. Given the options in a config as plain data, it names those that an earlier
    release wrote and that are now to be ignored."""


@attrs.frozen
class TrainerAttributes:
    """What the object that ``make_trainer`` returns may declare."""

    length: int | None = _optional(None, "a number", lambda v: isinstance(v, numbers.Real))
    """The number of updates after which it has finished by itself, as at the end of its epochs."""
    next_command: str | None = _optional(None, "text", lambda value: isinstance(value, str))
    """The command to suggest after training, with ``{directory}`` for the run directory."""
    untrained_may_win: bool = _optional(True, "true or false", lambda v: isinstance(v, bool))
    """False if the model of update 0 is never the best, once a later one has been validated."""


def declared(cls: type[T], owner: object) -> T:
    """The attributes of ``cls`` as ``owner`` declares them, checked."""
    return cls(**{each.name: getattr(owner, each.name, each.default) for each in attrs.fields(cls)})
