"""JSON Lines: one object per level, whose ``map`` is rows of tile indices."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.maps import LineError, rectangle
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level


def encode(levels: Sequence[Level]) -> bytes:
    objects = ({"map": level.map.tolist(), **fields(level)} for level in levels)
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def fields(level: Level) -> dict[str, Any]:
    """Return what a level's object holds beside its map."""
    return {**level.verdict(), names.GAME: names.game_name(level.game)}


def recorded_game(line: str) -> str:
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        return str(json.loads(line)[names.GAME])
    return ""


def decode(lines: Sequence[str], game: Game) -> list[Levels]:
    number, first = next((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip())
    if first.startswith("["):
        raise LineError(number, 'this is a JSON array; write one {"map": ...} object on each line')
    return [decode_line(line, number, game) for number, line in enumerate(lines, 1) if line.strip()]


def decode_line(line: str, number: int, game: Game) -> Levels:
    try:
        fields = json.loads(line, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "too long or too deep")
        raise LineError(number, f"expected one JSON object on each line ({problem})") from None
    pairs = fields if isinstance(fields, tuple) else ()
    rows, *others = [value for key, value in pairs if key.lower() == "map"] or [None]
    if others:
        raise LineError(number, '"map" is given twice; write one object for each level')
    if not (isinstance(rows, list) and rows and all(isinstance(row, list) and row for row in rows)):
        raise LineError(number, 'expected an object whose "map" is a list of rows of tile indices')
    known = range(len(game.legend))
    for row in rows:
        for tile in row:
            if isinstance(tile, bool) or tile not in known:
                raise LineError(
                    number,
                    f"{json.dumps(tile)[:40]} is no tile of this game, which has 0 to {known[-1]}",
                )
    return rectangle(rows, [number] * len(rows))
