"""The command ``rlkernel watch``: a live view of one run."""

import time
from pathlib import Path

import click
from rich.console import Console
from rich.live import Live

from rlkernel_monitoring.commands.parameters import directory_argument, metric_option
from rlkernel_monitoring.runs.live import LiveView

_PIPE_WIDTH = 140


@click.command()
@directory_argument
@metric_option
@click.option(
    "--every",
    type=click.FloatRange(0.1),
    default=1.0,
    show_default=True,
    metavar="SECONDS",
    help="The time between refreshes.",
)
def watch(directory: Path, patterns: tuple[str, ...], every: float) -> None:
    """Follow a run in the terminal until it ends.

    Ctrl-C leaves the run going. Outside a terminal, the view is printed once.
    """
    view, console = LiveView(directory, patterns), Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    elif view.run.status == "running":
        with Live(console=console, screen=True, auto_refresh=False) as live:
            while view.run.status == "running":
                live.update(view.frame(*console.size), refresh=True)
                time.sleep(every)
    console.print(view.frame(console.width, None))
