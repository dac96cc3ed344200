"""Reading JSON Lines, JSON, CSV and Parquet, a row at a time."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import rlkernel
from rlkernel_distill.data.records import Record

MAX_CELL = 10_000_000
_HEADER_LINES = 20
_NAME = re.compile(r"\s*[^\W\d][\w.-]*\s*")
_KNOWN_COLUMNS = {"conversations", "input", "instruction", "messages", "prompt", "text"}
_BETWEEN_ROWS = re.compile(r"[\s,]*")


def read(path: Path) -> Iterator[Record]:
    """Every row of a file, whose suffix names its format."""
    if not path.is_file():
        raise rlkernel.InputError(f"there is no file {path}")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise rlkernel.InputError(f"{path}: a data file ends in one of {', '.join(_READERS)}")
    try:
        yield from reader(path)
    except UnicodeDecodeError:
        raise rlkernel.InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise rlkernel.InputError(f"{path} cannot be read: {error}") from None


def _record(place: str, row: object) -> Record:
    if not isinstance(row, dict):
        raise rlkernel.InputError(f"{place}: a row must be an object, got {row!r:.60}")
    return Record(place, row)


def _json_lines(path: Path) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            place = f"{path}, line {number}"
            try:
                yield _record(place, json.loads(line))
            except json.JSONDecodeError as error:
                raise rlkernel.InputError(f"{place}: not JSON: {error.msg}") from None


def _json(path: Path) -> Iterator[Record]:
    """A list of rows, or rows one after another. They are decoded singly to learn their lines."""
    text = path.read_text("utf-8-sig").rstrip()
    start, end = 0, len(text)
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise rlkernel.InputError(f"{path}: the list of rows has no closing ]")
        start, end = text.index("[") + 1, end - 1
    decoder, line, counted = json.JSONDecoder(), 1, 0
    while (gap := _BETWEEN_ROWS.match(text, start)) and (start := gap.end()) < end:
        line, counted = line + text.count("\n", counted, start), start
        try:
            row, start = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            message = f"{path}, line {error.lineno}: not JSON: {error.msg}"
            raise rlkernel.InputError(message) from None
        yield _record(f"{path}, line {line}", row)


def _csv(path: Path) -> Iterator[Record]:
    csv.field_size_limit(MAX_CELL)
    with path.open(encoding="utf-8-sig") as file:
        opening = list(itertools.islice(file, _HEADER_LINES))
        skipped, delimiter = _find_header(opening)
        lines = itertools.chain(opening[skipped:], file)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        place = f"{path}, line {skipped + 1}"
        try:
            header = next(rows, [])
            while True:
                place = f"{path}, line {skipped + rows.line_num + 1}"
                if (cells := next(rows, None)) is None:
                    return
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise csv.Error(f"more cells than columns; quote text that holds {delimiter!r}")
                if cells != header and any(cell.strip() for cell in cells):
                    yield Record(place, dict(zip(header, cells, strict=False)))
        except csv.Error as error:
            raise rlkernel.InputError(f"{place}: {error}") from None


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The header's index and its delimiter. A title may stand above it."""
    splits = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines)
        for delimiter in ",;\t|"
    ]
    for number, delimiter, cells in splits:
        names = [cell.strip().casefold() for cell in cells if _NAME.fullmatch(cell)]
        # A module of the user's own may have no column that is known here.
        if _KNOWN_COLUMNS.intersection(names) or 1 < len(names) == len(cells):
            return number, delimiter
    return 0, ","


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield Record(f"{path}, row {number}", row)
    except pyarrow.ArrowInvalid as error:
        raise rlkernel.InputError(f"{path} is not a Parquet file: {error}") from None


_READERS: dict[str, Callable[[Path], Iterator[Record]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _csv,
    ".tsv": _csv,
    ".parquet": _parquet,
}
