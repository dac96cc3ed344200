"""The on-disk cache of one teacher's logits and answers."""

import hashlib
import shutil
import sqlite3
import tempfile
import weakref
from pathlib import Path

import safetensors.torch
import torch

import rlkernel

Entry = dict[str, torch.Tensor]


def digest(description: object) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:32]


class Cache:
    """Tensors by key. Runs may share it at once, and one that is killed loses only its last write.

    A key is a hash of the very tokens that the teacher read, so nothing in it can go stale.
    """

    def __init__(self, folder: Path | None) -> None:
        """With no folder, the cache lasts only as long as this object."""
        if folder is None:
            folder = Path(tempfile.mkdtemp(prefix="rlkernel-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            file = folder / "entries.sqlite"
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
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)
