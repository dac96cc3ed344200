"""Opening LDtk files: as a game's project, or as levels."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import Drawing, warn_of_losses
from rlkernel_pcgrl.formats.ldtk import copying, documents
from rlkernel_pcgrl.formats.ldtk.project import LdtkProject
from rlkernel_pcgrl.formats.ldtk.reading import Reader
from rlkernel_pcgrl.formats.maps import Document, saved_by
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.rules.game import Game


def open_project(files: Sequence[Path], game: Game) -> LdtkProject | None:
    """Return the first file's project with the levels of all, if they share its definitions."""
    first, *others = files
    with saved_by("LDtk", first):
        project = documents.load(first)
    levels = documents.levels_of(project)
    for file in others:
        with saved_by("LDtk", file):
            if not _adopt(other := documents.load(file), file, project, first):
                message = f"levels are in plain tiles, since {file} is another project than {first}"
                warnings.warn(rlkernel.printable(message), stacklevel=1)
                return None
            levels += documents.levels_of(other)
    with saved_by("LDtk", first):
        return LdtkProject(first, project, levels, game)


def decode(file: Path, game: Game, tile_ids: TileIds, *, sketch: bool) -> list[Drawing]:
    """Read the levels of every world. ``tile_ids`` are IntGrid values.

    Of a copy of the game's own project, only the levels that were added or changed are read.
    """
    known, own = _example_iids(game), None if sketch or tile_ids else game.project
    with saved_by("LDtk", file):
        project = documents.load(file)
        levels = documents.levels_of(project)
        examples = [level for level in levels if level.get("iid") in known]
        reader = Reader(project["defs"], examples or levels, game, tile_ids)
        read = [(level, reader.level(level, sketch=sketch)) for level in levels]
        if len(examples) < len(levels):
            read = [e for e in read if e[0].get("iid") not in known or not _is_example(e[1], game)]
        if isinstance(own, LdtkProject) and _adopt(project, file, own.document, own.file):
            read = [(level, each._replace(art=own.artwork_of(level))) for level, each in read]
    warn_of_losses(file, reader.skipped, reader.hidden_fixtures)
    if left_out := len(levels) - len(read):
        message = f"{file}: left out {left_out} of its levels, which are the game's examples"
        warnings.warn(message, stacklevel=1)
    return [drawing for _, drawing in read]


def recorded_game(file: Path) -> str:
    with saved_by("LDtk", file):
        levels = documents.levels_of(documents.load(file))
        return str(next(filter(None, (documents.field(e, names.GAME) for e in levels)), ""))


def _adopt(other: Document, other_file: Path, project: Document, file: Path) -> bool:
    """If ``other`` has a project's definitions, make its paths hold from that project's folder."""
    if _kinds(other) != _kinds(project):
        return False
    copying.change_paths(other, other_file.parent, file.parent)
    return True


def _kinds(project: Document) -> list[list[tuple[int, str]]]:
    lists = [project["defs"][kind] for kind in ("layers", "entities", "tilesets")]
    return [[(each["uid"], each.get("identifier")) for each in listed] for listed in lists]


def _example_iids(game: Game) -> set[str]:
    iids: set[str] = set()
    for file in map(Path, game.inputs):
        if file.suffix.lower() == ".ldtk" and file.is_file():
            with saved_by("LDtk", file):
                levels = documents.levels_of(documents.load(file))
                iids.update(level["iid"] for level in levels if "iid" in level)
    return iids


def _is_example(drawing: Drawing, game: Game) -> bool:
    is_same = any(np.array_equal(drawing.map, each) for each in game.example_levels)
    return is_same and not drawing.clashes
