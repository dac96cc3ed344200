"""Bringing what an earlier release stored up to date, in memory or in a copy: never in place."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from rlkernel.configuration.describe import unstructure
from rlkernel.contract.attributes import Migration
from rlkernel.contract.config import Config
from rlkernel.data.splits import Cases, Indices, Splits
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


def split_of_format_1(
    drawn: Splits[Indices], cases: Cases, key: str, run: Path, stored: dict[str, Any], now: Config
) -> Splits[Indices]:
    """Format 1 stored no split. The one that it drew is kept, though it may leak.

    Only ``test_data`` other than that of the ``stored`` config loses the cases that training saw.
    """
    if cases.test_set is None:
        return drawn
    section, configs = key.partition(".")[0], (stored, unstructure(now))
    before, after = ((run / str(each[section].get("test_data"))).resolve() for each in configs)
    left_out = cases.seen_in(drawn) & (before != after)
    return attrs.evolve(drawn, test=np.flatnonzero(~left_out))
