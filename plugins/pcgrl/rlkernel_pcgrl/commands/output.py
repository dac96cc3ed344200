"""The flags that say where levels go, and the writing itself, for ``generate`` and ``convert``."""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import click

import rlkernel
from rlkernel.cli import force_option
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.commands.parameters import FILE, single_option, tile_ids_option
from rlkernel_pcgrl.formats import text
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.options import MapOptions
from rlkernel_pcgrl.formats.tiled.writing import series
from rlkernel_pcgrl.formats.writing import format_of, level_writer
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.timing import compiling

_OPTIONS = (
    single_option(
        "--out",
        type=FILE,
        help="A .png, .gif, .jsonl, .txt or (sokoban) .xsb file, a playable .html page, an .ldtk "
        "project, or numbered Tiled maps: .tmx or .tmj.  [default: print the text form]",
    ),
    single_option("--tileset", type=FILE, help="Draw Tiled maps with your .tsx or .tsj tileset."),
    tile_ids_option,
    click.option("--objects", is_flag=True, help="In Tiled maps, make items objects on a floor."),
    click.option("--no-wang", is_flag=True, help="Do not use your tileset's Wang sets."),
    click.option("--no-wall", is_flag=True, help="Leave the outer wall out, in Tiled and LDtk."),
    force_option,
)


@attrs.frozen
class Output:
    """Where a command's levels go, and in which form."""

    file: Path | None
    """``None`` prints the text form."""
    options: MapOptions
    force: bool

    def __attrs_post_init__(self) -> None:
        if self._suffix not in TILED and (self.tileset or self.options.objects):
            raise click.UsageError("--tileset and --objects need --out FILE.tmx or FILE.tmj")
        if self._suffix not in {*TILED, ".ldtk"} and not self.options.wall:
            raise click.UsageError("for --no-wall you need --out FILE.tmx, FILE.tmj or FILE.ldtk")
        if not self.tileset and not self.options.wang:
            raise click.UsageError("--no-wang needs --tileset")

    @property
    def tileset(self) -> Path | None:
        return self.options.tileset

    @property
    def _suffix(self) -> str | None:
        return format_of(self.file) if self.file else None

    @property
    def is_text(self) -> bool:
        return self._suffix in {None, ".txt"}

    def write_text(self, encoded: bytes, count: int, inputs: Iterable[os.PathLike[str]]) -> None:
        """Write or print ``count`` levels that are in the text form already."""
        if not self.file:
            click.echo(rlkernel.printable(encoded.decode(), lines=True).encode(), nl=False)
            return
        with rlkernel.write_outputs([self.file], inputs=inputs, force=self.force) as staged:
            staged[self.file].write_bytes(encoded)
        click.echo(f"Wrote {count} levels to {rlkernel.printable(self.file)}.")

    @contextlib.contextmanager
    def writer(
        self, game: Game, maps: Sequence[Levels], inputs: Iterable[os.PathLike[str]]
    ) -> Iterator[list[Level]]:
        """Fail now if levels the size of ``maps`` could not be written, or else yield a list.

        The levels that the block adds to it are then written, or printed.
        """
        levels: list[Level] = []
        if not self.file:
            yield levels
            if levels:
                self.write_text(text.encode(levels), len(levels), inputs)
            return
        with level_writer(
            self.file, game, maps, self.options, [*inputs, *game.inputs], force=self.force
        ) as write:
            yield levels
            if not levels:
                return
            with rlkernel.progress("Writing levels") as phase, compiling.set_apart(phase):
                write(levels)
        self._report(self.file, levels, len(maps))

    def _report(self, file: Path, levels: Sequence[Level], count: int) -> None:
        where = file.with_stem(f"{file.stem}-*") if self._suffix in TILED else file
        good = sum(bool(level.meets_every_goal) for level in levels)
        click.echo(
            f"Wrote {len(levels)} levels to {rlkernel.printable(where)}; {good} meet every goal."
        )
        unused = series(file, count)[len(levels) :] if self._suffix in TILED else []
        if older := [each for each in unused if each.exists()]:
            warnings.warn(
                f"the maps from {older[0]} on are older ones, left as they were", stacklevel=1
            )


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the output flags to a command, which receives them as ``output``.

    It receives ``tile_ids`` too, since they also serve to read a Tiled map.
    """

    @functools.wraps(command)
    def with_output(out: Path | None, tileset: Path | None, force: bool, **others: Any) -> None:
        options = MapOptions(
            tileset=tileset,
            tile_ids=(others["tile_ids"] if tileset else None) or {},
            wall=not others.pop("no_wall"),
            objects=others.pop("objects"),
            wang=not others.pop("no_wang"),
        )
        command(output=Output(out, options, force), **others)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), with_output)
