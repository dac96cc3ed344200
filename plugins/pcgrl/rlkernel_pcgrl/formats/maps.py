"""Size limits and checks that all level readers share."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels

MAX_SIDE = 1000
MAX_BYTES = 200_000_000
TILED = (".tmj", ".tmx")

Document: TypeAlias = dict[str, Any]
"""An object of an editor's JSON."""

_PARSE_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    ElementTree.ParseError,
    zlib.error,
)


class LineError(Exception):
    """An error at one line of a level file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def read_bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise rlkernel.InputError(f"{file} is over the limit of {MAX_BYTES:,} bytes")
        return file.read_bytes()
    except OSError as error:
        raise rlkernel.InputError(f"cannot read {file}: {error.strerror}") from None


@contextlib.contextmanager
def saved_by(editor: str, file: Path) -> Iterator[None]:
    """Report whatever the block finds missing or malformed as a mistake in an editor's file."""
    try:
        yield
    except rlkernel.InputError as error:
        raise rlkernel.InputError(f"{file}: {error}") from None
    except _PARSE_ERRORS as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise rlkernel.InputError(f"{file} is not as {editor} saves it: {problem}") from None


def check_size(height: int, width: int, line: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise LineError(
            line, f"the level is {width} × {height}, over the limit of {MAX_SIDE} a side"
        )


def rectangle(rows: Sequence[Sequence[int]], lines: Sequence[int]) -> Levels:
    """Make a map from rows of equal length. ``lines`` has their line numbers, for errors."""
    check_size(len(rows), len(rows[0]), lines[0])
    for number, (row, line) in enumerate(zip(rows, lines, strict=True), 1):
        if len(row) != len(rows[0]):
            raise LineError(
                line, f"row {number} has {len(row)} tiles, but the first has {len(rows[0])}"
            )
    return np.array(rows, np.int8)
