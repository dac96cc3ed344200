"""Reading CSV and TSV: finding the header, and keeping each cell and row as it was written."""

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_distill.data.records import CsvRecord

_HEADER_LINES = 20
_NAME = re.compile(r"[^\W\d][\w.-]*")
_PROMPT_COLUMNS = {"conversations", "input", "instruction", "messages", "prompt", "text"}
_KNOWN_COLUMNS = _PROMPT_COLUMNS | {
    *("completion", "output", "response", "system", "context", "history", "tools", "split"),
    *("label", "chosen", "rejected", "choices", "answer", "rationale", "evidence", "question"),
}
_QUOTING = 'put a cell that begins with " in quotes, and double each " within it'


@attrs.frozen
class _Header:
    """A line that may be the header."""

    index: int
    delimiter: str
    line: str

    @property
    def names(self) -> list[str]:
        cells = next(csv.reader([self.line], delimiter=self.delimiter, skipinitialspace=True), [])
        return [cell.strip().casefold() for cell in cells]

    @property
    def spaced(self) -> bool:
        """Whether a space follows every delimiter, and so belongs to it."""
        return 0 < self.line.count(self.delimiter) == self.line.count(f"{self.delimiter} ")

    @property
    def plausible(self) -> bool:
        # A module of the user's own may have no column that is known here.
        all_names = len(self.names) > 1 and all(map(_NAME.fullmatch, self.names))
        return all_names or not _PROMPT_COLUMNS.isdisjoint(self.names)

    def displaces(self, above: "_Header") -> bool:
        """Whether a plausible line above this one is only a title."""
        known, known_above = (len(_KNOWN_COLUMNS.intersection(h.names)) for h in (self, above))
        if known > known_above:
            return known > 1 or known == len(self.names)
        # A spreadsheet pads a title with empty cells.
        return known == known_above > 0 and not any(above.names[1:]) and self._fills(above)

    def _fills(self, above: "_Header") -> bool:
        return 1 < len(self.names) == len(above.names) and all(map(_NAME.fullmatch, self.names))


def read(path: Path) -> Iterator[CsvRecord]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        opening = list(itertools.islice(file, _HEADER_LINES))
        header = _find_header(opening)
        rows = _rows(path, itertools.chain(opening[header.index :], file), header)
        place, names, _ = next(rows, ("", [], []))
        require_distinct(names, place)
        pending: dict[str, str] = {}
        if any(re.search(r"\w", line) for line in opening[: header.index]):
            pending["title"] = (
                f"{place}: this is taken for the header, and what is above it for a title"
            )
        told: set[str] = set()
        for place, cells, lines in rows:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise rlkernel.InputError(
                    f"{place}: more cells than columns; quote text that holds {header.delimiter!r}"
                )
            if cells != names and any(cell.strip() for cell in cells):
                pending |= _doubts(place, cells, lines, header)
                warnings = tuple(text for kind, text in pending.items() if kind not in told)
                told.update(pending)
                yield CsvRecord(place, dict(zip(names, cells, strict=False)), warnings)


def require_distinct(columns: Iterable[str], place: str) -> None:
    for name, count in collections.Counter(each.strip().casefold() for each in columns).items():
        if name and count > 1:
            raise rlkernel.InputError(f"{place}: {count} columns are named `{name}`; keep one")


def _find_header(lines: Sequence[str]) -> _Header:
    """The first line that reads as a header, unless a later one shows that it is a title."""
    found = None
    for index, line in enumerate(lines):
        for candidate in (_Header(index, delimiter, line) for delimiter in ",;\t|"):
            if candidate.plausible and (found is None or candidate.displaces(found)):
                found = candidate
        if found and line.count('"') % 2:
            break  # The next lines are within a cell.
    return found or _Header(0, ",", "".join(lines[:1]))


def _rows(
    path: Path, lines: Iterable[str], header: _Header
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each row's place, its cells, and the lines that it was read from."""
    parsed, written = itertools.tee(lines)
    rows = csv.reader(
        parsed, delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True
    )
    while True:
        done = rows.line_num
        place = f"{path}, line {header.index + done + 1}"
        try:
            cells = next(rows, None)
        except csv.Error as error:
            cause = f"a quote is not closed where its cell ends ({error}); {_QUOTING}"
            too_long = "limit" in str(error)
            raise rlkernel.InputError(f"{place}: {error if too_long else cause}") from None
        if cells is None:
            return
        yield place, cells, list(itertools.islice(written, rows.line_num - done))


def _doubts(place: str, cells: list[str], lines: list[str], header: _Header) -> dict[str, str]:
    """Warnings, by kind, about a row that may not be what its writer meant."""
    doubts = {}
    if len(lines) > 1 and all(_looks_like_a_row(line, header) for line in lines):
        problem = (
            f"{place}: a quote joins {len(lines)} lines that each look like a row. If they are "
            f"rows, {_QUOTING}"
        )
        # Two lines of one cell may hold a comma each by chance.
        if len(lines) > 2 or header.delimiter == "\t":
            raise rlkernel.InputError(f"{problem}; if they are one, save the file as JSON Lines")
        doubts["joined"] = problem
    indent = f"{header.delimiter}  "
    if header.spaced and any(
        re.search(re.escape(indent) + " *" + re.escape(cell[:20]), line)
        for line in lines
        if indent in line
        for cell in cells[1:]
        if cell.strip()
    ):
        doubts["spaces"] = (
            f"{place}: the header has a space after each {header.delimiter!r}, so spaces that "
            "begin a cell are left out. Quote a cell to keep them"
        )
    return doubts


def _looks_like_a_row(line: str, header: _Header) -> bool:
    """Whether a line has a cell for each column if quotes mean nothing. Prose has ', '."""
    cells = line.split(header.delimiter)
    prose = header.delimiter != "\t" and not header.spaced and f"{header.delimiter} " in line
    filled = sum(bool(cell.strip()) for cell in cells)
    return len(cells) == len(header.names) and filled > 1 and not prose
