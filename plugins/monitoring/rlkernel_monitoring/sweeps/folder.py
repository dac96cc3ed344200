"""A sweep's folder: where its files are, and ``sweep.json``, which says what the sweep is."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import attrs
import cattrs
import filelock

import rlkernel
from rlkernel_monitoring.runs.summary import reading

PLAN = "sweep.json"
STUDY = "optuna.journal"
BEST = "best.yaml"
MAX_SEEDS = 1000

_WORKING_FILES = ".sweep"
_MAX_PLAN_BYTES = 10_000_000


@attrs.frozen(kw_only=True)
class Plan:
    """The contents of ``sweep.json``."""

    tries: dict[str, list[str]]
    """The values of each list, and the ends of each range."""
    ranges: list[str]
    """The keys whose values are a range."""
    seeds: int = attrs.field(validator=attrs.validators.le(MAX_SEEDS))
    metric: str
    minimize: bool
    first_settings: dict[str, str]
    first_config: dict[str, Any]
    """What ``first_settings`` resolved to, by which a change to the config is noticed."""
    files: dict[str, str] = attrs.Factory(dict)
    """The digest of each file and folder that the trials read, as it was for the first of them."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Return the plan of the sweep in ``folder``, if there is one."""
        file = folder / PLAN
        if file.is_symlink() or not file.is_file():
            return None
        with reading(file):
            fields = json.loads(rlkernel.read_text(file, max_bytes=_MAX_PLAN_BYTES))
            return cattrs.Converter(detailed_validation=False).structure(fields, cls)

    def write(self, folder: Path) -> None:
        with rlkernel.write_aside(folder / PLAN) as partial:
            partial.write_text(json.dumps(attrs.asdict(self), indent=2) + "\n", "utf-8")


@attrs.frozen
class SweepFolder:
    path: Path

    def create(self) -> None:
        """Make the folder, unless it is a sweep's already. One with other files is refused."""
        try:
            names = {entry.name for entry in self.path.iterdir()} if self.path.exists() else set()
            if names and not names & {PLAN, _WORKING_FILES}:
                raise rlkernel.InputError(
                    f"{self.path} already holds other files; choose a new or empty folder"
                )
            self._refuse_links()
            (self.path / _WORKING_FILES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise rlkernel.InputError(f"cannot write to {self.path}: {error.strerror}") from None

    def _refuse_links(self) -> None:
        """A sweep that someone sent could otherwise have us write to any of the user's files."""
        ours = [self.path / name for name in (PLAN, STUDY, BEST, _WORKING_FILES)]
        for root in [*ours, *self.path.glob("trial-*")]:
            within = (
                Path(parent, name)
                for parent, folders, files in os.walk(root)
                for name in [*folders, *files]
            )
            if link := root if root.is_symlink() else next(filter(Path.is_symlink, within), None):
                raise rlkernel.InputError(
                    f"{link} is a link, and a sweep writes through none; put the file itself there"
                )

    def require_unedited_best(self) -> None:
        """Refuse to go on if that would replace the user's changes to ``best.yaml``."""
        best, copy = self.path / BEST, self.path / _WORKING_FILES / BEST
        if best.is_file() and copy.is_file() and best.read_bytes() != copy.read_bytes():
            raise rlkernel.InputError(
                f"{best} has been edited, and the sweep would write it again; give it another name"
            )

    def write_best(self, text: str) -> None:
        """Write ``best.yaml``, and a copy by which an edit to it is noticed."""
        with self.lock("trials"):
            self.require_unedited_best()
            copy = self.path / _WORKING_FILES / BEST
            copy.unlink(missing_ok=True)  # A kill between the two must not look like an edit.
            for file in (self.path / BEST, copy):
                with rlkernel.write_aside(file) as partial:
                    partial.write_text(text, "utf-8")

    @contextlib.contextmanager
    def cleared_if_unused(self) -> Iterator[None]:
        """If the block fails before any run is made, free the folder for a corrected command."""
        try:
            yield
        except (rlkernel.InputError, rlkernel.RunError):
            if {entry.name for entry in self.path.iterdir()} <= {PLAN, STUDY, _WORKING_FILES}:
                for name in (STUDY, PLAN):
                    (self.path / name).unlink(missing_ok=True)
                shutil.rmtree(self.path / _WORKING_FILES, ignore_errors=True)
            raise

    def lock(self, name: str) -> filelock.BaseFileLock:
        """Return a lock that is shared across machines, and released when its holder dies."""
        return filelock.FileLock(self.path / _WORKING_FILES / f"{name}.lock")

    @property
    def logs(self) -> Path:
        return self.path / _WORKING_FILES

    def log(self, run: str) -> Path:
        """Return the file that holds all that a run's processes printed."""
        return self.logs / f"{run}.log"
