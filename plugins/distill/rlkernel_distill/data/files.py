"""Reading JSON Lines, JSON, CSV and Parquet, a row at a time."""

import contextlib
import csv
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import rlkernel
from rlkernel_distill.data.records import Record

MAX_ROW = 2_000_000
"""Characters in a row: some 500,000 tokens."""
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
        for record in reader(path):
            if len(repr(record.fields)) > MAX_ROW:
                raise _too_long(record.place)
            yield record
    except UnicodeDecodeError:
        raise rlkernel.InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise rlkernel.InputError(f"{path} cannot be read: {error}") from None


def _too_long(place: str) -> rlkernel.InputError:
    return rlkernel.InputError(f"{place}: the row is over the limit of {MAX_ROW:,} characters")


def _record(place: str, row: object) -> Record:
    if not isinstance(row, dict):
        raise rlkernel.InputError(f"{place}: a row must be an object, got {row!r:.60}")
    return Record(place, row)


@contextlib.contextmanager
def _decoding(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deep" if isinstance(error, RecursionError) else error
        raise rlkernel.InputError(f"{place}: not JSON: {getattr(error, 'msg', problem)}") from None


def _json_lines(path: Path) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW + 1), ""), 1):
            place = f"{path}, line {number}"
            if len(line) > MAX_ROW:
                raise _too_long(place)
            if line.strip():
                with _decoding(place):
                    row = json.loads(line)
                yield _record(place, row)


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
        place = f"{path}, line {line}"
        with _decoding(place):
            row, start = decoder.raw_decode(text, start)
        yield _record(place, row)


def _csv(path: Path) -> Iterator[Record]:
    csv.field_size_limit(MAX_ROW)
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
