"""A time limit on generation, which the long loops check."""

import contextlib
import contextvars
import math
import time
from collections.abc import Iterator

import attrs

import rlkernel


class OutOfTimeError(Exception):
    """The deadline in force has passed."""


@attrs.define(eq=False)
class Deadline:
    minutes: float | None = attrs.field(default=None)
    interrupted: bool = False
    """Set this, as on Ctrl-C, to end the work at its next check."""
    _end: float = attrs.field(default=math.inf, init=False)

    @minutes.validator
    def _check_minutes(self, _field: object, minutes: float | None) -> None:
        if minutes is not None and not minutes >= 0:
            raise rlkernel.InputError(f"minutes must be a number of 0 or more, not {minutes}")

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """Start the clock, and leave the block quietly once the time is up."""
        if self.minutes is not None:
            self._end = time.monotonic() + 60 * self.minutes
        token = _CURRENT.set(self)
        try:
            yield
        except OutOfTimeError:
            pass
        finally:
            _CURRENT.reset(token)

    @property
    def has_passed(self) -> bool:
        return self.interrupted or time.monotonic() > self._end


_CURRENT: contextvars.ContextVar[Deadline | None] = contextvars.ContextVar("deadline", default=None)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Do not count the block's time against the deadline in force."""
    began = time.monotonic()
    try:
        yield
    finally:
        if deadline := _CURRENT.get():
            deadline._end += time.monotonic() - began


def check() -> None:
    if (deadline := _CURRENT.get()) and deadline.has_passed:
        raise OutOfTimeError
