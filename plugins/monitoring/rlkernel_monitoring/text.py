"""Numbers and other people's words, made fit for a terminal, a spreadsheet or JSON."""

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


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def figure(result: rlkernel.Result) -> str:
    """A result with its interval, unless that is a point, as a baseline's is across seeds."""
    return str(attrs.evolve(result, low=None) if result.low == result.high else result)


def duration(seconds: float) -> str:
    for unit, length in [("d", 86400), ("h", 3600), ("min", 60)]:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]], file: TextIO) -> None:
    """Control characters are spelt out, and what looks like a formula gets a leading ``'``."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_inert(c) if isinstance(c, str) else c for c in row] for row in rows)


@functools.lru_cache(maxsize=1)  # A metric's name comes again with each of its points.
def _inert(cell: str) -> str:
    # Some spreadsheets trim a cell, or accept full-width signs.
    formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(_FORMULA_STARTS)
    return "'" * formula + rlkernel.printable(cell)


def to_json(data: object) -> str:
    """Valid JSON: NaN and infinity become null."""
    return json.dumps(_nulled(data), indent=2, allow_nan=False)


def _nulled(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _nulled(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_nulled(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
