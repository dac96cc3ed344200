"""Formatting numbers and untrusted text for a terminal, CSV or JSON."""

import contextlib
import csv
import functools
import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TextIO

import attrs

import rlkernel

_FORMULA_STARTS = ("=", "+", "-", "@")


def format_number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def format_result(result: rlkernel.Result) -> str:
    return str(without_empty_interval(result))


def without_empty_interval(result: rlkernel.Result) -> rlkernel.Result:
    """Drop a result's interval if it has no width, as for a fixed baseline."""
    return attrs.evolve(result, low=None, high=None) if result.low == result.high else result


def format_duration(seconds: float) -> str:
    for unit, length in [("d", 86400), ("h", 3600), ("min", 60)]:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def say(text: str) -> None:
    """Print a line to stderr. A closed pipe or terminal must not end the work."""
    with contextlib.suppress(OSError):
        print(rlkernel.printable(text), file=sys.stderr, flush=True)


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]], file: TextIO) -> None:
    """Write CSV with control characters escaped, and a ``'`` before what looks like a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_escape_formula(c) if isinstance(c, str) else c for c in row] for row in rows)


@functools.lru_cache(maxsize=1)  # A metric's name comes again with each of its points.
def _escape_formula(cell: str) -> str:
    # Some spreadsheets trim a cell, or accept full-width signs.
    formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(_FORMULA_STARTS)
    return "'" * formula + rlkernel.printable(cell)


def to_json(data: object) -> str:
    """Serialise to strict JSON, in which NaN and infinity become null."""
    return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=2)
