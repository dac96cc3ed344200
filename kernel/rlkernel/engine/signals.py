"""Handling Ctrl-C and SIGTERM."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

INTERRUPTED = "interrupted"
"""The reason of a stop that a signal asked for."""
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def interruptible(first: Callable[[], None] | None = None) -> Iterator[None]:
    """Make both signals raise ``KeyboardInterrupt``, but let ``first`` answer the first one."""
    if threading.current_thread() is not threading.main_thread():  # Python allows no handler.
        yield
        return
    pending = [first] if first else []

    def handle(*_: object) -> None:
        if not pending:
            raise KeyboardInterrupt
        pending.pop()()

    before = [signal.signal(number, handle) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler or signal.SIG_DFL)
