"""The on-disk cache of one teacher's logits and answers."""

import hashlib
import shutil
import sqlite3
import tempfile
import threading
import uuid
import weakref
from pathlib import Path

import filelock
import platformdirs
import safetensors.torch
import torch

import rlkernel

Entry = dict[str, torch.Tensor]
ENTRIES, TEACHER = "entries.sqlite", "teacher.txt"


def root(folder: Path | None) -> Path:
    """Where the caches are, given ``trainer.cache.folder``."""
    return folder or platformdirs.user_cache_path("rlkernel") / "distill"


def in_use(folder: Path) -> bool:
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
            (folder / TEACHER).write_text(teacher, "utf-8")  # Its time is that of the last use.
            file = folder / ENTRIES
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
