"""One row of a data file, and the reading of its fields."""

import collections
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

import rlkernel

MAX_ROW = 2_000_000
"""Characters in a row: some 500,000 tokens."""
HEADER_RULE = "The first line must name the columns, with no title above it"
_SURROGATE = re.compile("[\ud800-\udfff]")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class _Number(float):
    """A JSON number that keeps its spelling, so that 1.10 is not trained as 1.1."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __str__(self) -> str:
        return self._spelling


class RepeatedKeyError(ValueError):
    """A JSON object gives one key two values."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise RepeatedKeyError(f"the key `{key}` is given twice; keep one")
    return found


JSON = json.JSONDecoder(parse_float=_Number, object_pairs_hook=_without_repeats)


def require_distinct(columns: Iterable[str], place: str) -> None:
    for name, count in collections.Counter(each.strip().casefold() for each in columns).items():
        if name and count > 1:
            raise rlkernel.InputError(f"{place}: {count} columns are named `{name}`; keep one")


class _Fields(dict[str, Any]):
    """Fields by their folded names. It notes which are looked up, to find the unused ones."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = dict(given)
        self.used: set[str] = set()
        self.ambiguous: set[str] = set()
        for key, value in given.items():
            name = key.strip().casefold()
            if not _blank(value):
                if super().get(name, value) != value:
                    self.ambiguous.add(name)
                self[name] = value

    def __getitem__(self, name: str) -> Any:
        self.used.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.used.add(name)
        return super().get(name, default)


def as_flag(value: object) -> bool | None:
    """What a value says if it is a way to write true or false."""
    return _FLAGS.get(str(value).strip().lower().removesuffix(".0"))


def unused_fields(record: "Record") -> list[str]:
    """The fields that nothing has read so far. Those within a field are named by their path."""
    inner = [f"{name}.{field}" for name, part in record._parts for field in unused_fields(part)]
    return [name for name in record.fields if name not in record.fields.used] + inner


def columns(record: "Record") -> dict[str, Any]:
    """The row as its file spelt it, for code that may read any of it."""
    record.fields.used |= record.fields.keys()
    given = record.fields.given
    given = (
        {k: _without_nulls(v) for k, v in given.items()}
        if isinstance(record, ParquetRecord)
        else given
    )
    return {name: None if isinstance(v, float) and _blank(v) else v for name, v in given.items()}


def lacks(record: "Record", problem: str) -> rlkernel.InputError:
    """The error for a row without the fields that it needs."""
    rule = f". {HEADER_RULE}" * isinstance(record, CsvRecord)
    return record.mistake(f"{problem}; found {', '.join(record.fields) or 'nothing'}{rule}")


def _blank(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)  # An empty cell, as pandas writes it.
    return value is None or (isinstance(value, str) and not value.strip())


@attrs.frozen
class Record:
    """A row as its file gave it. Its readers refuse a bad field by file and line.

    Letter case in a field's name does not matter, and a null or blank field counts as absent. A
    CSV has only text, so a number, a flag or a list may also be given as text.
    """

    place: str
    """The file and line, for messages."""
    fields: _Fields = attrs.field(converter=_Fields)
    _parts: list[tuple[str, "Record"]] = attrs.field(init=False, factory=list, eq=False, repr=False)

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def mistake(self, problem: str) -> rlkernel.InputError:
        """The error to raise about this row."""
        return rlkernel.InputError(f"{self.place}: {problem}")

    def text(self, name: str) -> str:
        return self._as_text(name, self._required(name))

    def texts(self, name: str) -> list[str]:
        return [self._as_text(name, item) for item in self.items(name)]

    def flag(self, name: str) -> bool:
        value = self._required(name)
        flag = as_flag(value)
        if flag is None:
            raise self.mistake(f"`{name}` must be true or false, got {value!r:.60}")
        return flag

    def index(self, name: str, count: int) -> int:
        """A place, from 0, among ``count`` things."""
        return self._as_index(name, self._required(name), count)

    def indices(self, name: str, count: int) -> list[int]:
        return [self._as_index(name, item, count) for item in self.items(name)]

    def items(self, name: str) -> list[Any]:
        """A list that is not empty."""
        value = self.structure(name)
        if not isinstance(value, list) or not value:
            raise self.mistake(f"`{name}` must be a list that is not empty, got {value!r:.60}")
        return value

    def structure(self, name: str) -> Any:
        """A list or a mapping, which may have been given as JSON text."""
        value = self._required(name)
        try:
            return JSON.decode(value) if isinstance(value, str) else value
        except RepeatedKeyError as error:
            raise self.mistake(f"in `{name}`, {error}") from None
        except (ValueError, RecursionError):
            raise self.mistake(f"`{name}` must be JSON, got {value!r:.60}") from None

    def nested(self, name: str, value: object) -> "Record":
        """A mapping that was found under ``name``, to be read like a row."""
        if not isinstance(value, dict):
            raise self.mistake(f"`{name}` must hold objects, got {value!r:.60}")
        part = Record(f"{self.place}, in `{name}`", value)
        self._parts.append((name, part))
        return part

    def _required(self, name: str) -> Any:
        if name not in self:
            raise lacks(self, f"`{name}` is missing or empty")
        if name in self.fields.ambiguous:
            raise self.mistake(f"`{name}` is given twice, in two spellings; keep one")
        return self.fields[name]

    def _as_text(self, name: str, value: object) -> str:
        if not isinstance(value, str | int | float) or _blank(value):
            raise self.mistake(f"`{name}` must be text, got {value!r:.60}")
        if half := _SURROGATE.search(str(value)):
            raise self.mistake(f"`{name}` holds half of a character, {half[0]!r}; remove it")
        return json.dumps(value) if isinstance(value, bool) else str(value)

    def _as_index(self, name: str, value: object, count: int) -> int:
        digits = str(value).strip().removesuffix(".0")
        if not digits.isdecimal() or int(digits) >= count:
            raise self.mistake(f"`{name}` must be from 0 to {count - 1}, got {value!r:.60}")
        return int(digits)


@attrs.frozen
class CsvRecord(Record):
    """A row whose every field is text, so that a list can only be written as JSON."""

    warnings: Mapping[str, str] = attrs.Factory(dict)
    """By kind, what the reader had to assume to get this row."""


@attrs.frozen
class ParquetRecord(Record):
    """Parquet gives each object in a column the keys of all the others, filled with nulls."""

    def structure(self, name: str) -> Any:
        value = super().structure(name)
        return value if isinstance(self.fields[name], str) else _without_nulls(value)


def portable(record: Record) -> Record:
    """A CSV's row with Unix line breaks, so that a checkout on Windows has the same digest."""
    if not isinstance(record, CsvRecord):
        return record
    cells = {name: re.sub(r"\r\n?", "\n", cell) for name, cell in record.fields.items()}
    return CsvRecord(record.place, cells)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
