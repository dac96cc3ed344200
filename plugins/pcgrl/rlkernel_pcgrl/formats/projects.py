"""Opening a game's example files as one editor's project."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rlkernel_pcgrl.formats import reading
from rlkernel_pcgrl.formats.ldtk.project import LdtkProject
from rlkernel_pcgrl.formats.tiled import project as tiled
from rlkernel_pcgrl.rules.artwork import Project
from rlkernel_pcgrl.rules.game import Game

_PROJECTS: dict[str, Callable[[Sequence[Path], Game], Project | None]] = {
    "Tiled": tiled.open_project,
    "LDtk": LdtkProject,
}


def open_project(files: Sequence[Path], game: Game) -> Project | None:
    """Return the project, if one editor saved all the files and they are in the user's own art."""
    editor, *others = set(map(reading.editor_of, files))
    if others or editor not in _PROJECTS or any(map(reading.is_plain, files)):
        return None
    return _PROJECTS[editor](files, game)
