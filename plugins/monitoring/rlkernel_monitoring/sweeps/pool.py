"""Running a sweep's jobs, each in a process of its own."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import attrs

import rlkernel
from rlkernel_monitoring.sweeps import worker
from rlkernel_monitoring.sweeps.folder import SweepFolder
from rlkernel_monitoring.sweeps.slots import share_out
from rlkernel_monitoring.sweeps.worker import Job

_PROGRESS_SECONDS = 1


@attrs.frozen
class Exit:
    """How a job's process ended."""

    job: Job
    code: int
    error: str

    @property
    def was_killed(self) -> bool:
        return self.code < 0 or self.code == worker.EXIT_INTERRUPTED


class _Process:
    """A worker, with its log and its line of progress. ``stack`` holds the claim on its run."""

    def __init__(
        self,
        job: Job,
        folder: SweepFolder,
        lifeline: str,
        variables: dict[str, str],
        phase: rlkernel.Phase,
        stack: contextlib.ExitStack,
    ) -> None:
        self.job, self.stack, self._log = job, stack, folder.log(job.name)
        self._phase, self._updates = phase, 0
        self._journal = rlkernel.JournalReader(job.path / "metrics.journal")
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__, lifeline],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                # It must find the modules that this process found when it checked the config.
                env=os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # Ctrl-C is the sweep's to pass on, once.
            )
        assert self.popen.stdin is not None
        with contextlib.suppress(BrokenPipeError), self.popen.stdin:  # Its exit code will tell.
            self.popen.stdin.write(json.dumps(attrs.asdict(job)).encode() + b"\n")

    def show_progress(self) -> None:
        if (steps := self._journal.read().get("steps")) is not None:
            self._phase.advance(int(steps.step[-1]) - self._updates)
            self._updates = int(steps.step[-1])

    def exit(self) -> Exit:
        with self._log.open(encoding="utf-8", errors="replace") as log:
            log.seek(self._log_start)
            lines = log.read().strip().splitlines()
        errors = [
            line.removeprefix(worker.ERROR) for line in lines if line.startswith(worker.ERROR)
        ]
        code = self.popen.returncode
        last_words = f": {lines[-1].strip()}" if lines and code > 0 else ""
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}{last_words}"
        return Exit(self.job, code, errors[-1] if errors else f"its process {ending}")


class Pool:
    """Up to ``jobs`` processes. On leaving the block, each checkpoints its run and ends."""

    def __init__(self, folder: SweepFolder, jobs: int) -> None:
        self._folder, self._slots = folder, share_out(jobs)
        self._running: dict[int, _Process] = {}
        self._ended: queue.Queue[int] = queue.Queue()
        self._lifeline = folder.lock(f"pool-{uuid.uuid4().hex}")
        """Held for as long as the processes are to go on."""

    @property
    def is_full(self) -> bool:
        return len(self._running) == len(self._slots)

    @property
    def running(self) -> set[str]:
        return {each.job.name for each in self._running.values()}

    def start(self, job: Job, claim: contextlib.ExitStack, updates: int | None) -> None:
        """Start a job of so many ``updates``, and release ``claim`` when its process has ended."""
        slot = next(index for index in range(len(self._slots)) if index not in self._running)
        doing = f"Testing {job.name}" if job.evaluate else job.name
        phase = claim.enter_context(rlkernel.progress(doing, None if job.evaluate else updates))
        lifeline, variables = self._lifeline.lock_file, self._slots[slot]
        self._running[slot] = _Process(job, self._folder, lifeline, variables, phase, claim)
        threading.Thread(target=self._watch, args=[slot], daemon=True).start()

    def wait(self) -> Iterator[Exit]:
        """Wait up to a second for a process to end. Its claim lasts while its exit is handled."""
        try:
            slot = self._ended.get(timeout=_PROGRESS_SECONDS)
        except queue.Empty:
            for process in self._running.values():
                process.show_progress()
            return
        process = self._running.pop(slot)
        with process.stack:
            yield process.exit()

    def _watch(self, slot: int) -> None:
        self._running[slot].popen.wait()
        self._ended.put(slot)

    def __enter__(self) -> Self:
        self._lifeline.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.ExitStack() as stack:
            stack.callback(Path(self._lifeline.lock_file).unlink, missing_ok=True)
            for process in self._running.values():
                stack.enter_context(process.stack)
                stack.callback(process.popen.kill)  # For a second Ctrl-C, which ends the wait.
            self._lifeline.release()
            for process in self._running.values():
                process.popen.wait()
