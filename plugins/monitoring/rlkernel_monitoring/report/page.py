"""Writing the report as one offline HTML file, whose CSP allows only its own scripts."""

import base64
import functools
import hashlib
import importlib.resources
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import jinja2
import plotly.offline

import rlkernel
from rlkernel_monitoring.formatting import format_number, format_result
from rlkernel_monitoring.metrics.downsampling import Floats
from rlkernel_monitoring.report.charts import AXIS_TITLES, Axis, Chart, Line, colour
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs.groups import Group, differences, format_value
from rlkernel_monitoring.runs.summary import RunSummary


@attrs.frozen
class Table:
    """A results table: systems by measures, or transposed if that is narrower."""

    header: list[str]
    rows: dict[str, list[str]]


def write_page(
    groups: Sequence[Group],
    contents: Mapping[RunSummary, RunData],
    broken: Mapping[Path, rlkernel.InputError],
    charts: Sequence[Chart],
    axis: Axis,
    file: Path,
) -> None:
    runs = [run for group in groups for run in group.runs]
    scripts = [plotly.offline.get_plotlyjs(), _asset("page.js")]
    page = _template().render(
        groups=[(group, colour(index), _table(group)) for index, group in enumerate(groups)],
        runs=runs,
        charts=charts,
        lines=[[_encode(line) for line in chart.lines] for chart in charts],
        axes=AXIS_TITLES,
        axis=axis,
        differences=differences([run.settings for run in runs]),
        events={run: (contents[run].notable, contents[run].routine) for run in runs},
        samples={run: contents[run].samples for run in runs},
        costs={run: contents[run].costs for run in runs},
        artifacts={run: contents[run].artifacts for run in runs},
        broken=broken,
        style=_asset("page.css"),
        scripts=scripts,
        digests=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )
    file.write_text(page, "utf-8")


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_escape_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": format_number, "value": format_value}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset("page.html.jinja"))


def _escape_controls(value: object) -> object:
    """Escape control characters and bidirectional overrides, which HTML escaping leaves."""
    return value if hasattr(value, "__html__") else rlkernel.printable(value, lines=True)


def _asset(name: str) -> str:
    return (importlib.resources.files("rlkernel_monitoring.report") / name).read_text("utf-8")


def _table(group: Group) -> Table:
    results: list[rlkernel.Result] = group.runs[0].results
    if len(group.runs) > 1:
        results = [result for result, _ in group.results().values()]
    cells = {(group.system_label(row.system), row.measure): format_result(row) for row in results}
    if len({measure for _, measure in cells}) > max(6, len({system for system, _ in cells})):
        cells = {(measure, system): words for (system, measure), words in cells.items()}
    header = list(dict.fromkeys(column for _, column in cells))
    return Table(header, {row: [cells.get((row, c), "") for c in header] for row, _ in cells})


def _encode(line: Line) -> dict[str, Any]:
    encoded: dict[str, Any] = {"label": line.label, "colour": line.colour}
    encoded["x"] = {
        axis: _rounded(x, ".3f" if axis == "time" else ".0f") for axis, x in line.x.items()
    }
    columns = {"mean": line.mean} | ({"low": line.low, "high": line.high} if line.has_band else {})
    return encoded | {name: _rounded(values, ".7g") for name, values in columns.items()}


def _rounded(values: Floats, style: str) -> list[float | None]:
    return [float(format(v, style)) if math.isfinite(v) else None for v in values.tolist()]
