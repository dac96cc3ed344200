"""Building a report from run directories."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import rlkernel
from rlkernel_monitoring.report.artifacts import MEDIA_BYTES
from rlkernel_monitoring.report.charts import Axis, LineGroup, charts
from rlkernel_monitoring.report.comparison import Config, compare
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs.summary import read_each, reading


def build(
    paths: Sequence[Path], out: Path, *, metrics: Sequence[str] = (), axis: Axis = "update"
) -> dict[Path, rlkernel.InputError]:
    """Write a page or a picture, as the suffix of ``out`` says. Return the runs left out of it.

    ``out`` may exist, unless it is one of a run's files or a file that a run's config names.
    """
    suffix = out.suffix.lower()
    if suffix not in {".html", ".htm", ".png"}:
        raise rlkernel.InputError(f"a report is a .html or a .png file; got {out}")
    as_picture = suffix == ".png"
    with rlkernel.write_outputs([out], inputs=_inputs(paths, out), preview=out) as staged:
        for_page = functools.partial(RunData.for_page, media_bytes=MEDIA_BYTES // len(paths))
        readable, broken = read_each(paths, RunData.for_png if as_picture else for_page)
        if not readable:
            raise rlkernel.InputError("\n".join(map(rlkernel.printable, broken.values())))
        comparison = compare(readable, broken)
        lines = [_line_group(config, with_seeds=not as_picture) for config in comparison.configs]
        drawn = charts(lines, metrics)
        if as_picture and not drawn:
            raise rlkernel.InputError("there is nothing to draw: no metric has been recorded yet")
        with rlkernel.progress("Drawing the report"):
            if as_picture:
                from rlkernel_monitoring.report.png import draw

                draw(drawn, axis, staged[out])
            else:
                from rlkernel_monitoring.report.page import write_page

                write_page(comparison, broken, drawn, axis, staged[out])
    return broken


def _inputs(paths: Sequence[Path], out: Path) -> Iterator[Path]:
    """Yield the files of the runs, and of any other run that ``out`` is in."""
    around = [folder for folder in out.resolve().parents if (folder / "run.json").is_file()]
    for path in [*paths, *around] if out.exists() else []:
        try:
            with reading(path):
                yield from rlkernel.RunDirectory(path).inputs()
        except rlkernel.InputError:  # It is damaged, so any file in it may be its own.
            yield from [path] * (path in paths)


def _line_group(config: Config, *, with_seeds: bool) -> LineGroup:
    metrics = [data.metrics for data in config.runs.values()]
    if len(metrics) == 1:
        return LineGroup(config.name, metrics)
    if with_seeds:
        return LineGroup(config.name, metrics, list(config.runs))
    return LineGroup(f"{config.name} ({len(metrics)} seeds)", metrics)
