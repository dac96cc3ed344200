"""The part of a pack that holds its pieces and items in the art of the game's project."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.dressing import dress
from rlkernel_pcgrl.formats import flat, projects, text
from rlkernel_pcgrl.formats.tiled.project import TiledProject
from rlkernel_pcgrl.pack.format import Art, Pack, Patch, Piece
from rlkernel_pcgrl.pack.loader import Floor
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject, Project
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level


def obstacle(game: Game) -> str | None:
    """Say why rooms in a game's art cannot be put together at run time, if they cannot."""
    if not game.project:
        return None
    if not isinstance(game.project, TiledProject):
        return "LDtk's rules draw each room to suit its neighbours"
    if any(np.isin(each.terrain, game.items).any() for each in game.project.examples):
        return "the examples have items or doors that are tiles, and not objects"
    return None


def of_whole_levels(project: Project, levels: Sequence[Level], folder: Path) -> Art:
    game, maps = levels[0].game, [level.map for level in levels]
    artworks = list(map(projects.artwork_of, rlkernel.track(levels, projects.FITTING)))
    projects.verify(project, game, artworks, maps, _file(project, folder))
    art, patches = _flatten(project, artworks, folder)
    pieces = [tuple(game.legend.rows(each)) for each in maps]
    return attrs.evolve(art, pieces=dict(zip(pieces, patches, strict=True)))


def of_layouts(project: Project, game: Game, pack: Pack, folder: Path) -> Art:
    """Return the art of each room, and the objects of each door and item."""
    pools = {id(slot.pool): slot.pool for layout in pack.layouts for slot in layout.slots}
    pieces = list(dict.fromkeys(choice.piece for pool in pools.values() for choice in pool))
    maps = [text.decode(piece, game)[0] for piece in pieces]
    artworks = [dress(game, each) for each in rlkernel.track(maps, projects.FITTING)]
    projects.verify(project, game, artworks, maps, _file(project, folder))
    items = [(symbol, each) for symbol in pack.items for each in _item(project, game, symbol)]
    art, patches = _flatten(project, [*artworks, *(each for _, each in items)], folder)
    variants: dict[str, list[Patch]] = {symbol: [] for symbol in pack.items}
    for (symbol, _), patch in zip(items, patches[len(pieces) :], strict=True):
        variants[symbol].append(patch._replace(layers=[]))
    by_piece: dict[Piece, Patch] = {
        piece: patch._replace(layers=[]) if _is_door(game, tiles) else patch
        for piece, tiles, patch in zip(pieces, maps, patches, strict=False)
    }
    return attrs.evolve(art, pieces=by_piece, items=variants)


def artwork_of(game: Game, floor: Floor, level: Levels) -> Artwork | None:
    """Return the art that a pack gives a level, if the game's project can still hold it.

    A level for LDtk needs none, since ``dress`` makes the same again.
    """
    if not (floor.layers and isinstance(project := game.project, TiledProject)):
        return None
    empty = np.zeros((len(project.examples[0].layers), *level.shape), np.int64)
    document = project.document(Artwork(empty, level), with_spare=True)
    flat.into_tiled(document, floor.layers, floor.objects)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(rlkernel.InputError):
        files = {Path(folder, "floor.tmj"): json.dumps(document).encode()}
        (drawing,) = projects.read_back(files, game)
        if np.array_equal(drawing.map, level):
            return drawing.art
    return None


def _is_door(game: Game, piece: Levels) -> bool:
    return bool(np.isin(piece, list(game.legend.locks)).all())


def _item(project: Project, game: Game, symbol: str) -> Iterator[Artwork]:
    """Yield a map of one cell for each of an item's objects in the examples."""
    tile = game.legend.symbols.index(symbol)
    cell = dress(game, np.full((1, 1), game.legend.floor, np.int8))
    things = [each for example in project.examples for each in example.objects if each.tile == tile]
    for each in things or [MapObject((0, 0), (0, 0, 1, 1), tile, None)]:
        yield attrs.evolve(cell, objects=[each.moved(-each.cell[0], -each.cell[1])])


def _file(project: Project, folder: Path) -> Path:
    """Name a file that is never written, from which paths hold as they do from the pack."""
    return folder / ("pack.tmj" if isinstance(project, TiledProject) else "pack.ldtk")


def _flatten(
    project: Project, artworks: Sequence[Artwork], folder: Path
) -> tuple[Art, list[Patch]]:
    """Return what the maps share, and the patch of each."""
    files = project.encode(artworks, [{}] * len(artworks), _file(project, folder))
    shapes = [each.terrain.shape for each in artworks]
    is_tiled = isinstance(project, TiledProject)
    maps = flat.from_tiled(files) if is_tiled else flat.from_ldtk(files, shapes)
    layers, none = sorted({layer for each in maps for layer in each.layers}), np.zeros(0, int)
    patches = [
        Patch([_spelled(each.layers.get(layer, none)) for layer in layers], each.objects)
        for each in maps
    ]
    art = Art(
        tile_size=list(maps[0].tile_size),
        tilesets=maps[0].tilesets,
        layers=[{"name": layer.name, "kind": layer.kind} for layer in layers],
    )
    return art, patches


def _spelled(tiles: Ints) -> str:
    return " ".join(map(str, np.trim_zeros(tiles, "b").tolist()))
