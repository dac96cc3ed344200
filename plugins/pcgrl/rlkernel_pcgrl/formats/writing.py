"""Writing levels in the format that a file's name asks for."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats import animation, jsonl, picture, text, xsb
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.tiled import writing as tiled
from rlkernel_pcgrl.level import Level

_ENCODERS: dict[str, Callable[[Sequence[Level]], bytes]] = {
    ".gif": animation.encode,
    ".jsonl": jsonl.encode,
    ".png": picture.encode,
    ".txt": text.encode,
    ".xsb": xsb.encode,
}


def format_of(file: Path) -> str:
    if file.suffix.lower() not in (known := sorted([*_ENCODERS, *TILED])):
        raise rlkernel.InputError(f"cannot write {file}: its name must end in {', '.join(known)}")
    return file.suffix.lower()


def write_levels(
    levels: Sequence[Level],
    file: str | os.PathLike[str],
    *,
    tileset: str | os.PathLike[str] | None = None,
    tile_ids: Mapping[str, int] | None = None,
    wall: bool = True,
) -> None:
    """Write ``.jsonl``, ``.txt``, ``.xsb``, ``.png``, ``.gif``, or numbered ``.tmx`` or ``.tmj``.

    The options are for Tiled maps: a tileset of your own, the ids in it of the tiles that its
    classes do not name, and whether to draw the wall that surrounds each level.
    """
    path = Path(file)
    if not levels:
        raise rlkernel.InputError(f"there is no level to write to {path}")
    if (suffix := format_of(path)) in TILED:
        files = tiled.encode(levels, path, Path(tileset) if tileset else None, tile_ids or {}, wall)
    else:
        files = {path: _ENCODERS[suffix](levels)}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for target, data in files.items():
            with rlkernel.write_aside(target) as partial:
                partial.write_bytes(data)
    except OSError as error:
        raise rlkernel.InputError(f"cannot write {path}: {error.strerror}") from None
