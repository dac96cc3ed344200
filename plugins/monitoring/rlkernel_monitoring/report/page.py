"""Writing the report as one offline HTML file, whose CSP allows only its own scripts."""

import base64
import hashlib
import importlib.resources
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import plotly.offline

import rlkernel
from rlkernel_monitoring.formatting import format_number
from rlkernel_monitoring.metrics.downsampling import Floats
from rlkernel_monitoring.report import leaderboard
from rlkernel_monitoring.report.charts import AXIS_TITLES, Axis, Chart, Line
from rlkernel_monitoring.report.comparison import Comparison
from rlkernel_monitoring.report.redaction import Redaction
from rlkernel_monitoring.report.settings import setting_plots, settings_table
from rlkernel_monitoring.runs.summary import NOT_EVALUATED

_SCRIPTS = [
    "leaderboard",
    "seeds",
    "readout",
    "zoom",
    "touch",
    "chart",
    "traces",
    "controls",
    "enlarge",
]
_JSON_STRING = re.compile(r'"(?:\\.|[^"\\])*"')


def write_page(
    comparison: Comparison,
    broken: Mapping[Path, rlkernel.InputError],
    charts: Sequence[Chart],
    axis: Axis,
    file: Path,
) -> None:
    scripts = [plotly.offline.get_plotlyjs(), *(_asset(f"{name}.js") for name in _SCRIPTS)]
    template = _environment(comparison.redact).get_template("page.html.jinja")
    page = template.render(
        comparison=comparison,
        runs=[
            (name, config.colour, data)
            for config in comparison.configs
            for name, data in config.runs.items()
        ],
        columns=leaderboard.columns(comparison),
        hidden_settings=max(0, len(comparison.keys) - leaderboard.MAX_SETTINGS),
        settings=settings_table(comparison),
        setting_plots=setting_plots(comparison),
        charts=charts,
        lines=[[_encode(line) for line in chart.lines] for chart in charts],
        axes=AXIS_TITLES,
        axis=axis,
        broken=broken,
        not_evaluated=NOT_EVALUATED,
        style=_asset("page.css"),
        scripts=scripts,
        digests=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )
    file.write_text(page, "utf-8")


def _environment(redact: Redaction) -> jinja2.Environment:
    """Return an environment that redacts every value and all JSON, unless it is marked safe."""

    def finalize(value: object) -> object:
        if hasattr(value, "__html__"):
            return value
        # HTML escaping leaves control characters and bidirectional overrides.
        return rlkernel.printable(redact(str(value)), lines=True)

    def to_json(value: object, **_: object) -> str:
        text = json.dumps(value, separators=(",", ":"))
        return _JSON_STRING.sub(lambda found: json.dumps(redact(json.loads(found[0]))), text)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": format_number,
        "redact": redact,  # For a text that is to be cut, which could leave half of a key.
        "results_table": leaderboard.results_table,
        "status": leaderboard.status_of,
    }
    environment.policies["json.dumps_function"] = to_json
    return environment


def _asset(name: str) -> str:
    folder = importlib.resources.files("rlkernel_monitoring.report") / "assets"
    return (folder / name).read_text("utf-8")


def _encode(line: Line) -> dict[str, Any]:
    encoded: dict[str, Any] = {"label": line.label, "colour": line.colour}
    encoded["x"] = {
        axis: _rounded(x, ".3f" if axis == "time" else ".0f") for axis, x in line.x.items()
    }
    if line.counts is not None:
        encoded["counts"] = line.counts.tolist()
    if line.seeds:
        encoded["seeds"] = [_encode(seed) for seed in line.seeds]
    columns = {"mean": line.mean} | ({"low": line.low, "high": line.high} if line.has_band else {})
    return encoded | {name: _rounded(values, ".7g") for name, values in columns.items()}


def _rounded(values: Floats, style: str) -> list[float | None]:
    return [float(format(v, style)) if math.isfinite(v) else None for v in values.tolist()]
