"""The observer ``tensorboard``: the run's metrics as TensorBoard event files."""

import contextlib
import importlib.util
import time
from typing import Any, BinaryIO

import attrs

import rlkernel
from rlkernel_monitoring.observers.background import BestEffortTask


@attrs.define
class TensorBoard:
    """Copy every metric into TensorBoard's event files, in the run's folder tensorboard."""

    every_seconds: float = attrs.field(default=5.0, validator=attrs.validators.gt(0))
    """The time between copies. There is also one at the end."""

    _copy: BestEffortTask = attrs.field(init=False)
    _next: float = attrs.field(init=False, default=0.0)
    _stack: contextlib.ExitStack = attrs.field(init=False, factory=contextlib.ExitStack)

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        if not importlib.util.find_spec("tensorboard"):
            raise rlkernel.InputError("observers.tensorboard needs: pip install tensorboard")
        # A resume cuts the journal back. Copying it anew leaves no step out, and none in twice.
        directory = rlkernel.RunDirectory(run.directory)
        folder = directory.file("tensorboard")
        folder.mkdir(exist_ok=True)
        for earlier in folder.glob("events.out.tfevents.*.rlkernel"):
            earlier.unlink()
        file = folder / f"events.out.tfevents.{time.time_ns()}.rlkernel"
        events = _EventFile(self._stack.enter_context(file.open("wb")))
        journal = directory.journal()
        self._copy = BestEffortTask(run, "writing for TensorBoard", lambda: events.copy(journal))
        self._stack.callback(self._copy)

    @rlkernel.hookimpl
    def on_step(self) -> None:
        if time.monotonic() >= self._next:
            self._copy()
            self._next = time.monotonic() + self.every_seconds

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        self._stack.close()


class _EventFile:
    def __init__(self, file: BinaryIO) -> None:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        self._records, self._event = RecordWriter(file), Event
        self._write(wall_time=time.time(), file_version="brain.Event:2")
        # Tells a TensorBoard that is open to forget what it read before a resume.
        self._write(wall_time=time.time(), session_log=SessionLog(status=SessionLog.START))

    def copy(self, journal: rlkernel.JournalReader) -> None:
        for chunk in journal.chunks():
            for name, series in chunk.items():
                columns = series.step.tolist(), series.value.tolist(), series.time.tolist()
                for step, value, when in zip(*columns, strict=True):
                    summary = {"value": [{"tag": name, "simple_value": value}]}
                    self._write(wall_time=when, step=step, summary=summary)
        self._records.flush()

    def _write(self, **fields: Any) -> None:
        self._records.write(self._event(**fields).SerializeToString())
