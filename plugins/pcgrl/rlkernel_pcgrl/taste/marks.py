"""Reading marks: the rows of JSON Lines files that say whether a level was liked."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import jsonl, names
from rlkernel_pcgrl.formats.maps import LineError
from rlkernel_pcgrl.formats.reading import read_lines
from rlkernel_pcgrl.rules.game import Game


class Mark(NamedTuple):
    level: Levels
    """``(height, width)`` tile indices."""
    liked: bool


def read_marks(files: Iterable[str | os.PathLike[str]], game: Game) -> list[Mark]:
    """Return the marks of all the files. Rows with no mark are left out."""
    marks: list[Mark] = []
    for file in map(Path, files):
        try:
            marks += _decode(read_lines(file), game)
        except LineError as error:
            raise rlkernel.InputError(f"{file}, line {error.line}: {error}") from None
    # A later save of a page repeats its earlier marks, which are no new evidence.
    return list(
        {(each.level.shape, each.level.tobytes(), each.liked): each for each in marks}.values()
    )


def _decode(lines: list[str], game: Game) -> Iterator[Mark]:
    own = names.game_name(game)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if own and (theirs := jsonl.recorded_game(line)) not in {"", own}:
            raise LineError(
                number,
                f"this is a level of {theirs}, not of {own}; "
                f'if the game was renamed, change "{names.GAME}" in the marks',
            )
        level, row = jsonl.decode_line(line, number, game), json.loads(line)
        for key in ("liked", "gave_up"):
            if not isinstance(row.get(key), bool | None):
                raise LineError(
                    number, f'"{key}" is true or false, not {json.dumps(row[key])[:40]}'
                )
        if row.get("liked") is not None or row.get("gave_up"):
            yield Mark(level, bool(row.get("liked")))
