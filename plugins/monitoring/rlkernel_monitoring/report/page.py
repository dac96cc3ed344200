"""One HTML file that needs no network, and whose policy lets only our own scripts run."""

import base64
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
from rlkernel_monitoring import text
from rlkernel_monitoring.catalogue.groups import Group, differences, spell
from rlkernel_monitoring.catalogue.overview import Overview
from rlkernel_monitoring.metrics.thinning import Floats
from rlkernel_monitoring.report.charts import AXIS_TITLES, Axis, Chart, Line, colour
from rlkernel_monitoring.report.contents import Contents


@attrs.frozen
class Table:
    """Systems down the side and measures along the top, or the reverse if that is narrower."""

    header: list[str]
    rows: dict[str, list[str]]


def write_page(
    groups: Sequence[Group],
    contents: Mapping[Overview, Contents],
    broken: Mapping[Path, rlkernel.InputError],
    charts: Sequence[Chart],
    axis: Axis,
    file: Path,
) -> None:
    runs = [run for group in groups for run in group.runs]
    scripts = [plotly.offline.get_plotlyjs(), _own("page.js")]
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_spelt_out,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": text.number, "spell": spell}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string(_own("page.html.jinja")).render(
        groups=[(group, colour(index), _table(group)) for index, group in enumerate(groups)],
        runs=runs,
        charts=charts,
        lines=[[_encode(line) for line in chart.lines] for chart in charts],
        axes=AXIS_TITLES,
        axis=axis,
        differences=differences([run.settings for run in runs]),
        events={run: (contents[run].notable, contents[run].routine) for run in runs},
        costs={run: contents[run].costs for run in runs},
        artifacts={run: contents[run].artifacts for run in runs},
        broken=broken,
        style=_own("page.css"),
        scripts=scripts,
        digests=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )
    file.write_text(page, "utf-8")


def _spelt_out(value: object) -> object:
    """Escaping leaves control characters, and those that reverse the text around them."""
    return value if hasattr(value, "__html__") else rlkernel.printable(value, lines=True)


def _own(name: str) -> str:
    return (importlib.resources.files("rlkernel_monitoring.report") / name).read_text("utf-8")


def _table(group: Group) -> Table:
    results: list[rlkernel.Result] = group.runs[0].results
    if len(group.runs) > 1:
        results = [result for result, _ in group.results().values()]
    cells = {(row.system, row.measure): text.figure(row) for row in results}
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
