"""One row of a data file, and the reading of its fields."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import attrs

import rlkernel

_SURROGATE = re.compile("[\ud800-\udfff]")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _folded(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip().casefold(): value for key, value in fields.items() if not _blank(value)}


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
    fields: Mapping[str, Any] = attrs.field(converter=_folded)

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
        flag = _FLAGS.get(str(value).strip().lower())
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
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            raise self.mistake(f"`{name}` must be JSON, got {value!r:.60}") from None

    def nested(self, name: str, value: object) -> "Record":
        """A mapping that was found under ``name``, to be read like a row."""
        if not isinstance(value, dict):
            raise self.mistake(f"`{name}` must hold objects, got {value!r:.60}")
        return Record(f"{self.place}, in `{name}`", value)

    def _required(self, name: str) -> Any:
        if name not in self:
            present = ", ".join(self.fields) or "nothing"
            raise self.mistake(f"`{name}` is missing or empty; found {present}")
        return self.fields[name]

    def _as_text(self, name: str, value: object) -> str:
        if not isinstance(value, str | int | float) or _blank(value):
            raise self.mistake(f"`{name}` must be text, got {value!r:.60}")
        if half := _SURROGATE.search(str(value)):
            raise self.mistake(f"`{name}` holds half of a character, {half[0]!r}; remove it")
        return str(value)

    def _as_index(self, name: str, value: object, count: int) -> int:
        digits = str(value).strip().removesuffix(".0")
        if not digits.isdecimal() or int(digits) >= count:
            raise self.mistake(f"`{name}` must be from 0 to {count - 1}, got {value!r:.60}")
        return int(digits)
