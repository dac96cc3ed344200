"""Writing levels as numbered Tiled maps."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.formats.tiled import documents, tilesets
from rlkernel_pcgrl.formats.tiled.documents import Document
from rlkernel_pcgrl.formats.tiled.tilesets import Tileset
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rules.tiles import Legend


def encode(
    levels: Sequence[Level],
    file: Path,
    tileset: Path | None,
    tile_ids: Mapping[str, int],
    wall: bool,
) -> dict[Path, bytes]:
    """Encode ``level.tmx`` as ``level-001.tmx`` and so on, with a tileset unless one is given."""
    game = levels[0].game
    needed = max(len(game.tiles), *(level.map.max() + 1 for level in levels))
    chosen, files = choose_tileset(file, tileset, tile_ids, game.legend, needed)
    source = _reference(chosen.file, file.parent)
    # Kept in each map, so that it can be read back without the flag.
    notes = {"tile-ids": ",".join(f"{k}={v}" for k, v in tile_ids.items())} if tile_ids else {}
    dump = documents.to_xml if file.suffix.lower() == ".tmx" else documents.to_json
    for numbered, level in zip(series(file, len(levels)), levels, strict=True):
        files[numbered] = dump(_map(level, chosen, source, wall, notes))
    return files


def choose_tileset(
    file: Path, tileset: Path | None, tile_ids: Mapping[str, int], legend: Legend, needed: int
) -> tuple[Tileset, dict[Path, bytes]]:
    """Return the user's tileset, or else the built-in one with the files to write for it."""
    if tileset:
        return tilesets.load(tileset, tile_ids, legend, needed), {}
    if tile_ids:
        raise rlkernel.InputError("tile ids are those of your own tileset; name it with --tileset")
    return tilesets.builtin(file.with_name(f"tiles-{file.stem}.tsx"), legend)


def series(file: Path, count: int) -> list[Path]:
    """Name ``count`` numbered maps, and refuse to leave an older series' maps among them."""
    digits = max(3, len(str(count)))
    files = [file.with_stem(f"{file.stem}-{number:0{digits}}") for number in range(1, count + 1)]
    numbered = re.compile(rf"{re.escape(file.stem)}-\d+{re.escape(file.suffix)}")
    for old in sorted(set(file.parent.glob("*")) - set(files)):
        if numbered.fullmatch(old.name):
            raise rlkernel.InputError(
                f"{old} is from another series; remove those maps, or choose another name"
            )
    return files


def _reference(tileset: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(tileset.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return tileset.resolve().as_posix()


def _map(
    level: Level, tileset: Tileset, source: str, wall: bool, notes: Mapping[str, str]
) -> Document:
    tiles = np.pad(level.map, int(wall), constant_values=level.game.legend.wall)
    size = {"width": tiles.shape[1], "height": tiles.shape[0]}
    properties = {**level.stats, "outer-wall": wall, **notes}
    kinds = {bool: "bool", int: "int", str: "string"}
    layer = {"type": "tilelayer", "id": 1, "name": "level", "x": 0, "y": 0, **size}
    gids = np.take(tileset.ids, tiles.ravel()) + 1
    return {
        "type": "map",
        "version": tilesets.VERSION,
        "tiledversion": f"{tilesets.VERSION}.0",
        "orientation": "orthogonal",
        "renderorder": "right-down",
        **size,
        "tilewidth": tileset.tile_size[0],
        "tileheight": tileset.tile_size[1],
        "infinite": False,
        "nextlayerid": 2,
        "nextobjectid": 1,
        "properties": [
            {"name": name, "type": kinds[type(value)], "value": value}
            for name, value in properties.items()
        ],
        "tilesets": [{"firstgid": 1, "source": source}],
        "layers": [layer | {"opacity": 1, "visible": True, "data": gids.tolist()}],
    }
