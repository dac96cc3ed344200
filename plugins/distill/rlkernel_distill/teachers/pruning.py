"""Listing and pruning the teachers' caches."""

import datetime
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

import attrs

import rlkernel
from rlkernel_distill.teachers import cache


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
        for file in cache.root(None if folder is None else Path(folder)).glob(f"*/{cache.ENTRIES}")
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
    name = folder / cache.TEACHER
    lasting = (".sqlite", ".safetensors", ".txt")  # Locks and journals come and go.
    files = [file.stat() for file in folder.iterdir() if file.suffix in lasting]
    return CacheInfo(
        folder,
        name.read_text("utf-8", errors="replace") if name.is_file() else "unknown",
        sum(file.st_size for file in files),
        datetime.datetime.fromtimestamp(max(file.st_mtime for file in files)),
        cache.in_use(folder),
    )
