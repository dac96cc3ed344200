"""Telling Numba's compilation apart from the work that sets it off."""

import contextlib
from collections.abc import Iterator

from numba.core import event

import rlkernel
from rlkernel_pcgrl.timing import deadline

DESCRIPTION = "Compiling the game's rules (first use only)"


@contextlib.contextmanager
def set_apart(phase: rlkernel.Phase) -> Iterator[None]:
    """Whenever the block compiles a kernel, say so in ``phase``, and stop the deadline's clock."""
    with event.install_listener("numba:compile", _Listener(phase)):
        yield


class _Listener(event.Listener):
    """Numba calls this only for a kernel that is not in its cache."""

    def __init__(self, phase: rlkernel.Phase) -> None:
        self._phase, self._pause = phase, contextlib.ExitStack()
        self._depth = 0
        """A kernel's compilation includes that of the kernels which it calls."""

    def on_start(self, event: event.Event) -> None:
        if not self._depth:
            self._pause.enter_context(self._phase.paused(DESCRIPTION))
            self._pause.enter_context(deadline.paused())
        self._depth += 1

    def on_end(self, event: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._pause.close()
