"""Making attempts in several processes, ahead of the sampler that takes them in order."""

import concurrent.futures
import contextlib
import functools
import io
import itertools
import signal
import sys
import time
import types
from collections.abc import Iterable
from typing import Any, Self

import cloudpickle

import rlkernel
from rlkernel_pcgrl.generation.attempts import Attempts, Outcome, Part
from rlkernel_pcgrl.timing import deadline

MAX_JOBS = 256
_POLL_SECONDS = 0.1
_IDLE_SECONDS = 60
"""A worker with nothing to do exits, so that none outlives a parent that was killed."""


class Workers:
    """Makes parts in ``jobs`` processes, or in this one. Leaving its block ends them."""

    def __init__(self, attempts: Attempts, jobs: int) -> None:
        if not 1 <= jobs <= MAX_JOBS:
            raise rlkernel.InputError(f"jobs must be 1 to {MAX_JOBS}, not {jobs}")
        self._attempts, self._jobs = attempts, jobs
        self._is_warm = False
        self._pool: Any = None
        self._pickled = b""
        self._ahead = 2 * jobs
        """How many parts may be under way. It drops after a wrong guess, whose work is lost."""
        self._begun: list[tuple[Part, concurrent.futures.Future[list[Outcome]]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            # loky's thread fails if it is shut down with a part that it has not yet queued.
            while not all(future.running() or future.done() for _, future in self._begun):
                time.sleep(0.001)
            self._pool.shutdown(kill_workers=True)

    def make(self, part: Part, likely_next: Iterable[Part]) -> list[Outcome]:
        """Return a part's outcomes. Idle workers begin on ``likely_next``, which may be wrong."""
        deadline.check()
        # The first part is made here, so that the kernels are compiled once, into Numba's cache.
        if self._jobs == 1 or not self._is_warm:
            self._is_warm = True
            return self._attempts.make(part)
        if not self._pool:
            self._start()
        if self._begun and self._begun[0][0] != part:
            self._begun, self._ahead = [], 1
        parts = itertools.chain([part], likely_next)
        try:
            for each in itertools.islice(parts, len(self._begun), self._ahead):
                self._begun.append((each, self._pool.submit(_make, self._pickled, each)))
            self._ahead = min(2 * self._ahead, 2 * self._jobs)
            _, future = self._begun[0]
            while not concurrent.futures.wait([future], _POLL_SECONDS).done:
                deadline.check()
            return self._begun.pop(0)[1].result()
        except concurrent.futures.BrokenExecutor as error:
            deadline.check()  # Ctrl-C ends a worker that is still starting.
            problem = "a worker process ended, perhaps for lack of memory; use fewer jobs"
            raise rlkernel.RunError(problem) from error

    def _start(self) -> None:
        # Unlike multiprocessing, loky needs no guard in the user's script, and can end its workers.
        from joblib.externals import loky

        # It goes with each part. As an initializer's argument it would fill a pipe, on which this
        # process would block for ever if a worker died while starting.
        self._pickled = _pickle(self._attempts)
        self._pool = loky.ProcessPoolExecutor(
            self._jobs, timeout=_IDLE_SECONDS, initializer=_start_worker
        )


def _pickle(attempts: Attempts) -> bytes:
    """Pickle with the code of a user's files, which another process could not import by name."""
    from_files = [each for name, each in list(sys.modules.items()) if _is_from_file(name, each)]
    for module in from_files:
        cloudpickle.register_pickle_by_value(module)
    try:
        data: bytes = cloudpickle.dumps(attempts)
    except Exception as error:
        raise rlkernel.InputError(
            f"the game cannot be copied to other processes ({error}); use one job"
        ) from error
    finally:
        for module in from_files:
            cloudpickle.unregister_pickle_by_value(module)
    return data


def _is_from_file(name: str, module: object) -> bool:
    if type(module) is not types.ModuleType or name != module.__name__ or name == "__main__":
        return False
    return module.__spec__ is None and "__file__" in vars(module)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C does.


@functools.cache
def _unpickle(pickled: bytes) -> Attempts:
    attempts: Attempts = cloudpickle.loads(pickled)
    return attempts


def _make(pickled: bytes, part: Part) -> list[Outcome]:
    # The parent shows the progress, and has given the game's warnings.
    with contextlib.redirect_stderr(io.StringIO()):
        return _unpickle(pickled).make(part)
