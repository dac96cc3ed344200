"""Writing levels in the format that a file's name asks for."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import animation, art, jsonl, picture, projects, sheet, text, xsb
from rlkernel_pcgrl.formats.ldtk import writing as ldtk
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.options import MapOptions
from rlkernel_pcgrl.formats.playtest import page
from rlkernel_pcgrl.formats.references import with_references
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.formats.tiled import writing as tiled
from rlkernel_pcgrl.rules.artwork import Project
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level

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
    tileset's Wang sets. With no ``tileset`` or ``objects``, a game whose examples were saved by the
    same editor has its levels written in their layers and art.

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
    game, maps = levels[0].game, [level.map for level in levels]
    is_mixed = any(level.game.legend.names != game.legend.names for level in levels)
    if is_mixed and format_of(Path(file)) != ".jsonl":  # There each level records its own game.
        raise rlkernel.InputError("these levels' games have different tiles; write a file for each")
    inputs = {each for level in levels for each in (*level.inputs, *level.game.inputs)}
    with level_writer(Path(file), game, maps, options, inputs, force=force) as write:
        write(levels)


@contextlib.contextmanager
def level_writer(
    file: Path,
    game: Game,
    maps: Sequence[Levels],
    options: MapOptions,
    inputs: Iterable[os.PathLike[str]],
    *,
    force: bool,
) -> Iterator[Callable[[Sequence[Level]], None]]:
    """Check that a level the size of each of ``maps`` can be written, and yield what writes them.

    The files appear together when the block ends.
    """
    names, tileset, project = [file], {}, _project_for(file, game, options)
    match suffix := format_of(file):
        case _ if project:
            names = project.files(file, len(maps))
        case ".png":
            sheet.check_size(game, maps)
        case ".gif":
            sheet.check_size(game, maps, animation.LIMIT)
        case ".xsb":
            xsb.check_game(game)
        case ".ldtk":
            ldtk.check_size(maps, wall=options.wall)
            tileset = {ldtk.image_of(file): picture.strip(art.on_floor(game, clear_items=True))}
        case ".tmx" | ".tmj":
            names = tiled.series(file, len(maps))
            _, tileset = tiled.choose_tileset(file, game, options)
    tileset = {path: data for path, data in tileset.items() if not _holds(path, data)}
    given = [*inputs, options.tileset]
    with rlkernel.write_outputs(
        [*tileset, *names],
        inputs=[*given, *with_references(each for each in given if isinstance(each, Path))],
        force=force,
        preview=file if suffix in _PREVIEWS else None,
    ) as staged:

        def write(levels: Sequence[Level]) -> None:
            if project:
                encoded = projects.encode(project, levels, file)
                # Fewer levels than were asked for may be numbered with fewer digits.
                encoded = dict(zip(names, encoded.values(), strict=False))
            else:
                encoded = dict(zip(names, _encode(levels, file, options), strict=False))
            for path, data in (tileset | encoded).items():
                staged[path].write_bytes(data)

        yield write


def _project_for(file: Path, game: Game, options: MapOptions) -> Project | None:
    """Return the game's project if it can write this file, and no option asks for other art."""
    if format_of(file) not in {*TILED, ".ldtk"} or options.tileset or options.objects:
        return None
    if options.tile_ids or not (project := game.project):
        return None
    if format_of(file) in project.suffixes:
        return project
    own = " or ".join(project.suffixes)
    warnings.warn(f"levels are in plain tiles; for the examples' art, write {own}", stacklevel=1)
    return None


def _holds(file: Path, data: bytes) -> bool:
    try:
        return file.stat().st_size == len(data) and file.read_bytes() == data
    except OSError:
        return False


def _encode(levels: Sequence[Level], file: Path, options: MapOptions) -> list[bytes]:
    """Return the content of the file, or of each of its series."""
    if (suffix := format_of(file)) in TILED:
        return tiled.encode(levels, file, options)
    if suffix == ".ldtk":
        return [ldtk.encode(levels, file, wall=options.wall)]
    return [_ENCODERS[suffix](levels)]
