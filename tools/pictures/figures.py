"""What the manual's pictures share: one style, and the learning curve."""

import contextlib
from pathlib import Path

import matplotlib.pyplot as plt

import rlkernel

DOCS = Path(__file__).parents[2] / "docs"
_STYLE = {"axes.spines.top": False, "axes.spines.right": False, "font.size": 10}


@contextlib.contextmanager
def figure(file, rows=1, columns=1, size=(7, 3), **options):
    """Yield axes to draw on, then save the figure as ``docs/FILE``."""
    with plt.rc_context(_STYLE):
        drawn, axes = plt.subplots(rows, columns, figsize=size, layout="constrained", **options)
        yield axes
        (DOCS / file).parent.mkdir(exist_ok=True)
        drawn.savefig(DOCS / file, dpi=110)
        plt.close(drawn)


def learning_curves(run, file, labels):
    """Plot some of a run's metrics side by side. ``labels`` maps each name to its title."""
    metrics = rlkernel.RunDirectory(run).metrics()
    with figure(file, 1, len(labels), squeeze=False) as (row,):
        for axes, (name, label) in zip(row, labels.items(), strict=True):
            series = metrics[name]
            axes.plot(series.step, series.value, marker="o" if len(series) < 40 else None, ms=3)
            axes.set(xlabel="update", title=label)
