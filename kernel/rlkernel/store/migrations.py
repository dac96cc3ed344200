"""Bringing what an earlier release stored up to date, in memory or in a copy: never in place."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from rlkernel.contract.attributes import Migration
from rlkernel.errors import InputError
from rlkernel.evaluation.result import Result, with_headline


def latest_version(migrations: Sequence[Migration]) -> int:
    return len(migrations) + 1


@contextlib.contextmanager
def migrated(
    folder: Path,
    version: int,
    migrations: Sequence[Migration],
    config: Callable[[], dict[str, Any]],
) -> Iterator[Path]:
    """Yield a trainer's saved folder, of ``version``, as today's trainer would have written it."""
    latest = latest_version(migrations)
    if not 1 <= version <= latest:
        raise InputError(
            f"{folder} has version {version} of its trainer's state, and this one reads up to "
            f"{latest}; upgrade the trainer's package"
        )
    if version == latest:
        yield folder
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copy = shutil.copytree(folder, Path(scratch, folder.name))
        for path in [copy, *copy.rglob("*")]:  # The run may be read-only.
            path.chmod(0o700)
        for migration in migrations[version - 1 :]:
            migration(copy, config())
        yield copy


def results_of_format_1(results: list[Result]) -> list[Result]:
    """Format 1 named no headline, and took any reward or return to be better when higher."""
    return [
        attrs.evolve(row, better="higher")
        if not row.better and re.search(r"\b(reward|return)", row.measure)
        else row
        for row in with_headline(results)
    ]
