"""Reading the levels of many files: those of a folder, or those that glob patterns match."""

import glob
from collections.abc import Iterable
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.rules.game import Game

SUFFIXES = (".json", ".jsonl", ".ldtk", ".sok", ".tmj", ".tmx", ".txt", ".xsb")
"""The files of a folder that hold levels. Tilesets and pictures often lie beside them."""


def read_matching(folder: Path, patterns: Iterable[str], game: Game) -> list[Levels]:
    """Read the files, folders and glob patterns in ``patterns``, which start from ``folder``."""
    files: list[Path] = []
    for pattern in patterns:
        if not (found := matching(folder, pattern)):
            raise rlkernel.InputError(f"there is no level file at {folder / pattern}")
        files += found
    return [
        level
        for file in rlkernel.track(dict.fromkeys(files), "Reading levels")
        for level in read_levels(file, game)
    ]


def matching(folder: Path, pattern: str) -> list[Path]:
    """Return the level files that a file's name, a folder's or a glob pattern stands for."""
    path = folder / pattern
    if path.is_file():
        return [path]
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() in SUFFIXES]
    else:
        # Path.glob takes no absolute pattern.
        files = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
    return sorted(file for file in files if file.is_file() and file.name[0] != ".")
