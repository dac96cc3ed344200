"""The report's first table: a row for each config, which opens into a row for each seed."""

import collections
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import attrs

from rlkernel_monitoring.formatting import format_duration, format_number, format_result
from rlkernel_monitoring.report.comparison import Comparison, Config
from rlkernel_monitoring.report.names import format_setting, short_keys
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs.groups import Group
from rlkernel_monitoring.runs.ranking import format_spread, rank
from rlkernel_monitoring.runs.summary import PRUNED, SCORE, RunSummary

MAX_SETTINGS = 4
"""How many of the settings that differ get a column. The section Config has them all."""

_Runs: TypeAlias = Sequence[RunData]


@attrs.frozen
class Cell:
    text: str = ""
    note: str = ""
    order: float | str | None = None
    """What the cell is sorted by. Cells with nothing go last."""


@attrs.frozen
class Column:
    title: str
    kind: str
    """The CSS class of its cells."""
    cell: Callable[[_Runs], Cell]
    """Makes the cell of a config's runs, or of one of them."""
    descending: bool = False
    """Whether the first click sorts from the highest."""


def columns(comparison: Comparison) -> list[Column]:
    """Return the columns after the rank and the name, leaving out any that would be empty."""
    configs, basis = comparison.configs, comparison.basis
    runs = [data for config in configs for data in config.runs.values()]
    by_validation = basis if basis and basis.source == "validation" else None
    metric = by_validation.measure if by_validation else SCORE
    descending = not (basis and basis.minimize)
    measures = {data.run.headline.measure for data in runs if data.run.headline}
    shared = measures.pop() if len(measures) == 1 else None
    held_out = all(data.run.held_out for data in runs)
    title = f"{shared}{' (test)' * held_out}" if shared else "headline"
    figures = [
        Column(title, "figure", lambda runs: _headline(runs, shared), descending),
        Column(metric, "figure", lambda runs: _validation(runs, metric), descending),
    ]
    figures += [Column("test cases", "figure", _cases)] * (comparison.varied_tests is not None)
    settings = short_keys(comparison.keys[:MAX_SETTINGS])
    made = [
        *(reversed(figures) if by_validation else figures),
        *(_setting_column(key, title) for key, title in settings.items()),
        Column("verdict", "verdict", _verdict),
        Column("runs", "runs", _statuses),
        Column("time", "figure", _time),
        Column("peak memory", "figure", _memory),
    ]
    return [each for each in made if any(each.cell([data]).text for data in runs)]


def results_table(config: Config) -> tuple[list[str], dict[str, list[str]]]:
    """Return a closing table's header and rows: systems by measures, or transposed if narrower."""
    cells = {(row.system, row.measure): str(row) for row in config.group.closing_table()}
    if len({measure for _, measure in cells}) > max(6, len({system for system, _ in cells})):
        cells = {(measure, system): words for (system, measure), words in cells.items()}
    header = list(dict.fromkeys(column for _, column in cells))
    rows = {row: [cells.get((row, column), "") for column in header] for row, _ in cells}
    return header, rows


def status_of(run: RunSummary) -> str:
    return PRUNED if run.was_pruned else run.status


def _group(runs: _Runs) -> Group:
    return Group("", [data.run for data in runs])


def _headline(runs: _Runs, shared_measure: str | None) -> Cell:
    """The test result or, for runs that have not come so far, what ``rlkernel runs`` gives."""
    group = _group(runs)
    result, seeds = (runs[0].run.headline, 1) if len(runs) == 1 else group.headline()
    if result:
        value, _, interval = format_result(result).partition(" ")
        notes = [interval, result.measure * (shared_measure is None), _count(seeds, runs)]
        notes += ["on training cases"] * (not group.held_out)
        notes += [group.system_label("trained")] * bool(group.at_update_0) + group.failures
        return Cell(value, _join(notes), _finite(result.value))
    if any(data.run.skipped_evaluation or data.run.was_pruned for data in runs):
        return Cell(note="not tested")
    latest = [each for data in runs if (each := data.latest)]
    if not latest:
        return Cell()
    values = [each.value for each in latest if each.measure == latest[0].measure]
    mean = sum(values) / len(values)
    what, count = f"latest {latest[0].measure}", _count(len(values), runs)
    if shared_measure:  # It must not pass for a test result, among those in its column.
        return Cell(note=_join([f"{what} {format_number(mean)}", count]))
    return Cell(format_number(mean), _join([what, count]), _finite(mean))


def _cases(runs: _Runs) -> Cell:
    counts = sorted({count for data in runs if data.run.results and (count := data.run.test_cases)})
    return Cell(" or ".join(f"{count:,}" for count in counts), order=counts[0] if counts else None)


def _validation(runs: _Runs, metric: str) -> Cell:
    [standing] = rank([_group(runs)], {data.run: data.validation.get(metric) for data in runs})
    if standing.mean is None:
        return Cell()
    notes = [format_spread(standing), _count(len(standing.scores), runs)]
    notes += ["best so far"] * (not standing.finished and not runs[0].run.was_pruned)
    return Cell(format_number(standing.mean), _join(notes), standing.mean)


def _setting_column(key: str, title: str) -> Column:
    def cell(runs: _Runs) -> Cell:
        run = runs[0].run
        if not run.settings:
            return Cell()
        value, text = run.used.get(key), format_setting(run, key)
        order = _finite(value) if isinstance(value, int | float) else text
        return Cell(text, "default" * (key in run.defaults), order)

    return Column(title, "setting", cell)


def _verdict(runs: _Runs) -> Cell:
    # The heading of the headline's column has named the measure.
    first, _ = _group(runs).headline()
    opening = f"Verdict on {first.measure}: " if first else ""
    verdict = (_group(runs).verdict() or "").removeprefix(opening)
    reasons = [data.run.reason for data in runs if not data.run.was_pruned]
    text = verdict or next(filter(None, reasons), "")
    return Cell(text, order=text or None)


def _statuses(runs: _Runs) -> Cell:
    counts = collections.Counter(status_of(data.run) for data in runs)
    counted = (f"{count}\N{NO-BREAK SPACE}{status}" for status, count in counts.items())
    return Cell(", ".join(counted if len(runs) > 1 else counts), order=" ".join(counts))


def _time(runs: _Runs) -> Cell:
    """The mean training time of the finished runs, if there are any."""
    finished = [data for data in runs if data.run.status == "finished"]
    if not (times := _known(data.seconds for data in finished or runs)):
        return Cell()
    mean = statistics.mean(times)
    text = f"{mean:.2g} s" if 0.01 <= mean < 9.5 else format_duration(mean)
    return Cell(text, "each" * (len(times) > 1), mean)


def _memory(runs: _Runs) -> Cell:
    if not (peaks := _known(data.peak_memory_mb for data in runs)):
        return Cell()
    gpu = _known(data.peak_gpu_memory_mb for data in runs)
    return Cell(f"{max(peaks):,.0f} MB", f"GPU {max(gpu):,.0f} MB" if gpu else "", max(peaks))


def _count(seeds: int, runs: _Runs) -> str:
    return f"{seeds} of {len(runs)} seeds" if seeds < len(runs) else ""


def _join(notes: Iterable[str]) -> str:
    return ", ".join(filter(None, notes))


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None and math.isfinite(value)]


def _finite(value: float) -> float | None:
    return value if abs(value) < math.inf else None
