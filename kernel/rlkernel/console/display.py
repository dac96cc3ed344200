"""Progress on stderr: bars in a terminal, plain lines anywhere else."""

import contextlib
import contextvars
import datetime
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

import attrs
from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rlkernel.console.escaping import printable

T = TypeVar("T")

_DELAY_SECONDS = 3  # A shorter phase is not shown.
_LINE_SECONDS, _TICK_SECONDS = 10, 1


@attrs.define(eq=False)
class Phase:
    """A progress indicator for one piece of work. ``rlkernel.progress`` yields it."""

    description: str
    total: float | None = None
    done: float = 0.0
    note: str = ""
    """A few words to show after the time."""
    _always_shown: bool = False
    _alone: bool = False
    _paused_seconds: float = attrs.field(init=False, default=0.0)
    _expected_seconds: float = 0.0
    _began: float = attrs.field(init=False, factory=time.monotonic)
    _first: float = attrs.field(init=False, default=attrs.Factory(lambda s: s.done, True))

    def advance(self, amount: float = 1) -> None:
        """Count ``amount`` more of the total as done."""
        self.done += amount

    @contextlib.contextmanager
    def paused(self, description: str) -> Iterator[None]:
        """Show other work in this phase's place, whose time is no guide to the time left."""
        before, began = (self.description, self.total), time.monotonic()
        self.description, self.total = description, None
        try:
            yield
        finally:
            self.description, self.total = before
            self._paused_seconds += time.monotonic() - began

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def _is_shown(self) -> bool:
        return self._always_shown or self._seconds >= _DELAY_SECONDS

    def __str__(self) -> str:
        share, seconds = "", self._seconds
        timing = f"{_clock(seconds)} so far"
        if self.total and self.done > self._first:
            worked = seconds - self._paused_seconds
            left = worked * max(0, self.total - self.done) / (self.done - self._first)
            share, timing = f"{min(1, self.done / self.total):.0%}", f"{_clock(left)} left"
        elif self._expected_seconds > seconds:
            timing = f"about {_clock(self._expected_seconds - seconds)} left"
        words = ", ".join(filter(None, [self.description, timing, self.note]))
        return printable(f"{share:>4} {words}")


def _clock(seconds: float) -> datetime.timedelta:
    return datetime.timedelta(seconds=round(min(seconds, 1e9)))


class Display:
    """Shows the open phases from a thread of its own, so that blocked work still shows."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._phases: list[Phase] = []
        self._durations: dict[str, float] = {}
        """How long each phase took the last time: the estimate for one without a total."""
        self._last_line: tuple[Phase | None, float] = None, 0.0

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Make this the display of every ``progress`` in the block."""
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def say(self, text: str) -> None:
        if not self._quiet:
            with contextlib.suppress(OSError):  # A closed pipe or terminal must not end a run.
                print(printable(text, lines=True), file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def showing(self, phase: Phase) -> Iterator[Phase]:
        name = phase.description
        phase._expected_seconds = self._durations.get(name, 0.0)
        self._phases.append(phase)
        try:
            if self._quiet or len(self._phases) > 1:
                yield phase
            else:
                with self._bars(phase) if sys.stderr.isatty() else self._lines():
                    yield phase
        finally:
            self._phases.remove(phase)
            self._durations[name] = phase._seconds

    def print_line(self, phase: Phase) -> None:
        """Print a phase now, unless it has a bar."""
        if not sys.stderr.isatty():
            self._last_line = phase, time.monotonic()
            self.say(str(phase))

    def _visible(self) -> list[Phase]:
        phases = list(self._phases)
        end = next((n for n, phase in enumerate(phases, 1) if phase._alone), None)
        return [phase for phase in phases[:end] if phase._is_shown]

    def _bars(self, outermost: Phase) -> Live:
        def render() -> RenderableType:
            table = Table.grid(padding=(0, 1))
            for phase in self._visible():
                bar = ProgressBar(phase.total, phase.done, width=20)
                table.add_row(bar, Text(str(phase), no_wrap=True, overflow="ellipsis"))
            return table

        return Live(
            get_renderable=render,
            console=Console(stderr=True),
            transient=not outermost._always_shown,
            redirect_stdout=sys.stdout.isatty(),
        )

    @contextlib.contextmanager
    def _lines(self) -> Iterator[None]:
        def tick() -> None:
            while not ended.wait(_TICK_SECONDS):
                last, when = self._last_line
                for phase in self._visible()[-1:]:
                    pause = _LINE_SECONDS if phase is last else _DELAY_SECONDS
                    if time.monotonic() - when >= pause and phase._seconds >= _DELAY_SECONDS:
                        self.print_line(phase)

        ended, thread = threading.Event(), threading.Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


_ACTIVE: contextvars.ContextVar[Display] = contextvars.ContextVar("display")
_DEFAULT = Display(quiet=False)


def progress(
    description: str, total: float | None = None, *, alone: bool = False
) -> contextlib.AbstractContextManager[Phase]:
    """Show a block of work on stderr, once it has taken three seconds.

    Call ``advance`` on what it yields to count towards ``total``, which gives the time left. Blocks
    may nest, but ``alone`` hides those within. A quiet run, and every rank but 0, shows nothing.
    """
    return _ACTIVE.get(_DEFAULT).showing(Phase(description, total, alone=alone))


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield ``items`` with ``progress``. ``total`` is by default their length."""
    with progress(
        description, total or (len(items) if isinstance(items, Sized) else None)
    ) as phase:
        for item in items:
            yield item
            phase.advance()
