"""Writing levels in the format that a file's name asks for."""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats import animation, art, jsonl, picture, sheet, text, xsb
from rlkernel_pcgrl.formats.ldtk import writing as ldtk
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.options import MapOptions
from rlkernel_pcgrl.formats.playtest import page
from rlkernel_pcgrl.formats.references import with_references
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.formats.tiled import writing as tiled
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level

_MAX_MAPS = 100_000
_PREVIEWS = {".gif", ".html", ".png"}
_ENCODERS: dict[str, Callable[[Sequence[Level]], bytes]] = {
    ".gif": animation.encode,
    ".html": page.encode,
    ".jsonl": jsonl.encode,
    ".png": sheet.encode,
    ".txt": text.encode,
    ".xsb": xsb.encode,
}


def format_of(file: Path) -> str:
    if file.suffix.lower() not in (known := sorted([*_ENCODERS, *TILED, ".ldtk"])):
        raise rlkernel.InputError(f"cannot write {file}: its name must end in {', '.join(known)}")
    return file.suffix.lower()


def write_levels(
    levels: Iterable[Level],
    file: str | os.PathLike[str],
    *,
    tileset: str | os.PathLike[str] | None = None,
    tile_ids: TileIds | None = None,
    wall: bool = True,
    objects: bool = False,
    wang: bool = True,
    force: bool = False,
) -> None:
    """Write levels in the format that the file's suffix names.

    That is ``.jsonl``, ``.txt``, ``.xsb``, ``.png``, ``.gif``, ``.html``, ``.ldtk``, or numbered
    ``.tmx`` or ``.tmj``. ``wall`` is whether Tiled maps and LDtk projects have the wall that
    surrounds each level. The others are for Tiled maps: a tileset of your own, the ids in it of
    the tiles that its classes do not name, whether items are objects, and whether to use the
    tileset's Wang sets.

    A picture or page may be made again, but any other file that exists needs ``force``. A file that
    the levels or their game came from is never replaced.
    """
    options = MapOptions(
        tileset=Path(tileset) if tileset else None,
        tile_ids=tile_ids or {},
        wall=wall,
        objects=objects,
        wang=wang,
    )
    if not (levels := list(levels)):
        raise rlkernel.InputError(f"there is no level to write to {Path(file)}")
    height, width = min((level.map for level in levels), key=lambda tiles: tiles.size).shape
    inputs = {each for level in levels for each in (*level.inputs, *level.game.inputs)}
    with level_writer(
        Path(file), levels[0].game, (height, width), len(levels), options, inputs, force=force
    ) as write:
        write(levels)


@contextlib.contextmanager
def level_writer(
    file: Path,
    game: Game,
    shape: tuple[int, int],
    count: int,
    options: MapOptions,
    inputs: Iterable[os.PathLike[str]],
    *,
    force: bool,
) -> Iterator[Callable[[Sequence[Level]], None]]:
    """Check that up to ``count`` levels of ``shape`` can be written, and yield what writes them.

    The files appear together when the block ends.
    """
    suffix = format_of(file)
    _check_format(suffix, game, shape, count, options)
    names = tiled.series(file, count) if suffix in TILED else [file]
    tileset = {
        path: data for path, data in _tileset(file, game, options).items() if not _holds(path, data)
    }
    given = [*inputs, options.tileset]
    with rlkernel.write_outputs(
        [*tileset, *names],
        inputs=[*given, *with_references(each for each in given if isinstance(each, Path))],
        force=force,
        preview=file if suffix in _PREVIEWS else None,
    ) as staged:

        def write(levels: Sequence[Level]) -> None:
            for path, data in (tileset | _encode(levels, file, names, options)).items():
                staged[path].write_bytes(data)

        yield write


def _check_format(
    suffix: str, game: Game, shape: tuple[int, int], count: int, options: MapOptions
) -> None:
    match suffix:
        case ".png":
            sheet.check_size(game, shape, count)
        case ".gif":
            sheet.check_size(game, shape, count, animation.LIMIT)
        case ".xsb":
            xsb.check_game(game)
        case ".ldtk":
            ldtk.check_size(count * math.prod(side + 2 * options.wall for side in shape))
        case ".tmx" | ".tmj" if count > _MAX_MAPS:
            raise rlkernel.InputError(
                f"{count:,} Tiled maps are over the limit of {_MAX_MAPS:,}; write a .jsonl file"
            )


def _tileset(file: Path, game: Game, options: MapOptions) -> dict[Path, bytes]:
    """Return the files of the built-in tileset that go beside ``file``."""
    if format_of(file) in TILED:
        return tiled.choose_tileset(file, game, options)[1]
    if format_of(file) == ".ldtk":
        return {ldtk.image_of(file): picture.strip(art.tileset(game, clear_items=True))}
    return {}


def _holds(file: Path, data: bytes) -> bool:
    try:
        return file.stat().st_size == len(data) and file.read_bytes() == data
    except OSError:
        return False


def _encode(
    levels: Sequence[Level], file: Path, names: Sequence[Path], options: MapOptions
) -> dict[Path, bytes]:
    if (suffix := format_of(file)) in TILED:
        return tiled.encode(levels, file, names, options)
    if suffix == ".ldtk":
        return {file: ldtk.encode(levels, file, wall=options.wall)}
    return {file: _ENCODERS[suffix](levels)}
