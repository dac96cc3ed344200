"""Reading JSON Lines, JSON, CSV and Parquet, a row at a time."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import rlkernel
from rlkernel_distill.data import delimited
from rlkernel_distill.data.records import JSON, ParquetRecord, Record, RepeatedKeyError

MAX_ROW = 2_000_000
"""Characters in a row: some 500,000 tokens."""
_NOT_LINES = re.compile(r"\s*(\[\s*(\{|$)|\{\s*$)")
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
    except RepeatedKeyError as error:
        raise rlkernel.InputError(f"{place}: {error}") from None
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deep" if isinstance(error, RecursionError) else error
        raise rlkernel.InputError(f"{place}: not JSON: {getattr(error, 'msg', problem)}") from None


def _json_lines(path: Path) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as file:
        first = True
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW + 1), ""), 1):
            place = f"{path}, line {number}"
            if first and _NOT_LINES.match(line):
                raise rlkernel.InputError(
                    f"{place}: this is a JSON {'array' if '[' in line else 'object'} where JSON "
                    f"Lines has one whole row on each line; rename the file to {path.stem}.json"
                )
            if len(line) > MAX_ROW:
                raise _too_long(place)
            if line.strip():
                with _decoding(place):
                    row, first = JSON.decode(line), False
                yield _record(place, row)


def _json(path: Path) -> Iterator[Record]:
    """A list of rows, or rows one after another. They are decoded singly to learn their lines."""
    text = path.read_text("utf-8-sig").rstrip()
    start, end = 0, len(text)
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise rlkernel.InputError(f"{path}: the list of rows has no closing ]")
        start, end = text.index("[") + 1, end - 1
    line, counted = 1, 0
    while (gap := _BETWEEN_ROWS.match(text, start)) and (start := gap.end()) < end:
        line, counted = line + text.count("\n", counted, start), start
        place = f"{path}, line {line}"
        with _decoding(place):
            row, start = JSON.raw_decode(text, start)
        yield _record(place, row)


def _csv(path: Path) -> Iterator[Record]:
    csv.field_size_limit(MAX_ROW)
    return delimited.read(path)


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            delimited.require_distinct(file.schema_arrow.names, str(path))
            rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield ParquetRecord(f"{path}, row {number}", row)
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
