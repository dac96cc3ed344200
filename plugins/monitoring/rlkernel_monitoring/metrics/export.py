"""Exporting metric points as JSON or CSV, and importing them from JSON."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

import rlkernel
from rlkernel_monitoring.formatting import write_csv

_BLOCK = 1 << 16  # points turned into Python objects at a time


def write_points_json(metrics: Mapping[str, rlkernel.Series], file: TextIO) -> None:
    """Write ``{name: [{"step": s, "value": v}, …]}``. NaN and infinity are a flagged null."""
    file.write("{")
    for index, (name, series) in enumerate(metrics.items()):
        file.write(f"{',' * bool(index)}\n  {json.dumps(name)}: [")
        file.writelines(
            f"{',' * bool(place)}\n    {_json_point(step, value)}"
            for place, (step, value, _) in enumerate(_points(series))
        )
        file.write("\n  ]")
    file.write("\n}\n")


def write_points_csv(metrics: Mapping[str, rlkernel.Series], file: TextIO) -> None:
    rows = ((name, *point) for name, series in metrics.items() for point in _points(series))
    write_csv(["name", "step", "value", "time"], rows, file)


def read_points_json(path: Path) -> dict[str, list[tuple[int, float]]]:
    """Read the steps and values from a file that ``write_points_json`` wrote."""
    try:
        metrics = json.loads(path.read_bytes())
        return {name: [_parse(point) for point in points] for name, points in metrics.items()}
    except OSError as error:
        raise rlkernel.InputError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        shape = '{"NAME": [{"step": 0, "value": 1.5}]}'
        raise rlkernel.InputError(f"{path} is not JSON of the shape {shape}: {error!r}") from None


def is_earlier_export(path: Path, metrics: Mapping[str, rlkernel.Series]) -> bool:
    """Whether a file holds only points with which ``metrics`` begin, so that it can be replaced."""
    try:
        saved = read_points_json(path)
    except rlkernel.InputError:
        return False
    return all(name in metrics and _begins_with(metrics[name], saved[name]) for name in saved)


def _begins_with(series: rlkernel.Series, points: list[tuple[int, float]]) -> bool:
    first = np.column_stack([series.step[: len(points)], series.value[: len(points)]])
    return np.array_equal(first, points, equal_nan=True)


def _parse(point: Mapping[str, Any]) -> tuple[int, float]:
    if (step := int(point["step"])) != point["step"] or abs(step) >= 2**63:
        raise ValueError(f"the step {point['step']!r} is not a whole number of 64 bits")
    return step, float(point.get("non_finite", point["value"]))


def _json_point(step: int, value: float) -> str:
    if math.isfinite(value):
        return f'{{"step": {step}, "value": {value!r}}}'
    return f'{{"step": {step}, "value": null, "non_finite": "{value}"}}'


def _points(series: rlkernel.Series) -> Iterator[tuple[int, float, float]]:
    for start in range(0, len(series), _BLOCK):
        columns = (c[start : start + _BLOCK] for c in (series.step, series.value, series.time))
        yield from zip(*(column.tolist() for column in columns), strict=True)
