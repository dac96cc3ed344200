"""Opening a game's example files as one editor's project, and writing levels in its art."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.dressing import dress
from rlkernel_pcgrl.formats import names, reading
from rlkernel_pcgrl.formats.canvas import Drawing
from rlkernel_pcgrl.formats.ldtk import opening as ldtk
from rlkernel_pcgrl.formats.tiled import project as tiled
from rlkernel_pcgrl.rules.artwork import Artwork, Project
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level

_PROJECTS: dict[str, Callable[[Sequence[Path], Game], Project | None]] = {
    "Tiled": tiled.open_project,
    "LDtk": ldtk.open_project,
}
FITTING = "Fitting art to levels"


def open_project(files: Sequence[Path], game: Game) -> Project | None:
    """Return the project, if one editor saved all the files and they are in the user's own art."""
    editor, *others = set(map(reading.editor_of, files))
    if others or editor not in _PROJECTS or any(map(reading.is_plain, files)):
        return None
    return _PROJECTS[editor](files, game)


def artwork_of(level: Level) -> Artwork:
    """Return the art that a level was made in, or else make some for it."""
    return level.art or dress(level.game, level.map)


def encode(project: Project, levels: Sequence[Level], file: Path) -> dict[Path, bytes]:
    """Return the files of levels in a project's layers, once those have been verified."""
    artworks = list(map(artwork_of, rlkernel.track(levels, FITTING)))
    verify(project, levels[0].game, artworks, [level.map for level in levels], file)
    return project.encode(artworks, list(map(_properties, levels)), file)


def verify(
    project: Project, game: Game, artworks: Sequence[Artwork], maps: Sequence[Levels], file: Path
) -> None:
    """Write maps in a folder near ``file``, and refuse them unless they read back as ``maps``."""
    home = next(each for each in file.absolute().parents if each.is_dir())
    with tempfile.TemporaryDirectory(prefix=".", dir=home) as folder:
        files = project.encode(artworks, [{}] * len(maps), Path(folder, file.name))
        drawings = read_back(files, game)[-len(maps) :]
    for number, (level, drawing) in enumerate(zip(maps, drawings, strict=True), 1):
        if fault := _difference(game, level, drawing):
            raise rlkernel.InputError(
                f"level {number} cannot be written in the examples' art: {fault}; "
                "draw that tile in an example, or set style: {art: false} in the game"
            )


def _properties(level: Level) -> dict[str, Any]:
    ours = [names.OUTER_WALL, names.GAME]
    keys = names.identifiers([*ours, *level.stats])[len(ours) :]
    stats = dict(zip(keys, level.stats.values(), strict=True))
    return stats | {names.GAME: names.game_name(level.game)}


def read_back(files: dict[Path, bytes], game: Game) -> list[Drawing]:
    """Write an editor's files, and return the levels in them."""
    for path, data in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    with warnings.catch_warnings(action="ignore"):  # Reading the examples has given the same ones.
        maps = [path for path in files if path.suffix != ".ldtkl"]
        return [each for path in maps for each in reading.read_drawings(path, game)]


def _difference(game: Game, level: Levels, drawing: Drawing) -> str | None:
    tiles = game.legend.names
    for y, x in np.argwhere(level != drawing.map):
        return f"the {tiles[level[y, x]]} at {x}, {y} would be {tiles[drawing.map[y, x]]}"
    return next(iter(drawing.clashes), None)
