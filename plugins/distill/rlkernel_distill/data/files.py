"""Reading JSON Lines, JSON, CSV and Parquet, a row at a time."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import rlkernel
from rlkernel_distill.data import delimited
from rlkernel_distill.data.delimited import HeaderFinder, header_at_top
from rlkernel_distill.data.records import JSON, MAX_ROW, ParquetRecord, Record, require_distinct

_ROW_START = re.compile(r"[^\s,]")


def read(path: Path, find_header: HeaderFinder = header_at_top) -> Iterator[Record]:
    """Every row of a file, whose suffix names its format."""
    if not path.is_file():
        raise rlkernel.InputError(f"there is no file {path}")
    readers: dict[str, Callable[[Path], Iterator[Record]]] = {
        **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
        ".json": _json,
        **dict.fromkeys([".csv", ".tsv"], lambda file: delimited.read(file, find_header)),
        ".parquet": _parquet,
    }
    if (reader := readers.get(path.suffix.lower())) is None:
        raise rlkernel.InputError(f"{path}: a data file ends in one of {', '.join(readers)}")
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


def _record(place: str, row: object, advice: str = "") -> Record:
    if not isinstance(row, dict):
        raise rlkernel.InputError(f"{place}: a row must be an object, got {row!r:.60}{advice}")
    return Record(place, row)


@contextlib.contextmanager
def _decoding(path: Path, line: int | None = None, advice: str = "") -> Iterator[None]:
    place = f"{path}, line {line}" if line else path
    try:
        yield
    except json.JSONDecodeError as error:
        place = f"{path}, line {line or error.lineno}"
        raise rlkernel.InputError(f"{place}: not JSON: {error.msg}{advice}") from None
    except RecursionError:
        raise rlkernel.InputError(f"{place}: it is nested too deep") from None
    except ValueError as error:  # A repeated key, or a number with too many digits.
        raise rlkernel.InputError(f"{place}: {error}") from None


def _json_lines(path: Path) -> Iterator[Record]:
    advice = f". A line must hold one whole row, or else rename the file to {path.stem}.json"
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW + 1), ""), 1):
            place = f"{path}, line {number}"
            if len(line) > MAX_ROW:
                raise _too_long(place)
            if line.strip():
                with _decoding(path, number, advice):
                    row = JSON.decode(line)
                yield _record(place, row, advice)


def _json(path: Path) -> Iterator[Record]:
    """A list of rows, or rows one after another, as the library ``datasets`` writes them."""
    text, end, numbers = path.read_text("utf-8-sig"), 0, itertools.count(1)
    if text.lstrip().startswith("[") and text.rstrip().endswith("]"):
        # Rows are decoded singly, so a comma after the last one does no harm.
        text = text.replace("[", "", 1).rstrip().removesuffix("]")
    while start := _ROW_START.search(text, end):
        with _decoding(path):
            row, end = JSON.raw_decode(text, start.start())
        yield _record(f"{path}, row {next(numbers)}", row)


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            require_distinct(file.schema_arrow.names, str(path))
            rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield ParquetRecord(f"{path}, row {number}", row)
    except pyarrow.ArrowInvalid as error:
        raise rlkernel.InputError(f"{path} is not a Parquet file: {error}") from None
