"""The screen that ``rlkernel watch`` draws. It only reads the run."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

import rlkernel
from rlkernel_monitoring.formatting import format_duration, format_number
from rlkernel_monitoring.metrics.downsampling import Buckets, Downsampler
from rlkernel_monitoring.metrics.streaming import MetricStream, select
from rlkernel_monitoring.runs.samples import Samples
from rlkernel_monitoring.runs.summary import RunSummary, reading

_BARS = "▁▂▃▄▅▆▇█"
_EVENTS = 3
_NUMBERS_WIDTH = 38
_LABEL_WIDTH = 16
_LOAD = {"system/cpu_percent": "CPU", "system/ram_percent": "RAM", "system/gpu_percent": "GPU"}


class LiveView:
    def __init__(self, path: Path, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self.run = RunSummary.read(path)
        self._stream = MetricStream(self.run.directory.journal(), Downsampler)

    def frame(self, width: int, height: int | None) -> RenderableType:
        """Render the run's current state. What does not fit ``height`` is counted."""
        # The status first: if it says that the run has ended, the metrics are then complete.
        self.run = RunSummary.read(self.run.path)
        with reading(self.run.path):
            metrics = self._stream.update()
            events, samples = self.run.events()
        events = [event for event in events if event.notable][-_EVENTS:]
        sample_lines = [*_sample_lines(samples, height and height // 3), Text()] if samples else []
        names = select(metrics, self._patterns, wait=self.run.status == "running")
        taken = len(events) + len(sample_lines) + 7
        room = len(names) if height is None else max(1, height - taken)
        parts = [*self._head(metrics), Text(), _table({n: metrics[n] for n in names[:room]}, width)]
        if len(names) > room:
            parts.append(_line(f"and {len(names) - room} more; choose with --metric", "dim"))
        parts += [Text(), *sample_lines]
        for event in events:
            style = "dim" if event.level == "info" else "yellow"
            parts.append(_line(f"update {event.step}: {event.text or event.name}", style))
        return Group(*parts)

    def _head(self, metrics: Mapping[str, Downsampler]) -> list[RenderableType]:
        run = self.run
        latest = {name: metric.latest for name, metric in metrics.items()}
        update = max((metric.highest_step for metric in metrics.values()), default=0)
        style = "green" if run.status in {"running", "finished"} else "yellow"
        title = _line(f"{run.name}  ", "bold") + _line(run.status, f"not bold {style}")
        title += _line(f"  {run.path}", "not bold dim")
        facts = [f"update {update:,}"]
        if np.isfinite(seconds := latest.get("time/seconds", np.nan)):
            facts.append(format_duration(seconds))
        facts += [f"{word} {latest[name]:.0f}%" for name, word in _LOAD.items() if name in latest]
        used = {"updates": update, "steps": latest.get("steps", 0), "minutes": seconds / 60}
        shares = [
            amount / limit
            for unit, amount in used.items()
            if isinstance(limit := run.settings.get(f"stop.{unit}"), int | float)
            and 0 < limit <= sys.float_info.max
            and np.isfinite(amount)
        ]
        progress = Table.grid(padding=(0, 1))
        if shares:
            share = min(1, max(shares))
            progress.add_row(ProgressBar(1, share, 20), f"{share:.0%}", _line(", ".join(facts)))
        else:
            progress.add_row(_line(", ".join(facts)))
        return [title, progress, *(Text(rlkernel.printable(line)) for line in run.outcome)]


def _table(metrics: Mapping[str, Downsampler], width: int) -> Table:
    name_width = min(width // 3, max(map(len, metrics), default=6))
    spark_width = int(np.clip(width - name_width - _NUMBERS_WIDTH, 8, 60))
    figures = (Column(title, justify="right", no_wrap=True) for title in ("latest", "min", "max"))
    table = Table(
        Column("metric", no_wrap=True, max_width=name_width),
        *figures,
        Column("whole run", style="cyan", no_wrap=True),
        box=None,
        pad_edge=False,
    )
    for name, metric in metrics.items():
        values = map(format_number, [metric.latest, metric.low, metric.high])
        table.add_row(_line(name), *values, _sparkline(metric.buckets, spark_width))
    return table


@np.errstate(over="ignore", invalid="ignore")
def _sparkline(buckets: Buckets, width: int) -> str:
    """Draw a whole series, with ``!`` where it has no finite value."""
    starts = np.linspace(0, len(buckets), min(width, len(buckets)), endpoint=False)
    means = buckets.merged(starts.astype(np.intp)).mean
    finite = means[np.isfinite(means)]
    if not len(finite):
        return "!" * len(means)
    edges = np.linspace(finite.min(), finite.max(), len(_BARS) + 1)
    levels = np.searchsorted(edges[1:-1], means)
    return "".join(_BARS[i] if np.isfinite(m) else "!" for i, m in zip(levels, means, strict=True))


def _sample_lines(samples: Samples, height: int | None) -> list[Text]:
    """Render a line for each prompt, completion or turn, in ``height`` lines if that is given."""
    labels = [rlkernel.printable(label)[:_LABEL_WIDTH] for label in samples.labels]
    columns = zip(labels, *(sample.rewards for sample in samples.shown), strict=True)
    widths = [max(map(len, column)) for column in columns]

    def row(cells: Sequence[str], text: str, style: str = "") -> Text:
        return _line("  ".join([*map(str.rjust, cells, widths), text]), style)

    lines = [row(labels, f"completions at update {samples.step}", "bold")]
    prompt, count = "", 0
    for sample in samples.shown:
        first, *rest = [sample.completion]
        if sample.end:
            first, *rest = [*sample.completion.split("\n"), f"end: {sample.end}"]
        new = [row(sample.rewards, first), *(row([""] * len(labels), turn) for turn in rest)]
        if sample.prompt != prompt:
            new.insert(0, _line(f"prompt: {sample.prompt}", "cyan"))
        if count and height is not None and len(lines) + len(new) >= height:
            break
        lines += new
        prompt, count = sample.prompt, count + 1
    if count < samples.count:
        lines.append(_line(f"and {samples.count - count:,} more", "dim"))
    return lines


def _line(words: str, style: str = "") -> Text:
    return Text(rlkernel.printable(words), style, no_wrap=True, overflow="ellipsis")
