"""Progress on stderr: a bar in a terminal, plain lines anywhere else."""

import contextlib
import datetime
import sys
import time
from collections.abc import Iterator, Mapping

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from rlkernel.console.escaping import printable

_LINE_SECONDS = 10


class Display:
    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._bar: Progress | None = None
        self._start = (0.0, 0.0)
        self._next_line = 0.0

    def say(self, text: str) -> None:
        if not self._quiet:
            with contextlib.suppress(OSError):  # A closed pipe or terminal must not end a run.
                print(printable(text, lines=True), file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def training(self, completion: float) -> Iterator[None]:
        """Show progress during the block, which starts at ``completion``."""
        self._start = (time.monotonic(), completion)
        if self._quiet or not sys.stderr.isatty():
            yield
            return
        self._bar = Progress(
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            refresh_per_second=4,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._bar.add_task("starting", total=1)
        with self._bar:
            yield

    def advance(self, completion: float, step: int, notes: Mapping[str, str]) -> None:
        now = time.monotonic()
        if self._bar is None and now < self._next_line and completion < 1:
            return
        began, first = self._start
        left = (now - began) * (1 - completion) / max(completion - first, 1e-9)
        clock = datetime.timedelta(seconds=round(min(left, 1e9)))
        text = printable(", ".join([f"update {step}", f"{clock} left", *list(notes.values())]))
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=completion, description=text)
        else:
            self.say(f"{completion:4.0%} {text}")
            self._next_line = now + _LINE_SECONDS
