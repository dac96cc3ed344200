"""A checked data file, divided into training, validation and test rows."""

import array
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.data import files
from rlkernel_distill.data.records import CsvRecord, Record, unused_fields
from rlkernel_distill.spool import Spool

SPLITS = ("train", "validation", "test")
_TRAIN, _VALIDATION, _TEST = range(3)
MOST_VALIDATION, MOST_TEST = 64, 256
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "eval"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@attrs.frozen
class Rows:
    """Some of a file's rows."""

    spool: Spool[Record]
    indices: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Record]:
        return self.at(range(len(self)))

    def at(self, places: Iterable[int]) -> Iterator[Record]:
        return (self.spool[self.indices[place]] for place in places)


@attrs.frozen
class Dataset:
    path: Path
    rows: rlkernel.Splits[Rows]
    digest: str
    """Changes if any row's meaning, split or place does."""
    drawn: bool
    """Whether the test rows were drawn from the rest, so that other rows give another draw."""
    columns: tuple[str, ...]
    """Those of all its rows."""
    warnings: tuple[str, ...]
    """What the user should know about how the file was read."""

    def with_test(self, rows: Rows) -> "Dataset":
        return attrs.evolve(self, rows=attrs.evolve(self.rows, test=rows))


def read(
    path: Path, question: Callable[[Record], object], validation_share: float, test_share: float
) -> Dataset:
    """Check every row, and hold some out for each split that the file does not name.

    ``question`` checks a row and returns what it asks. Rows are held out by a hash of that, so
    the choice does not depend on the seed or the order, and repeats fall on one side.
    """
    spool: Spool[Record] = Spool()
    codes, digest = array.array("b"), hashlib.sha256()
    unused: dict[str, None] = {}
    columns: dict[str, None] = {}
    warnings: list[str] = []
    for record in files.read(path):
        spool.append(record)
        question(record)
        codes.append(SPLITS.index(_split(record)))
        digest.update(repr(_portable(record).fields).encode())
        columns |= dict.fromkeys(record.fields.given)
        unused |= dict.fromkeys(unused_fields(record))
        warnings += record.warnings if isinstance(record, CsvRecord) else ()
    if unused:
        names = ", ".join(f"`{name}`" if name else "one with no name" for name in unused)
        warnings.append(f"{path}: these fields are not used: {names:.500}")
    if not len(spool):
        raise rlkernel.InputError(f"{path} has no rows")
    splits = np.array(codes)
    free = Rows(spool, np.flatnonzero(splits == _TRAIN))
    test, validation, _ = rlkernel.hold_out(
        (repr(question(_portable(record))) for record in free),
        (0 if _TEST in splits else test_share, MOST_TEST),
        (0 if _VALIDATION in splits else validation_share, MOST_VALIDATION),
    )
    splits[free.indices[test]], splits[free.indices[validation]] = _TEST, _VALIDATION
    rows = rlkernel.Splits(*(Rows(spool, np.flatnonzero(splits == code)) for code in range(3)))
    return Dataset(path, rows, digest.hexdigest(), bool(len(test)), tuple(columns), tuple(warnings))


def read_for_testing(path: Path, question: Callable[[Record], object]) -> Dataset:
    """As ``read``, but if the file marks no test rows, all of its rows are."""
    dataset = read(path, question, validation_share=0, test_share=0)
    spool = dataset.rows.test.spool
    return dataset.with_test(dataset.rows.test or Rows(spool, np.arange(len(spool))))


def _portable(record: Record) -> Record:
    """A CSV's row with Unix line breaks, so that a checkout on Windows has the same splits."""
    if not isinstance(record, CsvRecord):
        return record
    cells = {name: re.sub(r"\r\n?", "\n", cell) for name, cell in record.fields.items()}
    return CsvRecord(record.place, cells)


def _split(record: Record) -> str:
    name = record.text("split").strip().lower() if "split" in record else "train"
    if name not in _SPELLINGS:
        raise record.mistake(f"unknown split {name!r}; {rlkernel.suggest(name, SPLITS)}")
    return _SPELLINGS[name]
