"""Drawing charts as a PNG with matplotlib."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

import rlkernel
from rlkernel_monitoring.report.charts import AXIS_TITLES, Axis, Chart

MAX_CHARTS = 36

_WIDTH, _HEIGHT, _LEGEND_ROW = 3.7, 2.5, 0.24  # inches
_LARGEST = 1e300  # Beyond this, matplotlib's arithmetic on an axis overflows.
_STYLE = {
    "text.parse_math": False,  # A name with dollar signs in it is no formula.
    "text.usetex": False,
    "font.size": 8.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Spares matplotlib from measuring every label to place the title.
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b5bac2",
    "grid.color": "#e9ebef",
    "xtick.color": "#5d6470",
    "ytick.color": "#5d6470",
}


def draw(charts: Sequence[Chart], axis: Axis, file: Path) -> None:
    """Draw the first ``MAX_CHARTS``, leaving pyplot and its global state alone."""
    shown = charts[:MAX_CHARTS]
    columns = min(len(shown), 3 if len(shown) <= 9 else 4)
    rows = -(-len(shown) // columns)
    legend = {line.label: line.colour for chart in shown for line in chart.lines}
    head, foot = _LEGEND_ROW * len(legend) + 0.55, 0.6
    width, height = columns * _WIDTH + 0.3, rows * _HEIGHT + head + foot - 0.6
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width, height), dpi=100)
        figure.subplots_adjust(0.7 / width, foot / height, 1 - 0.25 / width, 1 - head / height)
        figure.subplots_adjust(wspace=0.24, hspace=0.36)
        for place, chart in enumerate(shown, start=1):
            _panel(figure.add_subplot(rows, columns, place), chart, axis)
        handles = [Line2D([], [], color=colour, linewidth=3) for colour in legend.values()]
        labels = [_text(label) for label in legend]
        figure.legend(handles, labels, loc="upper left", frameon=False, fontsize=10)
        more = len(charts) - len(shown)
        figure.supxlabel(AXIS_TITLES[axis] + f" ({more} more metrics are not shown)" * bool(more))
        figure.savefig(file, format="png")


def _panel(axes: Axes, chart: Chart, axis: Axis) -> None:
    flag = f"  ({chart.non_finite:,} NaN or infinite)" * bool(chart.non_finite)
    axes.set_title(_text(chart.name) + f"  ({chart.scope})" * bool(chart.scope) + flag)
    for line in chart.lines:
        columns = [line.x[axis], line.low, line.mean, line.high]
        x, low, mean, high = np.clip(columns, -_LARGEST, _LARGEST)
        if line.has_band:
            axes.fill_between(x, low, high, color=line.colour, alpha=0.2, linewidth=0.6)
        few = np.isfinite(mean).sum() < 20
        axes.plot(x, mean, color=line.colour, linewidth=1.3, marker="." if few else "")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=axis != "time", steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(_short)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_short)


def _text(name: str) -> str:
    return rlkernel.printable(rlkernel.strip_paths(name))


def _short(value: float, _position: float) -> str:
    for suffix, size in [("", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)]:
        if abs(value) >= size:
            return f"{value / size:.5g}{suffix}" if suffix else f"{value:.3g}"
    return f"{value:.5g}"
