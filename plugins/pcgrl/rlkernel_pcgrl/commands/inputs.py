"""The arguments that name existing levels, and their reading, for ``check`` and ``convert``."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.rules.game import Game

files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)


def budget_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--budget",
        type=click.IntRange(1, 10**9),
        default=default,
        show_default=True,
        help="The states that the sokoban solver may visit on each level.",
    )


def read_files(
    files: Sequence[str], game: Game, tile_ids: Mapping[str, int] | None
) -> list[tuple[str, Levels]]:
    """Return each level with what to call it, and say what the readers skipped."""
    with warnings.catch_warnings(record=True) as skipped:
        warnings.simplefilter("always", UserWarning)
        maps = [
            (f"level {number}" if len(files) == 1 else f"{file}, level {number}", tiles)
            for file in rlkernel.track(files, "Reading files")
            for number, tiles in enumerate(read_levels(file, game, tile_ids), 1)
        ]
    for warning in skipped:
        click.echo(f"Warning: {rlkernel.printable(warning.message)}", err=True)
    return maps
