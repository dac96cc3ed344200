"""The event log: all events go to ``events.jsonl``, and messages are also printed."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict, FilteringBoundLogger


@contextlib.contextmanager
def event_log(
    path: Path | None, say: Callable[[str], None], step: Callable[[], int]
) -> Iterator[FilteringBoundLogger]:
    """A logger of the run's own, which leaves structlog's global configuration alone."""
    with Path(path or os.devnull).open("a+b", buffering=0) as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # A kill cut the last line short.
                file.write(b"\n")

        def publish(_logger: Any, _method: str, event: EventDict) -> str:
            event.setdefault("step", step())
            if event["level"] in {"warning", "error", "critical"} and not event.get("exception"):
                say(_indented(f"Warning: {event.get('message', event['event'])}"))
            elif "message" in event:
                say(_indented(str(event["message"])))
            # A full disk must not stop the run from saying that the disk is full.
            with contextlib.suppress(OSError, ValueError):
                file.write(json.dumps(event, default=str).encode() + b"\n")
            raise structlog.DropEvent

        yield structlog.wrap_logger(
            structlog.ReturnLogger(),
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
                publish,
            ],
            wrapper_class=structlog.make_filtering_bound_logger(0),
        ).bind()


def _indented(message: str) -> str:
    """Indent a message's later lines, so that quoted untrusted text cannot pass for ours."""
    return message.replace("\n", "\n  ")
