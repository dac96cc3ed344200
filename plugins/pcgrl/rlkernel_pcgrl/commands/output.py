"""The flags that say where levels go, and the writing itself, for ``generate`` and ``convert``."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import click

import rlkernel
from rlkernel_pcgrl.commands.parameters import FILE, tile_ids_option
from rlkernel_pcgrl.formats import text
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.writing import check_writable, format_of, write_levels
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rules.game import Game

_OPTIONS = (
    click.option(
        "--out",
        type=FILE,
        help="A .png, .gif, .jsonl, .txt or (sokoban) .xsb file, or numbered Tiled maps: .tmx or "
        ".tmj.  [default: print the text form]",
    ),
    click.option("--tileset", type=FILE, help="Draw Tiled maps with your .tsx or .tsj tileset."),
    tile_ids_option,
    click.option("--no-wall", is_flag=True, help="Leave the outer wall out of Tiled maps."),
)


@attrs.frozen
class Output:
    """Where a command's levels go, and in which form."""

    file: Path | None
    """``None`` prints the text form."""
    tileset: Path | None
    tile_ids: Mapping[str, int] | None
    wall: bool

    def __attrs_post_init__(self) -> None:
        if not self._is_tiled and (self.tileset or not self.wall):
            raise click.UsageError("--tileset and --no-wall need --out FILE.tmx or FILE.tmj")

    @property
    def _is_tiled(self) -> bool:
        return self.file is not None and format_of(self.file) in TILED

    def check(self, game: Game, shape: tuple[int, int], count: int) -> list[Path]:
        """Fail now if ``count`` levels of ``shape`` could not be written; else name the files."""
        if not self.file:
            return []
        return check_writable(
            self.file, game, shape, count, tileset=self.tileset, tile_ids=self.tile_ids
        )

    def write(self, levels: Sequence[Level]) -> None:
        """Write the levels and say where, or else print them."""
        if not self.file:
            printable = rlkernel.printable(text.encode(levels).decode(), lines=True)
            click.echo(printable.encode(), nl=False)
            return
        with rlkernel.progress("Writing levels"):
            write_levels(
                levels, self.file, tileset=self.tileset, tile_ids=self.tile_ids, wall=self.wall
            )
        where = self.file.with_stem(f"{self.file.stem}-*") if self._is_tiled else self.file
        good = sum(bool(level.meets_every_goal) for level in levels)
        click.echo(
            f"Wrote {len(levels)} levels to {rlkernel.printable(where)}; {good} meet every goal."
        )


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the output flags to a command, which receives them as ``output``.

    It receives ``tile_ids`` too, since they also serve to read a Tiled map.
    """

    @functools.wraps(command)
    def with_output(out: Path | None, tileset: Path | None, no_wall: bool, **others: Any) -> None:
        tile_ids = others["tile_ids"] if tileset else None
        command(output=Output(out, tileset, tile_ids, wall=not no_wall), **others)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), with_output)
