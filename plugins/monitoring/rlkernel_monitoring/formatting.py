"""Formatting numbers and untrusted text for a terminal, CSV or JSON."""

import csv
import functools
import json
import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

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
    return json.dumps(_non_finite_to_null(data), indent=2, allow_nan=False)


def _non_finite_to_null(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _non_finite_to_null(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_non_finite_to_null(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
