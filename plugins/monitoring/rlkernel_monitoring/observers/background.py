"""Running an observer's work so that its failure cannot end the run."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import attrs

import rlkernel


@attrs.define
class BestEffortTask:
    """A task that logs a warning on its first failure instead of raising, and is still retried."""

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
def run_periodically(task: BestEffortTask, seconds: float) -> Iterator[None]:
    """Run a task in a background thread: at once, every ``seconds``, and when the block ends."""
    ended = threading.Event()

    def repeat() -> None:
        task()
        while not ended.wait(seconds):
            task()
        task()

    thread = threading.Thread(target=repeat, name=task.name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(timeout=5)  # A call into a wedged driver must not hold up the run's end.
