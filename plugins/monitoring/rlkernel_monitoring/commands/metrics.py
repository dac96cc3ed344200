"""The command ``rlkernel metrics``: statistics and exports."""

import sys
from pathlib import Path

import click

import rlkernel
from rlkernel.cli import print_table
from rlkernel_monitoring.commands.parameters import directory_argument, metric_option
from rlkernel_monitoring.formatting import format_number, to_json
from rlkernel_monitoring.metrics.export import write_points_csv, write_points_json
from rlkernel_monitoring.metrics.statistics import read_points, read_statistics
from rlkernel_monitoring.runs.summary import reading

_COLUMNS = ["count", "mean", "std", "min", "max", "latest"]


@click.command()
@directory_argument
@metric_option
@click.option("--window", type=click.IntRange(1), metavar="N", help="Use the last N points alone.")
@click.option("--json", "as_json", is_flag=True, help="Print the statistics as JSON.")
@click.option(
    "--export",
    type=click.Choice(["json", "csv"], case_sensitive=False),
    help="Print the points themselves.",
)
def metrics(
    directory: Path,
    patterns: tuple[str, ...],
    window: int | None,
    as_json: bool,
    export: str | None,
) -> None:
    """Print the statistics of a run's metrics, or export their points."""
    if as_json and export:
        raise click.UsageError("--json prints statistics and --export prints points; choose one")
    run = rlkernel.RunDirectory(directory)
    if export:
        write = write_points_json if export == "json" else write_points_csv
        with reading(directory), rlkernel.progress("Reading metrics"):
            points = read_points(run, patterns, window)
        write(points, sys.stdout)
        return
    with reading(directory), rlkernel.progress("Reading metrics"):
        values = {n: each.as_dict() for n, each in read_statistics(run, patterns, window).items()}
    if as_json:
        click.echo(to_json(values))
    elif values:
        flagged = any("non_finite" in row for row in values.values())
        columns = _COLUMNS + ["non_finite"] * flagged
        rows = (
            [name, *(format_number(row[key]) if key in row else "" for key in columns)]
            for name, row in values.items()
        )
        print_table(["metric", *columns], rows)
    else:
        click.echo(f"{rlkernel.printable(directory)} has no metrics yet.", err=True)
