"""The on-disk caches of teachers' logits and answers."""

import datetime
import hashlib
import os
import re
import shutil
import sqlite3
import tempfile
import threading
import uuid
import weakref
from collections.abc import Collection
from pathlib import Path

import attrs
import filelock
import platformdirs
import safetensors.torch
import torch

import rlkernel

Entry = dict[str, torch.Tensor]
_ENTRIES, _TEACHER = "entries.sqlite", "teacher.txt"


def root(folder: Path | None) -> Path:
    """Where the caches are, given ``trainer.cache.folder``."""
    return folder or platformdirs.user_cache_path("rlkernel") / "distill"


def _in_use(folder: Path) -> bool:
    """Whether a live process has this cache open. A lock ends with its process."""
    try:
        for file in folder.glob("user-*.lock"):
            with filelock.FileLock(file, blocking=False):
                pass
    except OSError:  # The lock is held, or is another account's.
        return True
    return False


def digest(description: object) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:32]


class Cache:
    """Tensors by key. Runs may share it at once, and one that is killed loses only its last write.

    A key is a hash of all that the teacher read, so nothing in it can go stale.
    """

    def __init__(self, folder: Path | None, teacher: str) -> None:
        """With no folder, the cache lasts only as long as this object. ``teacher`` labels it."""
        if folder is None:
            folder = Path(tempfile.mkdtemp(prefix="rlkernel-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.folder, self._writing = folder, threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            user = filelock.FileLock(folder / f"user-{uuid.uuid4()}.lock", thread_local=False)
            user.acquire()
            weakref.finalize(self, _leave, user)
            (folder / _TEACHER).write_text(teacher, "utf-8")  # Its time is that of the last use.
            file = folder / _ENTRIES
            self._database = sqlite3.connect(file, timeout=600, check_same_thread=False)
            weakref.finalize(self, self._database.close)
            self._database.execute("CREATE TABLE IF NOT EXISTS entries (key PRIMARY KEY, tensors)")
        except (OSError, sqlite3.DatabaseError) as error:
            raise rlkernel.InputError(
                f"the teacher cache {folder} cannot be used: {error}. "
                "Delete it, or set trainer.cache.folder"
            ) from error

    def __contains__(self, key: str) -> bool:
        found = self._database.execute("SELECT 1 FROM entries WHERE key = ?", [key])
        return found.fetchone() is not None

    def __getitem__(self, key: str) -> Entry:
        found = self._database.execute("SELECT tensors FROM entries WHERE key = ?", [key])
        return safetensors.torch.load(found.fetchone()[0])

    def add(self, entries: dict[str, Entry]) -> None:
        rows = [(key, safetensors.torch.save(entry)) for key, entry in entries.items()]
        with self._writing, self._database:
            self._database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)


def _leave(user: filelock.BaseFileLock) -> None:
    user.release()
    Path(user.lock_file).unlink(missing_ok=True)


@attrs.frozen
class CacheInfo:
    """One teacher's cache, at one precision and row length."""

    folder: Path
    teacher: str
    size: int
    """In bytes."""
    last_used: datetime.datetime
    in_use: bool
    """A live run has it open."""

    @property
    def id(self) -> str:
        return self.folder.name[:8]


def list_caches(folder: str | os.PathLike[str] | None = None) -> list[CacheInfo]:
    """The caches under a ``trainer.cache.folder``, or the default one, last used first."""
    if folder is not None and not Path(folder).is_dir():
        raise rlkernel.InputError(f"{folder} is not a folder")
    found = [
        _describe(file.parent)
        for file in root(None if folder is None else Path(folder)).glob(f"*/{_ENTRIES}")
        if re.fullmatch(r"[0-9a-f]{32}", file.parent.name) and not file.parent.is_symlink()
    ]
    return sorted(found, key=lambda each: each.last_used, reverse=True)


def prune_caches(
    folder: str | os.PathLike[str] | None = None,
    *,
    ids: Collection[str] | None = None,
    older_than_days: float = 0,
    dry_run: bool = False,
) -> list[CacheInfo]:
    """Delete the caches with these ids, or all, that have lain unused for so long.

    Return all that were chosen. Any of them that is ``in_use`` has been left alone.
    """
    caches = {each.id: each for each in list_caches(folder)}
    for name in ids or ():
        if name not in caches:
            raise rlkernel.InputError(f"there is no cache {name}; see rlkernel distill cache list")
    now = datetime.datetime.now()
    chosen = [
        each
        for name, each in caches.items()
        if (ids is None or name in ids)
        and (now - each.last_used) / datetime.timedelta(days=1) >= older_than_days
    ]
    for each in chosen:
        if not (dry_run or each.in_use):
            try:
                shutil.rmtree(each.folder)
            except OSError as error:
                raise rlkernel.InputError(f"{each.folder} cannot be deleted: {error}") from error
    return chosen


def _describe(folder: Path) -> CacheInfo:
    name = folder / _TEACHER
    lasting = (".sqlite", ".safetensors", ".txt")  # Locks and journals come and go.
    files = [file.stat() for file in folder.iterdir() if file.suffix in lasting]
    return CacheInfo(
        folder,
        name.read_text("utf-8", errors="replace") if name.is_file() else "unknown",
        sum(file.st_size for file in files),
        datetime.datetime.fromtimestamp(max(file.st_mtime for file in files)),
        _in_use(folder),
    )
