"""Arguments and options that mean the same in each of this package's commands."""

from pathlib import Path

import click

directory_argument = click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
metric_option = click.option(
    "--metric",
    "-m",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Only the metrics that match, as in 'rewards/*'. May be repeated.",
)
