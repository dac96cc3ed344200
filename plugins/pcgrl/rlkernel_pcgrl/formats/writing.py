"""Writing levels in the format that a file's name asks for."""

import contextlib
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats import animation, jsonl, sheet, text, xsb
from rlkernel_pcgrl.formats.ldtk import writing as ldtk
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.options import MapOptions
from rlkernel_pcgrl.formats.playtest import page
from rlkernel_pcgrl.formats.tiled import writing as tiled
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rules.game import Game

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


def check_writable(
    file: Path, game: Game, shape: tuple[int, int], count: int, options: MapOptions
) -> list[Path]:
    """Raise early the errors that ``write_levels`` would, or return the files that it writes."""
    targets = [file]
    match format_of(file):
        case ".png":
            sheet.check_size(game, shape, count)
        case ".gif":
            sheet.check_size(game, shape, count, animation.LIMIT)
        case ".xsb":
            xsb.check_game(game)
        case ".ldtk":
            ldtk.check_size(count * math.prod(side + 2 * options.wall for side in shape))
            targets.append(ldtk.image_of(file))
        case ".tmx" | ".tmj":
            _, ours = tiled.choose_tileset(file, game, options)
            targets = [*ours, *tiled.series(file, count)]
    with _writing(file):
        if folder := next((target for target in targets if target.is_dir()), None):
            raise rlkernel.InputError(f"cannot write {folder}: it is a folder")
        # Only a trial tells, what with permissions, read-only disks and the rules for names.
        nearest = next(each for each in file.absolute().parents if os.path.lexists(each))
        longest = max(targets, key=lambda target: len(target.name))
        with tempfile.TemporaryDirectory(dir=nearest) as trial:
            _write(Path(trial, longest.name), b"")
    return targets


def write_levels(
    levels: Iterable[Level],
    file: str | os.PathLike[str],
    *,
    tileset: str | os.PathLike[str] | None = None,
    tile_ids: Mapping[str, int] | None = None,
    wall: bool = True,
    objects: bool = False,
    wang: bool = True,
) -> None:
    """Write levels in the format that the file's suffix names.

    That is ``.jsonl``, ``.txt``, ``.xsb``, ``.png``, ``.gif``, ``.html``, ``.ldtk``, or numbered
    ``.tmx`` or ``.tmj``. ``wall`` is whether Tiled maps and LDtk projects have the wall that
    surrounds each level. The others are for Tiled maps: a tileset of your own, the ids in it of
    the tiles that its classes do not name, whether items are objects, and whether to use the
    tileset's Wang sets.
    """
    art = Path(tileset) if tileset else None
    options = MapOptions(
        tileset=art, tile_ids=tile_ids or {}, wall=wall, objects=objects, wang=wang
    )
    write(list(levels), Path(file), options)


def write(levels: Sequence[Level], path: Path, options: MapOptions) -> None:
    suffix = format_of(path)
    if not levels:
        raise rlkernel.InputError(f"there is no level to write to {path}")
    if suffix in TILED:
        files = tiled.encode(levels, path, options)
    elif suffix == ".ldtk":
        files = ldtk.encode(levels, path, wall=options.wall)
    else:
        files = {path: _ENCODERS[suffix](levels)}
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        for target, data in files.items():
            _write(target, data)


def _write(file: Path, data: bytes) -> None:
    with rlkernel.write_aside(file) as partial:
        partial.write_bytes(data)


@contextlib.contextmanager
def _writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise rlkernel.InputError(f"cannot write {file}: {error.strerror}") from None
