"""Reading levels and sketches, in whichever format they are."""

import os
import re
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import jsonl, names, outer_wall, sok, text, xsb
from rlkernel_pcgrl.formats.canvas import Drawing
from rlkernel_pcgrl.formats.ldtk import opening as ldtk
from rlkernel_pcgrl.formats.maps import TILED, LineError, read_bytes
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.formats.tiled import project as tiled_project
from rlkernel_pcgrl.formats.tiled import reading as tiled
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.games.sokoban.large import SokobanLarge
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE


def read_drawings(
    file: str | os.PathLike[str], game: Game, tile_ids: TileIds | None = None
) -> list[Drawing]:
    """Read levels in order to check them, so with any clashes that they have."""
    drawings = _read(Path(file), game, tile_ids or {}, sketch=False)
    for number, (level, *_) in enumerate(drawings, 1):
        if (level == FREE).any():
            y, x = np.argwhere(level == FREE)[0]
            raise rlkernel.InputError(
                f"{file}: level {number} has no tile at {x}, {y}; only a sketch may leave one out"
            )
    return drawings


def read_levels(file: str | os.PathLike[str], game: Game) -> list[Levels]:
    drawings = enumerate(read_drawings(file, game), 1)
    return [each.whole(f"{file}, level {number}") for number, each in drawings]


def read_lines(file: Path) -> list[str]:
    return _lines(file, read_bytes(file))


def read_sketch(
    file: str | os.PathLike[str], game: Game, tile_ids: TileIds | None = None
) -> Levels:
    """Read one map, whose unpinned cells are ``FREE``."""
    sketch, *others = _read(Path(file), game, tile_ids or {}, sketch=True)
    if others:
        raise rlkernel.InputError(f"{file} holds {1 + len(others)} levels, and a sketch is one")
    return sketch.whole(str(file))


def recorded_game(file: Path) -> str:
    """Return the name of the game that a file says its levels are of, or ""."""
    data = read_bytes(file)
    if _is_ldtk(file, data):
        return ldtk.recorded_game(file)
    if _is_tiled(file, data):
        return tiled.recorded_game(file)
    lines = _lines(file, data)
    first = next(filter(None, map(str.strip, lines)), "")
    recorded = jsonl.recorded_game(first) or text.recorded_game(first)
    return recorded or ("sokoban" if _is_xsb(lines, Sokoban()) else "")


def editor_of(file: Path) -> str | None:
    """Name the editor whose format a level file has, if any."""
    data = read_bytes(file)
    return "LDtk" if _is_ldtk(file, data) else "Tiled" if _is_tiled(file, data) else None


def is_plain(file: Path) -> bool:
    """Whether an editor's file is one that we wrote with a single picture for each tile."""
    return f'"{names.OUTER_WALL}"'.encode() in read_bytes(file)


def _read(file: Path, game: Game, tile_ids: TileIds, *, sketch: bool) -> list[Drawing]:
    data = read_bytes(file)
    if _is_ldtk(file, data):
        maps = ldtk.decode(file, game, tile_ids, sketch=sketch)
    elif _is_tiled(file, data):
        maps = [tiled_project.decode(file, game, tile_ids, sketch=sketch)]
    else:
        try:
            maps = list(map(Drawing, _decode(_lines(file, data), game)))
        except LineError as error:
            raise rlkernel.InputError(f"{file}, line {error.line}: {error}") from None
    if not maps:
        raise rlkernel.InputError(f"{file} holds no level")
    return maps


def _is_ldtk(file: Path, data: bytes) -> bool:
    suffix = file.suffix.lower()
    return suffix in {".ldtk", ".ldtkl"} or (suffix == ".json" and b'"layerInstances"' in data)


def _is_tiled(file: Path, data: bytes) -> bool:
    suffix = file.suffix.lower()
    return suffix in TILED or (suffix == ".json" and b'"tilesets"' in data)


def _lines(file: Path, data: bytes) -> list[str]:
    # Only titles and comments can be in an older encoding, and they go unused.
    content = data.decode("utf-8-sig", errors="replace")
    if "\0" in content:
        raise rlkernel.InputError(f"{file} is not UTF-8 text; save it as UTF-8")
    return re.split(r"\r\n?|\n", content)


def _decode(lines: list[str], game: Game) -> list[Levels]:
    """Decode by content and not by suffix, since XSB files are often named ``.txt``."""
    if _is_xsb(lines, game):
        if not isinstance(game, Sokoban):
            raise LineError(1, "this is an XSB collection; check it with --game sokoban")
        maps = xsb.decode(lines)
        if isinstance(game, SokobanLarge):  # Its goal `margin` would count the outer wall.
            return [outer_wall.remove(game, each) for each in maps]
        return maps
    first = next((line.strip()[0] for line in lines if line.strip()), "")
    is_json = first in {"{", "["} - set(game.legend.symbols)
    return jsonl.decode(lines, game) if is_json else text.decode(lines, game)


def _is_xsb(lines: list[str], game: Game) -> bool:
    """Whether more lines can only be XSB rows than can only be rows of the text form."""
    symbols = text.indices_of(game.legend).keys()
    if symbols & {"@", "$"}:
        return False
    votes, has_crate = 0, False
    for line in lines:
        row = text.symbols_of(line)
        if not row or row.startswith('{"'):
            continue
        squares = "".join(sok.rows_of(line))
        is_xsb = bool(squares or ("#" in row and re.search(r"[@$|]", row)))
        votes += is_xsb - (symbols >= set(row))
        has_crate |= "$" in squares
    return votes >= 0 if has_crate else votes > 0 and isinstance(game, Sokoban)
