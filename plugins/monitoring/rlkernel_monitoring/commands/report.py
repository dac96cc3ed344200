"""The command ``rlkernel report``: an HTML page or a PNG that compares runs."""

from pathlib import Path

import click

import rlkernel
from rlkernel_monitoring.commands.parameters import metric_option
from rlkernel_monitoring.commands.warnings import warn_of_broken
from rlkernel_monitoring.report.building import build
from rlkernel_monitoring.report.charts import AXIS_TITLES, Axis
from rlkernel_monitoring.runs.summary import find


@click.command()
@click.argument(
    "directories", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="F.html for the page, or F.png for the curves as a picture.",
)
@metric_option
@click.option(
    "--by",
    type=click.Choice(list(AXIS_TITLES), case_sensitive=False),
    default="update",
    show_default=True,
    help="What the curves run along. A step is an env step or a token.",
)
def report(directories: tuple[Path, ...], out: Path, patterns: tuple[str, ...], by: Axis) -> None:
    """Plot and compare runs, in one offline page or a picture.

    Each DIR is a run, or a folder of runs. Seeds of one config show as a mean and a band.
    A run that cannot be read is named and left out.
    """
    # A DIR with no run in it is the caller's mistake, and RunDirectory says which.
    found = [p for each in directories for p in [*find(each)] or [rlkernel.RunDirectory(each).path]]
    warn_of_broken(build(found, out, metrics=patterns, axis=by))
    click.echo(f"Wrote {rlkernel.printable(out)}")
