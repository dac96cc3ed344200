"""A checked data file, divided into training, validation and test rows."""

import array
import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.data import files
from rlkernel_distill.data.records import Record
from rlkernel_distill.spool import Spool

Split: TypeAlias = Literal["train", "validation", "test"]

SPLITS: tuple[Split, ...] = get_args(Split)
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
class Splits:
    path: Path
    rows: dict[Split, Rows]
    digest: str
    """Changes if any row's meaning, split or place does."""
    drawn: bool
    """Whether the test rows were drawn from the rest, so that other rows give another draw."""


def read(
    path: Path, question: Callable[[Record], object], validation_share: float, test_share: float
) -> Splits:
    """Check every row, and hold some out for each split that the file does not name.

    ``question`` checks a row and returns what it asks. Rows are held out by a hash of that, so
    the choice does not depend on the seed or the order, and repeats fall on one side.
    """
    spool: Spool[Record] = Spool()
    codes, digest = array.array("b"), hashlib.sha256()
    for record in files.read(path):
        question(record)
        codes.append(SPLITS.index(_split(record)))
        digest.update(repr(record.fields).encode())
        spool.append(record)
    if not len(spool):
        raise rlkernel.InputError(f"{path} has no rows")
    splits = np.array(codes)
    free = Rows(spool, np.flatnonzero(splits == _TRAIN))
    test, validation, _ = rlkernel.hold_out(
        (repr(question(record)) for record in free),
        (0 if _TEST in splits else test_share, MOST_TEST),
        (0 if _VALIDATION in splits else validation_share, MOST_VALIDATION),
    )
    splits[free.indices[test]], splits[free.indices[validation]] = _TEST, _VALIDATION
    rows = {name: Rows(spool, np.flatnonzero(splits == code)) for code, name in enumerate(SPLITS)}
    return Splits(path, rows, digest.hexdigest(), drawn=bool(len(test)))


def read_for_testing(path: Path, question: Callable[[Record], object]) -> Splits:
    """As ``read``, but if the file marks no test rows, all of its rows are."""
    splits = read(path, question, validation_share=0, test_share=0)
    marked = splits.rows["test"]
    test = marked or Rows(marked.spool, np.arange(len(marked.spool)))
    return attrs.evolve(splits, rows={**splits.rows, "test": test})


def _split(record: Record) -> str:
    name = record.text("split").strip().lower() if "split" in record else "train"
    if name not in _SPELLINGS:
        raise record.mistake(f"unknown split {name!r}; {rlkernel.suggest(name, SPLITS)}")
    return _SPELLINGS[name]
