"""The rows of a CSV or TSV. ``csv`` parses them, and these checks refuse what would lose text."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TextIO, TypeAlias

import rlkernel
from rlkernel_distill.data.records import HEADER_RULE, MAX_ROW, CsvRecord, require_distinct

HeaderFinder: TypeAlias = Callable[[TextIO], tuple[int, str]]
"""It gives the number of lines above the header, and the delimiters that the header may have."""

_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])[",;|\s]*', re.IGNORECASE)
_DELIMITERS = "\t;|,"  # The comma is last, since a column's name is likeliest to hold one.
_SNIFFER = csv.Sniffer()
_SNIFFER.preferred = list(_DELIMITERS)
_TITLE_LINES = 20
_SNIFFED = 4096  # characters, since the cost can grow with their square
_FIELDS = {
    *("conversations", "input", "instruction", "messages", "prompt", "text", "question", "system"),
    *("completion", "output", "response", "answer", "chosen", "rejected", "label", "split"),
}
_QUOTING = 'put a cell that begins with " in quotes, and double each " within it'


def header_at_top(file: TextIO) -> tuple[int, str]:
    """Only Excel's line that names the delimiter, as in ``sep=;``, may come before the header."""
    named = _SEP_LINE.fullmatch(file.readline())
    return (1, named[1]) if named else (0, _DELIMITERS)


def read(path: Path, find_header: HeaderFinder) -> Iterator[CsvRecord]:
    csv.field_size_limit(MAX_ROW)
    with path.open(encoding="utf-8-sig", newline="") as file:
        above, delimiters = find_header(file)
        file.seek(0)
        header = next(filter(str.strip, itertools.islice(file, above, None)), "")[:_SNIFFED]
        file.seek(0)
        place, names = f"{path}, line {above + 1}", list[str]()
        try:
            delimiter, spaced = delimiters[-1], False
            if not set(header).isdisjoint(delimiters):  # There are several columns.
                dialect = _SNIFFER.sniff(header, delimiters)
                delimiter, spaced = dialect.delimiter, dialect.skipinitialspace
            lines = itertools.islice(file, above, None)
            # A header shows nothing of how cells are quoted, so that is left as in RFC 4180.
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
            for cells in rows:
                if not names and _filled(cells):
                    require_distinct(names := cells, place)
                elif _filled(cells) and cells != names:
                    _require_under_header(place, cells, names, delimiter, rows.line_num)
                    warnings = _doubts(place, cells, len(names), delimiter, spaced)
                    yield CsvRecord(place, dict(zip(names, cells, strict=False)), warnings)
                place = f"{path}, line {above + rows.line_num + 1}"
        except csv.Error as error:
            raise rlkernel.InputError(f"{place}: not CSV ({error}); {_QUOTING}") from None


def _require_under_header(
    place: str, cells: list[str], names: list[str], delimiter: str, line: int
) -> None:
    if _filled(cells[len(names) :]):
        raise rlkernel.InputError(
            f"{place}: more cells than columns; quote text that holds {delimiter!r}. {HEADER_RULE}"
        )
    # A title such as "Text" is also a field, so nothing else would refuse the rows under it.
    if line > _TITLE_LINES or not (known := _fields(names)):
        return
    is_padded = not _filled(names[1:]) and _filled(cells[1:])  # As a spreadsheet saves a title.
    if _fields(cells) > known or (_fields(cells) == known and is_padded):
        raise rlkernel.InputError(f"{place}: this row looks like the header. {HEADER_RULE}")


def _doubts(
    place: str, cells: list[str], columns: int, delimiter: str, spaced: bool
) -> dict[str, str]:
    """Warnings, by kind, about a row that is valid and may not be what its writer meant."""
    doubts = {}
    if spaced:
        doubts["spaces"] = (
            f"{place}: the header has a space after each {delimiter!r}, so spaces that begin a "
            "cell are left out. Quote a cell to keep them"
        )
    lines = re.split(r"\r\n?|\n", delimiter.join(cells))
    is_prose = delimiter != "\t" and not spaced and any(f"{delimiter} " in each for each in lines)
    are_rows = (len(r := line.split(delimiter)) == columns and _filled(r) > 1 for line in lines)
    if len(lines) > 1 and not is_prose and all(are_rows):
        doubts["joined"] = problem = (
            f"{place}: a quote joins {len(lines)} lines that each look like a row. If they are "
            f"rows, {_QUOTING}"
        )
        if len(lines) > 2 or delimiter == "\t":  # Two lines may hold a comma each by chance.
            raise rlkernel.InputError(f"{problem}; if they are one, save the file as JSON Lines")
    return doubts


def _filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _fields(cells: Iterable[str]) -> int:
    """How many of our fields the cells name, with any of the delimiters between them."""
    names = (re.split(f"[{_DELIMITERS}]", cell.strip().casefold()) for cell in cells)
    return len(_FIELDS.intersection(itertools.chain(*names)))
