"""Writing a run directory, under a lock that admits one writer."""

import contextlib
import datetime
import itertools
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock

from rlkernel.errors import InputError
from rlkernel.store import hdf5
from rlkernel.store.atomic import PARTIAL, partial_path, remove, replace, sync, sync_all, write_text
from rlkernel.store.directory import (
    ARTIFACTS,
    CONFIG,
    FORMAT,
    HDF5,
    JOURNAL,
    LOCK,
    RECORD,
    RunDirectory,
)
from rlkernel.store.journal import JournalWriter

_REBUILD_SPACING = 200  # times the last rebuild's cost, so that rebuilds take 0.5% of a run


class RunWriter:
    """Holds a run directory's lock, journal and ``run.json``. Use ``create`` or ``open``."""

    journal: JournalWriter

    def __init__(self, path: Path, lock: filelock.BaseFileLock, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record
        self._lock = lock
        self._next_rebuild = 0.0
        self.journal = JournalWriter(path / JOURNAL)

    @classmethod
    def create(
        cls, path: Path | str, name: str, config: str | None = None, *, shared: bool = False
    ) -> Self:
        """Start a run in a folder that is new or empty. ``config`` is the text of its config.

        A ``shared`` folder, for a run without a config, may hold any files but metrics.
        """
        path = Path(path).absolute()
        _require_empty(path, shared)
        with _locking(path) as lock:
            _require_empty(path, shared)  # Another run may have finished here while we waited.
            if config is not None:
                write_text(path / CONFIG, config)
            now = _now()
            record = {
                "format": FORMAT,
                "name": name,
                "status": "running",
                "created": now,
                "updated": now,
            }
            write_text(path / RECORD, json.dumps(record, indent=2) + "\n")
            return cls(path, lock, record)

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """Open an existing run for writing."""
        directory = RunDirectory(Path(path).absolute())
        with _locking(directory.path) as lock:
            return cls(directory.path, lock, directory.record())

    def update(self, **fields: Any) -> None:
        """Change fields of ``run.json``, such as ``status``."""
        self.record |= fields | {"updated": _now()}
        write_text(self.path / RECORD, json.dumps(self.record, indent=2) + "\n")

    def rebuild_hdf5(self, *, if_due: bool = False) -> None:
        """Bring ``metrics.h5`` up to date; with ``if_due``, only as often as stays cheap."""
        start = time.monotonic()
        if not if_due or start >= self._next_rebuild:
            self.journal.flush()
            hdf5.rebuild(self.journal.path, self.path / HDF5)
            self._next_rebuild = start + _REBUILD_SPACING * (time.monotonic() - start)

    @contextlib.contextmanager
    def artifacts(self) -> Iterator[Path]:
        """Yield an empty folder, whose entries then replace their namesakes in ``artifacts/``."""
        artifacts = self.path / ARTIFACTS
        partial = partial_path(artifacts)
        remove(partial)
        partial.mkdir()
        try:
            yield partial
            sync_all(partial)
            artifacts.mkdir(exist_ok=True)
            for entry in list(partial.iterdir()):
                if entry.is_dir():
                    remove(artifacts / entry.name)
                replace(entry, artifacts / entry.name)
            sync(artifacts)
        finally:
            remove(partial)

    def close(self) -> None:
        try:
            self.journal.close()
        finally:
            self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # A full disk that ended the run must not hide the message that says so.
        with contextlib.suppress(OSError) if failure else contextlib.nullcontext():
            self.close()


def new_folder(name: str) -> Path:
    """Make ``runs/SLUG-TIME``, with a number added if that exists."""
    slug = re.sub(r"\W+", "-", name.lower())[:60].strip("-") or "run"
    stem = f"{slug}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        if not path.exists():
            with _writing(path), contextlib.suppress(FileExistsError):
                path.mkdir(parents=True)
                break
    return path


def _require_empty(path: Path, shared: bool) -> None:
    if (path / RECORD).exists():
        raise InputError(f"{path} already holds a run; resume it, or choose another folder")
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; choose a new or empty folder")
    with _writing(path):
        names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    if shared:
        names &= {JOURNAL, HDF5}
    # All that a run which was killed in its first instant can have left.
    leftovers = (
        {LOCK, CONFIG, f".{CONFIG}{PARTIAL}", f".{RECORD}{PARTIAL}"} if LOCK in names else set()
    )
    if names - leftovers:
        raise InputError(f"{path} already holds other files; choose a new or empty folder")


@contextlib.contextmanager
def _locking(path: Path) -> Iterator[filelock.BaseFileLock]:
    """Take the lock, and keep it unless the block fails."""
    lock = filelock.FileLock(path / LOCK, thread_local=False)
    with _writing(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)  # A reader that asks for the status holds it for an instant.
        except filelock.Timeout:
            raise InputError(f"another process is writing to {path}; let it end first") from None
        try:
            yield lock
        except BaseException:
            lock.release()
            raise


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
