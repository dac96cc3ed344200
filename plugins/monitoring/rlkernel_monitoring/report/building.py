"""Building a report from run directories."""

import functools
from collections.abc import Sequence
from pathlib import Path

import rlkernel
from rlkernel_monitoring.report.artifacts import MEDIA_BYTES
from rlkernel_monitoring.report.charts import Axis, LineGroup, charts
from rlkernel_monitoring.report.comparison import Config, compare
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs.summary import read_each


def build(
    paths: Sequence[Path], out: Path, *, metrics: Sequence[str] = (), axis: Axis = "update"
) -> dict[Path, rlkernel.InputError]:
    """Write a page or a picture, as the suffix of ``out`` says. Return the runs left out of it."""
    suffix = out.suffix.lower()
    if suffix not in {".html", ".htm", ".png"}:
        raise rlkernel.InputError(f"a report is a .html or a .png file; got {out}")
    for_page = functools.partial(RunData.for_page, media_bytes=MEDIA_BYTES // len(paths))
    readable, broken = read_each(paths, RunData.for_png if suffix == ".png" else for_page)
    if not readable:
        raise rlkernel.InputError("\n".join(map(rlkernel.printable, broken.values())))
    comparison = compare(readable)
    lines = [_line_group(config, with_seeds=suffix != ".png") for config in comparison.configs]
    drawn = charts(lines, metrics)
    if suffix == ".png" and not drawn:
        raise rlkernel.InputError("there is nothing to draw: no metric has been recorded yet")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with rlkernel.progress("Drawing the report"), rlkernel.write_aside(out) as partial:
            if suffix == ".png":
                from rlkernel_monitoring.report.png import draw

                draw(drawn, axis, partial)
            else:
                from rlkernel_monitoring.report.page import write_page

                write_page(comparison, broken, drawn, axis, partial)
    except OSError as error:
        raise rlkernel.InputError(f"cannot make {out}: {error}") from None
    return broken


def _line_group(config: Config, *, with_seeds: bool) -> LineGroup:
    metrics = [data.metrics for data in config.runs.values()]
    if len(metrics) == 1:
        return LineGroup(config.name, metrics)
    if with_seeds:
        return LineGroup(config.name, metrics, list(config.runs))
    return LineGroup(f"{config.name} ({len(metrics)} seeds)", metrics)
