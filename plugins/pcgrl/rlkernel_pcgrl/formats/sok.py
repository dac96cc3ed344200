"""Finding the boards among the titles, notes and solutions of a Sokoban collection.

This follows the SOK format, of which XSB is a subset. Its notes are free text, so a line that
resembles a row and cannot be read as one is refused: to skip it would cut a board short.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlkernel_pcgrl.formats.maps import MAX_BYTES, MAX_SIDE, LineError

SYMBOLS = " #@$.*+"
"""In the order of the game's tiles."""

_ALTERNATIVES = str.maketrans("pPbB-_\xa0", "@+$*   ")
_UNKNOWN = re.compile(r"[^ #@$.*+pPbB\-_\xa0|()0-9]")
_TOKEN = re.compile(r"([0-9]*)(\(|\)|[^0-9()])|([0-9]+)")
_OTHER_GAME = re.compile(r"\s*game\s*[:=]\s*(hexoban|octoban|trioban)\b", re.IGNORECASE)
# Titles, as in "##### 12 #####" and "## Level 1".
_NUMBERED = re.compile(r" *#+ +[0-9]+ +#+")
_HEADING = re.compile(r"#{1,3} *[0-9]+|(?=.*[^\W\d_]{3})(#{1,3}[^#@$]+|#+[^#@$]+#+)")
_PART_OF_A_ROW = re.compile(
    r"""
    ^[-_0-9]*\#[ .*+_-]*[\#@$]  # begins as a row does
    | \#[ .*_-]*[@$+][ .*@$+_-]*\#  # pieces between walls
    | \#\|[-_0-9]*\#  # rows joined on a line
    | ^(\#[ ]{2,}\S|\S[ ]{2,}\#)$  # floor between a wall and one other mark
    """,
    re.VERBOSE,
)


class Row(NamedTuple):
    line: int
    squares: str
    """In ``SYMBOLS``. It is empty for a row of floor alone."""


def rows_of(line: str) -> list[str]:
    """Return the rows on a line, which are none if it is text, and one unless it has ``|``."""
    text = _without_comment(line)
    if not text or _UNKNOWN.search(text) or _NUMBERED.fullmatch(text):
        return []
    expanded = _expand(text.translate(_ALTERNATIVES))
    rows = [row.rstrip() for row in expanded.removesuffix("|").split("|")] if expanded else []
    squares = "".join(rows).strip()
    # A row with no wall may be empty, or end in crates on their targets.
    is_row = "#" in squares or re.fullmatch(r"(\*.*\*)?|\*", squares) or {"@", "$"} <= set(squares)
    return rows if is_row else []


def boards(lines: Sequence[str]) -> Iterator[list[Row]]:
    for is_board, group in itertools.groupby(_parse(lines), bool):
        if is_board:
            yield from (board for board in _separate(list(group)) if not _is_divider(board))


def _without_comment(line: str) -> str:
    return "" if line.lstrip().startswith("::") else line.partition(";")[0].rstrip()


def _expand(text: str) -> str | None:
    """Undo run-length encoding, as in ``3#2(- )``. ``None`` if it is malformed or too long."""
    if not re.search(r"[0-9()]", text):
        return text
    groups: list[tuple[int, list[str]]] = [(1, [])]
    length = 0
    for digits, symbol, dangling in (token.groups() for token in _TOKEN.finditer(text)):
        if dangling or len(digits) > 4 or not (count := int(digits or 1)):
            return None
        if symbol == "(":
            groups.append((count, []))
            continue
        if symbol == ")":
            if digits or len(groups) == 1:
                return None
            count, parts = groups.pop()
            symbol = "".join(parts)
            length -= len(symbol)
        length += count * len(symbol)
        if length > MAX_SIDE * (MAX_SIDE + 1):
            return None
        groups[-1][1].append(count * symbol)
    return "".join(groups[0][1]) if len(groups) == 1 else None


def _parse(lines: Sequence[str]) -> Iterator[list[Row]]:
    squares = 0
    for number, line in enumerate(lines, 1):
        if not (rows := rows_of(line)):
            _check_text(_without_comment(line), number)
        if (squares := squares + sum(map(len, rows))) > MAX_BYTES:
            raise LineError(number, f"the boards expand to over {MAX_BYTES:,} squares")
        yield [Row(number, row) for row in rows]


def _check_text(text: str, line: int) -> None:
    if game := _OTHER_GAME.match(text):
        raise LineError(line, f"this is {game[1]}, and only Sokoban's square boards are read")
    if not _resembles_a_row(text.strip()):
        return
    if unknown := _UNKNOWN.search(text):
        raise LineError(
            line,
            f"{unknown[0]!r} is not one of XSB's symbols ({SYMBOLS.strip()} and space); "
            "put ; before a note",
        )
    raise LineError(line, "the run-length encoding is malformed, or the board is too large")


def _resembles_a_row(text: str) -> bool:
    if "#" not in text or _NUMBERED.fullmatch(text) or _HEADING.fullmatch(text):
        return False
    marks = "".join(text.split())
    is_encoded = re.search(r"[0-9]#", text)
    symbols = len(_UNKNOWN.sub("", marks) if is_encoded else re.findall(r"[#@$.*+|]", marks))
    has_walls = is_encoded or marks.count("#") > 1
    is_mostly_symbols = (has_walls and 2 * symbols >= len(marks)) or symbols >= len(marks) - 1 > 1
    return bool(is_mostly_symbols or _PART_OF_A_ROW.search(text))


def _separate(lines: list[list[Row]]) -> list[list[Row]]:
    """Split consecutive lines into boards: one, unless each part has a player of its own.

    A line of dashes may be an empty row or a divider, and a line with ``|`` some rows or a board.
    """
    parts: list[list[Row]] = []
    for is_plain, group in itertools.groupby(
        lines, lambda on: len(on) == 1 and on[0].squares != ""
    ):
        run = list(group)
        parts += [list(itertools.chain(*run))] if is_plain else run
    parts = [part for part in parts if any(row.squares for row in part)]
    if all(re.search(r"[@+]", "".join(row.squares for row in part)) for part in parts):
        return parts
    rows = list(itertools.chain(*lines))
    filled = [index for index, row in enumerate(rows) if row.squares]
    return [rows[filled[0] : filled[-1] + 1]]


def _is_divider(board: list[Row]) -> bool:
    """Whether it is only a rule across the page, of ``#`` or of ``*``."""
    squares = set("".join(row.squares for row in board))
    if len(board) == 1:
        return not squares & set("@$+.")
    return squares <= set("* ") or (len(board) == 2 and squares == {"#"})
