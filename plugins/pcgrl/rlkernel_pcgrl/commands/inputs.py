"""The arguments that name existing levels, and their reading, for ``check`` and ``convert``."""

from collections.abc import Callable, Sequence
from typing import Any

import click

import rlkernel
from rlkernel_pcgrl.formats.canvas import Drawing
from rlkernel_pcgrl.formats.reading import read_drawings
from rlkernel_pcgrl.formats.tile_ids import TileIds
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
    files: Sequence[str], game: Game, tile_ids: TileIds | None
) -> list[tuple[str, Drawing]]:
    """Return each level with what to call it."""
    return [
        (f"level {number}" if len(files) == 1 else f"{file}, level {number}", tiles)
        for file in rlkernel.track(files, "Reading files")
        for number, tiles in enumerate(read_drawings(file, game, tile_ids), 1)
    ]
