"""Writing levels as numbered Tiled maps."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names, outer_wall
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.options import MapOptions
from rlkernel_pcgrl.formats.tile_ids import format_ids
from rlkernel_pcgrl.formats.tiled import autotiling, documents, tilesets, tmx
from rlkernel_pcgrl.formats.tiled.tilesets import Tileset
from rlkernel_pcgrl.rules import scene
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level

MAX_MAPS = 100_000


def encode(levels: Sequence[Level], file: Path, options: MapOptions) -> list[bytes]:
    """Encode a map for each level, to be written as the ``series`` of ``file``."""
    held = {tile for level in levels for tile in np.unique(level.map).tolist()}
    tileset, _ = choose_tileset(file, levels[0].game, options, held)
    source = reference(tileset.file, file.parent)
    return [documents.dump(_map(level, tileset, source, options), file) for level in levels]


def choose_tileset(
    file: Path, game: Game, options: MapOptions, held: Collection[int] = ()
) -> tuple[Tileset, dict[Path, bytes]]:
    """Return the user's tileset, or else the built-in one with the files to write for it.

    ``held`` are the tiles that the levels hold, which may include the game's ``overlaps``.
    """
    if not options.tileset:
        if options.tile_ids:
            raise rlkernel.InputError(
                "tile ids are those of your own tileset; name it with --tileset"
            )
        ours = file.with_name(f"tiles-{file.stem}.tsx")
        return tilesets.builtin(ours, game, clear_items=options.objects)
    reference(options.tileset, file.parent)
    needed = np.array([[*range(len(game.tiles)), *held]], np.int8)
    if options.objects:  # An item needs no picture to be an object.
        needed = scene.split(game, needed).terrain
    tileset = tilesets.load(
        options.tileset,
        options.tile_ids,
        game.legend,
        set(needed[0].tolist()),
        with_wang_sets=options.wang,
    )
    return tileset, {}


def series(file: Path, count: int) -> list[Path]:
    """Name ``count`` numbered maps, and refuse to leave an older series' maps among them."""
    if count > MAX_MAPS:
        raise rlkernel.InputError(
            f"{count:,} Tiled maps are over the limit of {MAX_MAPS:,}; write a .jsonl file"
        )
    digits = max(3, len(str(count)))
    files = [file.with_stem(f"{file.stem}-{number:0{digits}}") for number in range(1, count + 1)]
    numbered = re.compile(rf"{re.escape(file.stem)}-\d+{re.escape(file.suffix)}")
    for old in sorted(set(file.parent.glob("*")) - set(files)):
        if numbered.fullmatch(old.name):
            raise rlkernel.InputError(
                f"{old} is from another series; remove those maps, or choose another name"
            )
    return files


def reference(tileset: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(tileset.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        raise rlkernel.InputError(
            f"maps name their tileset by a relative path; copy {tileset} to their drive"
        ) from None


def _map(level: Level, tileset: Tileset, source: str, options: MapOptions) -> Document:
    game = level.game
    tiles = outer_wall.add(game, level.map) if options.wall else level.map
    terrain, items, sizes = scene.split(game, tiles)
    name, shown = ("terrain", terrain) if options.objects else ("level", tiles)
    size = {"width": tiles.shape[1], "height": tiles.shape[0]}
    layers = [
        _tile_layer(each, tileset) | size
        for each in autotiling.layers(name, shown, terrain, tileset)
    ]
    objects = []
    if options.objects:
        objects = [
            {"id": number} | _object(item, span, game, tileset)
            for number, (item, span) in enumerate(zip(items, sizes, strict=True), 1)
        ]
        layers.append(
            {"type": "objectgroup", "name": "items", "draworder": "index", "objects": objects}
        )
    common = {"x": 0, "y": 0, "opacity": 1, "visible": True}
    # Godot keeps them as metadata, whose keys must be identifiers.
    ours = [names.OUTER_WALL, names.GAME, tilesets.TILE_IDS]
    keys = names.identifiers([*ours, *level.stats])[len(ours) :]
    properties: Document = dict(zip(keys, level.stats.values(), strict=True))
    properties |= {names.OUTER_WALL: options.wall, names.GAME: names.game_name(game)}
    if options.tile_ids:  # Kept in each map, so that it can be read back without the flag.
        properties[tilesets.TILE_IDS] = format_ids(options.tile_ids)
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
        "nextlayerid": len(layers) + 1,
        "nextobjectid": len(objects) + 1,
        "properties": tmx.as_properties(properties),
        "tilesets": [{"firstgid": 1, "source": source}],
        "layers": [{"id": number} | common | each for number, each in enumerate(layers, 1)],
    }


def _tile_layer(layer: autotiling.TileLayer, tileset: Tileset) -> Document:
    document = {"type": "tilelayer", "name": layer.name, "data": layer.gids.ravel().tolist()}
    if layer.is_dual:
        document |= documents.pixels(("offsetx", "offsety"), np.divide(tileset.tile_size, 2))
    return document


def _object(item: Ints, span: Ints, game: Game, tileset: Tileset) -> Document:
    """Return an item as a tile object, or as a rectangle if the tileset has no picture of it."""
    y, x, tile = item.tolist()
    name, grid = game.legend.names[tile], np.array(tileset.tile_size)
    document = {"name": name, "type": name, "rotation": 0, "visible": True}
    # Without this, Godot's importer YATI makes a solid body of any Class that it does not know.
    is_solid = tile in game.legend.solid or tile in game.legend.locks
    properties: Document = {"godot_node_type": "staticbody" if is_solid else "area"}
    if (key := game.legend.locks.get(tile)) is not None:
        uses_key = tile in game.legend.key_users
        properties |= {"opened_by": game.legend.names[key], "uses_key": uses_key}
    document["properties"] = tmx.as_properties(properties)
    corner, size = grid * [x, y], tileset.sizes.get(tile, grid)
    if span.max() > 1:
        # A picture larger than a cell would be read back as one tall figure.
        has_picture, size = tile in tileset.ids and np.array_equal(size, grid), grid * span
        if has_picture:
            document["gid"], corner = tileset.ids[tile] + 1, corner + tileset.anchor * size
    elif tile in tileset.ids:
        document["gid"] = tileset.ids[tile] + 1
        # It stands at its cell's bottom left, as on a tile layer.
        corner = corner + np.array([0, grid[1] - size[1]]) + tileset.anchor * size
    document |= documents.pixels(("x", "y"), corner)
    return document | documents.pixels(("width", "height"), size)
