"""Flags that several commands share, and their parsers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel_pcgrl.formats.tile_ids import parse_ids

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


def joined(parse: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Like ``parsed_by``, for a list with commas whose flag may also be given several times."""
    return parsed_by(lambda flags: parse(",".join(flags)) if flags else None)


def _only(values: Sequence[Any]) -> Any:
    if len(set(values)) > 1:
        raise rlkernel.InputError(f"it takes one value, and got {' and '.join(map(str, values))}")
    return values[0] if values else None


def single_option(*names: str, **settings: Any) -> Callable[[Any], Any]:
    """Declare a flag that names one thing. Given two, click would drop the first in silence."""
    return click.option(*names, multiple=True, callback=parsed_by(_only), **settings)


tile_ids_option = click.option(
    "--tile-ids",
    metavar="NAME=ID,...",
    multiple=True,
    callback=joined(parse_ids),
    help="Tiles' ids in your Tiled tileset, or their LDtk IntGrid values, where those lack names. "
    "A tile may have several.",
)
