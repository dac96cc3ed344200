"""Atomic writes: a crash leaves the old file or the new one, never half of either."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

PARTIAL = ".partial"
_RETRY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


def partial_path(target: Path) -> Path:
    """Where ``target`` is while it is being written."""
    return target.with_name(f".{target.name}{PARTIAL}")


@contextlib.contextmanager
def write_aside(target: Path) -> Iterator[Path]:
    """Write atomically: yield a temporary path, then sync it and rename it to ``target``."""
    partial = partial_path(target)
    remove(partial)
    try:
        yield partial
        sync_all(partial)
        replace(partial, target)
        sync(target.parent)
    finally:
        remove(partial)


def write_text(target: Path, text: str) -> None:
    with write_aside(target) as partial:
        partial.write_text(text, "utf-8")


def require_room(folder: Path) -> None:
    """Raise ``OSError`` if the disk is full, which torch and others report as some other error."""
    (folder / "room").write_bytes(bytes(1 << 20))


def sync_all(path: Path) -> None:
    for each in [*path.rglob("*"), path]:
        sync(each)


def sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(source: Path, target: Path) -> None:
    _retrying(lambda: source.replace(target))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        _retrying(lambda: shutil.rmtree(path))
    else:
        _retrying(lambda: path.unlink(missing_ok=True))


def _retrying(operation: Callable[[], object]) -> None:
    """Retry a file operation, which Windows refuses while a reader or virus scanner has it open."""
    for pause in _RETRY_PAUSES:
        with contextlib.suppress(PermissionError):
            operation()
            return
        time.sleep(pause)
    operation()
