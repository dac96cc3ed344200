"""Reading levels and sketches, in whichever format they are."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import jsonl, sok, text, xsb
from rlkernel_pcgrl.formats.maps import TILED, Mistake, read_bytes
from rlkernel_pcgrl.formats.tiled import reading as tiled
from rlkernel_pcgrl.games.game import Game
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.games.tiles import FREE


def read_levels(
    file: str | os.PathLike[str], game: Game, tile_ids: Mapping[str, int] | None = None
) -> list[Levels]:
    maps = _read(Path(file), game, tile_ids or {})
    for number, level in enumerate(maps, 1):
        if (level == FREE).any():
            y, x = np.argwhere(level == FREE)[0]
            raise rlkernel.InputError(
                f"{file}: level {number} has no tile at {x}, {y}; only a sketch may leave one out"
            )
    return maps


def read_sketch(
    file: str | os.PathLike[str], game: Game, tile_ids: Mapping[str, int] | None = None
) -> Levels:
    """One map, whose unpinned cells are ``FREE``."""
    sketch, *others = _read(Path(file), game, tile_ids or {})
    if others:
        raise rlkernel.InputError(f"{file} holds {1 + len(others)} levels, and a sketch is one")
    return sketch


def _read(file: Path, game: Game, tile_ids: Mapping[str, int]) -> list[Levels]:
    data, suffix = read_bytes(file), file.suffix.lower()
    if suffix in TILED or (suffix == ".json" and b'"tilesets"' in data):
        return [tiled.decode(file, game.legend, tile_ids)]
    # Only titles and comments can be in an older encoding, and they go unused.
    content = data.decode("utf-8-sig", errors="replace")
    if "\0" in content:
        raise rlkernel.InputError(f"{file} is not UTF-8 text; save it as UTF-8")
    try:
        maps = _decode(re.split(r"\r\n?|\n", content), game)
    except Mistake as mistake:
        raise rlkernel.InputError(f"{file}, line {mistake.line}: {mistake}") from None
    if not maps:
        raise rlkernel.InputError(f"{file} holds no level")
    return maps


def _decode(lines: list[str], game: Game) -> list[Levels]:
    """The content tells the format, since XSB is often named ``.txt``."""
    if _is_xsb(lines, game):
        if not isinstance(game, Sokoban):
            raise Mistake(1, "this is an XSB collection; check it with --game sokoban")
        return xsb.decode(lines)
    first = next((line.strip()[0] for line in lines if line.strip()), "")
    is_json = first in {"{", "["} - set(game.legend.symbols)
    return jsonl.decode(lines, game) if is_json else text.decode(lines, game)


def _is_xsb(lines: list[str], game: Game) -> bool:
    """A vote of the lines that can only be XSB's rows against those only the text form has."""
    symbols = text.indices_of(game.legend).keys()
    if symbols & {"@", "$"}:
        return False
    lead, has_crate = 0, False
    for line in lines:
        row = text.symbols_of(line)
        if not row or row.startswith('{"'):
            continue
        squares = "".join(sok.rows_of(line))
        is_xsb = bool(squares or ("#" in row and re.search(r"[@$|]", row)))
        lead += is_xsb - (symbols >= set(row))
        has_crate |= "$" in squares
    return lead >= 0 if has_crate else lead > 0 and isinstance(game, Sokoban)
