"""Work beside a run that must never be the end of it."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import attrs

import rlkernel


@attrs.define
class Chore:
    """A task whose first failure is a warning. It is tried again each time all the same."""

    run: rlkernel.Run
    name: str
    task: Callable[[], object]
    _failed: bool = False

    def __call__(self) -> None:
        try:
            self.task()
        except Exception as error:
            if not self._failed:
                message = f"{self.name} failed, and the run goes on: {error!r}"
                self.run.log.warning("observer_failed", message=message)
            self._failed = True


@contextlib.contextmanager
def repeating(chore: Chore, seconds: float) -> Iterator[None]:
    """Do a chore in a thread of its own: at once, then every so often, and at the block's end."""
    ended = threading.Event()

    def repeat() -> None:
        chore()
        while not ended.wait(seconds):
            chore()
        chore()

    thread = threading.Thread(target=repeat, name=chore.name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(timeout=5)  # A call into a wedged driver must not hold up the run's end.
