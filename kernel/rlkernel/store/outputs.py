"""Writing a command's outputs: checked before the work starts, and then all written or none."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import filelock

from rlkernel.data.hashing import digest
from rlkernel.errors import InputError
from rlkernel.store import atomic
from rlkernel.store.directory import RunDirectory

Input: TypeAlias = str | os.PathLike[str] | None


@contextlib.contextmanager
def write_outputs(
    files: Iterable[Path],
    *,
    inputs: Iterable[Input] = (),
    force: bool = False,
    preview: Path | None = None,
    folder: bool = False,
) -> Iterator[Mapping[Path, Path]]:
    """Check that ``files`` may be written, and yield the temporary path to write each one to.

    Do the work inside the block. When it ends, the files that were written are moved into place, in
    order. If it fails, nothing has changed.

    ``inputs`` are never replaced. A folder stands for all that is in it, and a ``RunDirectory`` for
    the run's own files and those that its config names. Any other file that exists is replaced only
    with ``force``, or if it is the ``preview``: a picture, page or sound that is cheap to make
    again. With ``folder``, each output is a folder, and must be new or empty whatever ``force`` is.
    """
    targets = list(dict.fromkeys(files))
    _refuse_inputs(targets, inputs)

    def check(paths: Iterable[Path]) -> None:
        for path in paths:
            if folder:
                _require_empty(path)
            else:
                _require_free(path, replaceable=force or path == preview)

    with _naming_failures(targets), contextlib.ExitStack() as stack:
        check(targets)
        staged = _stage(targets, stack)
        for path in staged.values() if folder else ():
            path.mkdir()
        yield staged
        written = {target: path for target, path in staged.items() if path.exists()}
        check(written)  # Again, since the work may have taken hours.
        _commit(written)


def _refuse_inputs(targets: list[Path], inputs: Iterable[Input]) -> None:
    """Compare by device and inode, which sees through links and a disk that ignores case."""
    paths: list[Path] = []
    for each in filter(None, inputs):
        paths += each.inputs() if isinstance(each, RunDirectory) else [Path(each)]
    protected = {identity: path for path in paths if (identity := _identity(path))}
    for target in filter(_identity, targets):
        real = Path(os.path.realpath(target))
        for place in [real, *real.parents, *Path(os.path.realpath(target.parent), "_").parents]:
            if (identity := _identity(place)) and identity in protected:
                what = "an input" if place == real else f"part of the input {protected[identity]}"
                raise InputError(f"{target} is {what}, and is never replaced; choose another name")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino


def _require_free(file: Path, *, replaceable: bool) -> None:
    if file.is_dir():
        raise InputError(f"cannot write {file}: it is a folder")
    if file.exists() and not file.is_file():
        raise InputError(f"cannot write {file}: it is not a regular file")
    if os.path.lexists(file) and not replaceable:
        raise InputError(
            f"{file} exists already; choose another name, or pass --force to replace it"
        )


def _require_empty(folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file; choose a new or empty folder")
    if folder.is_dir() and any(not each.name.endswith(atomic.PARTIAL) for each in folder.iterdir()):
        raise InputError(f"{folder} is not empty; choose a new or empty folder")


def _stage(targets: list[Path], stack: contextlib.ExitStack) -> dict[Path, Path]:
    """Give each target a path of the same name, in a hidden folder on the same file system."""
    areas: dict[int, Path] = {}
    staged = {}
    for number, target in enumerate(targets):
        whole = target.absolute()
        places = [whole, *whole.parents] if whole.is_dir() else whole.parents
        home = next(each for each in places if os.path.lexists(each))
        if not home.is_dir():
            raise InputError(f"cannot write {target}: {home.name} is not a folder")
        if not os.access(home, os.W_OK):
            raise InputError(f"cannot write {target}: its folder is read-only")
        if (device := home.stat().st_dev) not in areas:
            areas[device] = stack.enter_context(_staging_area(home, target))
        path = staged[target] = areas[device] / str(number) / (target.name or "folder")
        path.parent.mkdir()
        path.touch()  # Only a trial tells whether the file system takes this name.
        path.unlink()
    return staged


@contextlib.contextmanager
def _staging_area(home: Path, target: Path) -> Iterator[Path]:
    """Yield a hidden folder. Its name is fixed, so that it clears what a killed command left."""
    area = home / f".{digest([os.path.realpath(target)])[:12]}{atomic.PARTIAL}"
    lock = filelock.FileLock(area / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is writing {target}; let it end first") from None
    try:
        atomic.remove(area / "files")
        (area / "files").mkdir()
        yield area / "files"
    except Exception as error:
        if not isinstance(error, InputError):
            atomic.require_room(area)
        raise
    finally:
        lock.release()
        shutil.rmtree(area, ignore_errors=True)


def _commit(written: Mapping[Path, Path]) -> None:
    """Move files into place, and put the old ones back if any move fails."""
    moves: dict[Path, Path] = {}
    for target, path in written.items():
        atomic.sync_all(path)
        if target.is_dir():  # An empty folder stays: it may be a mount, or a shell's own.
            moves |= {target / entry.name: entry for entry in sorted(path.iterdir())}
        else:
            moves[target] = path
    with contextlib.ExitStack() as undo:
        for target, path in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            existed, old = target.is_file(), path.parent.with_suffix(".old")
            if existed:
                shutil.copymode(target, path)
                _keep_copy(target, old)
            atomic.replace(path, target)
            if existed:
                undo.callback(atomic.replace, old, target)
            else:
                undo.callback(atomic.remove, target)
        undo.pop_all()
    for parent in {target.parent for target in moves}:
        atomic.sync(parent)


def _keep_copy(file: Path, copy: Path) -> None:
    """Not by moving it: a kill must find either the old file or the new one in its place."""
    try:
        copy.hardlink_to(file)
    except OSError:  # FAT has no links.
        shutil.copy2(file, copy)


@contextlib.contextmanager
def _naming_failures(targets: list[Path]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = os.fsdecode(error.filename) if isinstance(error.filename, str | Path) else ""
        cause = error.strerror or str(error)
        if name and atomic.PARTIAL not in name and Path(name) not in targets:
            cause += f" ({name})"
        raise InputError(f"cannot write {', '.join(map(str, targets[:1]))}: {cause}") from error
