"""Reading a run directory, live or finished or killed. Nothing here runs code from it."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from rlkernel.configuration.source import plain, read
from rlkernel.contract.attributes import Migration
from rlkernel.data.paths import named_paths
from rlkernel.errors import UNREADABLE, InputError
from rlkernel.evaluation.result import Result, with_headline
from rlkernel.evaluation.verdict import verdict
from rlkernel.store.checkpoints import MODEL, CheckpointChoice, Checkpoints
from rlkernel.store.journal import JournalReader, Series
from rlkernel.store.migrations import migrated, results_of_format_1
from rlkernel.store.splits import StoredSplit

FORMAT = 2
RECORD = "run.json"
CONFIG = "config.yaml"
EVENTS = "events.jsonl"
JOURNAL = "metrics.journal"
HDF5 = "metrics.h5"
CHECKPOINTS = "checkpoints"
ARTIFACTS = "artifacts"
SPLITS = "splits"
LOCK = ".lock"
_OWN = RECORD, CONFIG, EVENTS, JOURNAL, HDF5, CHECKPOINTS, ARTIFACTS, SPLITS, LOCK


@attrs.frozen
class RunDirectory:
    """A view of a run's files. Each call reads them afresh."""

    path: Path = attrs.field(converter=Path)
    _advice: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """The command to suggest, if this process made the run. A stored one is untrusted."""

    def __attrs_post_init__(self) -> None:
        self.record()

    def __fspath__(self) -> str:
        return str(self.path)

    def file(self, name: str | Path) -> Path:
        """The path of one of the run's files, refused if a link leads out of the run."""
        path = self.path / name
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path)):
            raise InputError(f"{path} leads outside its run; put the file itself there")
        return path

    def _require_contained(self) -> None:
        """Refuse a run in which any link leads out."""
        for folder, folders, files in os.walk(self.path):
            for name in [*folders, *files]:
                self.file(Path(folder, name).relative_to(self.path))

    def record(self) -> dict[str, Any]:
        """The contents of ``run.json``."""
        file = self.file(RECORD)
        if not file.is_file():
            problem = f"has no {RECORD}" if self.path.exists() else "does not exist"
            raise InputError(f"{self.path} is not a run directory: it {problem}")
        try:
            record: dict[str, Any] = json.loads(file.read_text("utf-8-sig"))
            newer = record["format"] > FORMAT
        except UNREADABLE as error:
            raise InputError(f"{file} cannot be read as a run's record: {error!r}") from None
        if newer:
            raise InputError(
                f"{self.path} has format {record['format']}, and this version reads up to "
                f"{FORMAT}; upgrade rlkernel"
            )
        return record

    def status(self) -> str:
        """Return running, finished, interrupted, stopped (by a component), failed or killed."""
        status = str(self.record().get("status"))
        if status != "running" or self._locked():
            return status
        status = str(self.record().get("status"))  # It may have ended just now.
        return "killed" if status == "running" else status

    def _locked(self) -> bool:
        try:
            if not self.file(LOCK).is_file():
                return False
            with self.file(LOCK).open("rb") as file:  # For reading, so a read-only run can answer.
                return _is_locked(file.fileno())
        except OSError:  # We cannot tell, so believe the record.
            return True

    def checkpoint(self, choice: CheckpointChoice = "best") -> Path:
        """The folder that the trainer's ``save`` wrote at a checkpoint, checked for damage."""
        return self._checkpoint(choice)[0]

    def migrated(
        self, migrations: Sequence[Migration], choice: CheckpointChoice = "best"
    ) -> contextlib.AbstractContextManager[Path]:
        """Yield the folder of ``checkpoint``, brought up to date by its trainer's migrations."""
        return migrated(*self._checkpoint(choice), migrations, self.config)

    def _checkpoint(self, choice: CheckpointChoice) -> tuple[Path, int]:
        checkpoints = Checkpoints(self.file(CHECKPOINTS))
        state = checkpoints.choose(choice, warnings.warn)
        return checkpoints.folder(state.step) / MODEL, state.version

    def config(self) -> dict[str, Any]:
        """The resolved config as plain data; empty if the run has none."""
        file = self.file(CONFIG)
        config: dict[str, Any] = plain(read(file)) if file.is_file() else {}
        return config

    def inputs(self) -> list[Path]:
        """The run's own files and folders, and those that its config names."""
        return [*(self.path / name for name in _OWN), *named_paths(self.config(), self.path)]

    def test_sets(self) -> dict[str, tuple[int, str]]:
        """The size and digest of each test set, by its data's key. Runs of format 1 have none."""
        splits = self._splits().items()
        return {key: (len(split.test), split.test_digest) for key, split in splits}

    def _splits(self) -> dict[str, StoredSplit]:
        files = sorted(self.file(SPLITS).glob("*.npz"))
        return {file.stem: StoredSplit.read(self.file(f"{SPLITS}/{file.name}")) for file in files}

    def results(self) -> list[Result]:
        """The closing table of a finished run, headline first."""
        try:
            record = self.record()
            results = [Result(**row) for row in record.get("summary", {}).get("results", [])]
            return results_of_format_1(results) if record["format"] == 1 else with_headline(results)
        except UNREADABLE as error:
            raise InputError(f"the results in {self.file(RECORD)} are damaged: {error}") from None

    def verdict(self) -> str | None:
        """One line on whether a finished run's model beats the untrained one and the baselines."""
        return verdict(self.results(), self._summary().get("best_step"))

    def _summary(self) -> dict[str, Any]:
        summary = self.record().get("summary")
        return summary if isinstance(summary, dict) else {}

    def journal(self) -> JournalReader:
        """A new reader, for following the metrics as they come or reading them in chunks."""
        return JournalReader(self.file(JOURNAL))

    def metrics(self) -> dict[str, Series]:
        return self.journal().read()

    def events(self) -> list[dict[str, Any]]:
        file = self.file(EVENTS)
        events = []
        for line in file.read_bytes().splitlines() if file.is_file() else []:
            with contextlib.suppress(ValueError):  # A kill can cut a line short.
                events.append(json.loads(line))
        return events


def _is_locked(descriptor: int) -> bool:
    """Try the lock that filelock takes on this system. Closing the file releases it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    return False
