"""Numbers and other people's words, made fit for a terminal, a spreadsheet or JSON."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import attrs

import rlkernel

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def printable(text: object) -> str:
    """One line, in which control characters are spelt out and so cannot command a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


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
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def to_json(data: object) -> str:
    """Valid JSON: NaN and infinity become null."""
    return json.dumps(_nulled(data), indent=2, allow_nan=False)


def _nulled(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _nulled(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_nulled(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
