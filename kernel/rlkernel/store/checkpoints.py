"""Checkpoint folders: written atomically, and verified by checksums before use."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs
import cattrs

from rlkernel.data.hashing import sha256
from rlkernel.errors import UNREADABLE, InputError
from rlkernel.store.atomic import PARTIAL, remove, replace, write_aside, write_text

MANIFEST = "checkpoint.json"
MODEL = "model"
"""The trainer's folder in a checkpoint."""

CheckpointChoice: TypeAlias = int | Literal["best", "last"]


@attrs.define
class TrainingState:
    """The kernel's own part of a checkpoint."""

    step: int = 0
    steps_used: int = 0
    seconds: float = 0.0
    validated_step: int | None = None
    best_step: int = 0
    best_value: float | None = None
    objective: str = ""
    """A digest of the config and code under which ``best_value`` was measured."""
    pins: dict[str, str] = attrs.Factory(dict)
    """A digest of each input that must not change, by its key in the config."""
    version: int = 1
    """The version of the trainer's state in this checkpoint."""
    journal_length: int = 0
    generators: list[dict[str, Any]] = attrs.Factory(list)
    """Each rank's RNG state. There are none before the first checkpoint."""


@attrs.frozen
class Checkpoints:
    root: Path

    def folder(self, step: int) -> Path:
        return self.root / f"{step:08d}"

    def steps(self) -> list[int]:
        return sorted(int(path.name) for path in self.root.glob("*") if path.name.isdecimal())

    @contextlib.contextmanager
    def write(self, state: TrainingState) -> Iterator[None]:
        """Write a checkpoint atomically. The block fills the folder at its ``partial_path``."""
        self.root.mkdir(exist_ok=True)
        with write_aside(self.folder(state.step)) as folder:
            folder.mkdir()
            yield
            (folder / MANIFEST).write_text(_manifest(folder, state), "utf-8")

    def amend(self, state: TrainingState) -> None:
        """Replace the kernel's state in a checkpoint whose model has not changed."""
        folder = self.folder(state.step)
        write_text(folder / MANIFEST, _manifest(folder, state))

    def read(self, step: int) -> TrainingState:
        """Verify one checkpoint's checksums, and return its state."""
        folder = self.folder(step)
        if not folder.is_dir():
            kept = ", ".join(map(str, self.steps())) or "none"
            raise InputError(f"there is no checkpoint {step} in {self.root}; it has {kept}")
        try:
            manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
            state = cattrs.structure(manifest["state"], TrainingState)
            files = _checksums(folder, manifest["state"])
            damaged = [
                name for name, digest in manifest["sha256"].items() if files.get(name) != digest
            ]
        except (*UNREADABLE, cattrs.BaseValidationError):
            damaged = [MANIFEST]
        if damaged:
            raise InputError(f"the checkpoint {folder} is damaged ({', '.join(damaged)})")
        return state

    def newest(self, on_damage: Callable[[int, str], object]) -> TrainingState | None:
        """Return the newest intact checkpoint's state. Call ``on_damage`` for each one skipped."""
        for step in reversed(self.steps()):
            try:
                return self.read(step)
            except InputError as error:
                on_damage(step, str(error))
        return None

    def choose(self, choice: CheckpointChoice, warn: Callable[[str], object]) -> TrainingState:
        """Return the chosen checkpoint's state. ``best`` and ``last`` skip damaged ones."""
        if isinstance(choice, int):
            return self.read(choice)
        if choice not in {"best", "last"}:
            raise InputError(f"a checkpoint is best, last or an update's number; got {choice!r}")
        last = self.newest(lambda _, problem: warn(f"{problem}; going further back"))
        if last is None:
            raise InputError(f"{self.root.parent} has no checkpoint")
        return last if choice == "last" else self.best(last, warn)

    def best(self, last: TrainingState, warn: Callable[[str], object]) -> TrainingState:
        """Return the state of the best checkpoint up to ``last``, or ``last`` if it is damaged."""
        if last.best_step == last.step:
            return last
        try:
            return self.read(last.best_step)
        except InputError as error:
            warn(f"{error}; using the last one")
            return last

    def quarantine(self, step: int) -> None:
        """Rename a damaged checkpoint to ``N.damaged``, where it can be inspected."""
        damaged = self.folder(step).with_suffix(".damaged")
        remove(damaged)
        replace(self.folder(step), damaged)

    def prune(self, keep: int, best: int) -> None:
        """Remove old checkpoints. One that a reader holds open on Windows goes the next time."""
        with contextlib.suppress(PermissionError):
            for step in self.steps()[:-keep]:
                if step != best:  # Renamed first, so that half a removal is never taken for damage.
                    replace(self.folder(step), self.root / f".{step}-old{PARTIAL}")
            for leftover in self.root.glob(f".*{PARTIAL}"):
                remove(leftover)


def _manifest(folder: Path, state: TrainingState) -> str:
    fields = attrs.asdict(state)
    return json.dumps({"state": fields, "sha256": _checksums(folder, fields)})


def _checksums(folder: Path, state: dict[str, Any]) -> dict[str, str]:
    digests = {MANIFEST: sha256(json.dumps(state)).hex()}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path != folder / MANIFEST and not path.name.endswith(PARTIAL):
            digests[path.relative_to(folder).as_posix()] = sha256(path).hex()
    return digests
