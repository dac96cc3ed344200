"""Flags that several commands share, and their parsers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel_pcgrl.formats.tiled import tilesets

FILE = click.Path(dir_okay=False, path_type=Path)
GAME_HELP = "binary, zelda, sokoban, sokoban-large, or your own .yaml or .py file."


def parsed_by(parse: Callable[[Any], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Make a click callback that parses a flag's value, and reports errors against the flag."""

    def callback(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        try:
            return None if value is None else parse(value)
        except rlkernel.InputError as error:
            raise click.BadParameter(str(error)) from None

    return callback


tile_ids_option = click.option(
    "--tile-ids",
    metavar="NAME=ID,...",
    callback=parsed_by(tilesets.parse_ids),
    help="Tiles' ids in your Tiled tileset, or their LDtk IntGrid values, where those lack names.",
)
