"""A checked data file, divided into training, validation and test rows."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.data import files
from rlkernel_distill.data.records import CsvRecord, Record, portable, unused_fields
from rlkernel_distill.data.spool import Spool

Indices: TypeAlias = NDArray[np.intp]

SPLITS = ("train", "validation", "test")
MOST_VALIDATION, MOST_TEST = 64, 256
_SPELLINGS = {
    **dict.fromkeys(["train", "training"]),
    **dict.fromkeys(["validation", "valid", "val", "dev", "eval"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@attrs.frozen(eq=False)
class DataFile:
    """A file whose every row has been checked."""

    path: Path
    records: Spool[Record] = attrs.Factory(Spool)
    groups: Spool[str] = attrs.Factory(Spool)
    """The text of each row's prompt. Rows with the same one are held out together."""
    marks: Sequence[str | None] = ()
    """For each row, ``validation`` or ``test`` if it says so."""
    digest: str = ""
    """Changes if any row's meaning, split or place does."""
    columns: tuple[str, ...] = ()
    """Those of all its rows."""
    warnings: tuple[str, ...] = ()
    """What the user should know about how the file was read."""

    @classmethod
    def read(cls, path: Path, group: Callable[[Record], str]) -> Self:
        """``group`` checks a row, and returns the text of its prompt."""
        records: Spool[Record] = Spool()
        groups: Spool[str] = Spool()
        marks, digest = [], hashlib.sha256()
        unused: dict[str, None] = {}
        columns: dict[str, None] = {}
        warnings: list[str] = []
        for record in files.read(path):
            records.append(record)
            groups.append(group(record).replace("\r\n", "\n"))
            marks.append(_mark(record))
            digest.update(repr(portable(record).fields).encode())
            columns |= dict.fromkeys(record.fields.given)
            unused |= dict.fromkeys(unused_fields(record))
            warnings += record.warnings if isinstance(record, CsvRecord) else ()
        if unused:
            names = ", ".join(f"`{name}`" if name else "one with no name" for name in unused)
            warnings.append(f"{path}: these fields are not used: {names:.500}")
        if not len(records):
            raise rlkernel.InputError(f"{path} has no rows")
        return cls(path, records, groups, marks, digest.hexdigest(), (*columns,), (*warnings,))

    def marked(self, mark: str | None) -> Indices:
        return np.flatnonzero([each == mark for each in self.marks])


@attrs.frozen(eq=False)
class Rows:
    """Some of a file's rows, in the file's order."""

    file: DataFile
    indices: Indices = attrs.field(converter=np.sort)

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Record]:
        return self.at(range(len(self)))

    def at(self, places: Iterable[int]) -> Iterator[Record]:
        return (self.file.records[self.indices[place]] for place in places)

    @property
    def groups(self) -> Iterator[str]:
        return (self.file.groups[index] for index in self.indices)


@attrs.frozen
class Dataset:
    """A task's rows. The test rows may be from a file of their own."""

    rows: rlkernel.Splits[Rows]

    @property
    def path(self) -> Path:
        return self.rows.train.file.path

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for file in self._files for name in file.columns))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for file in self._files for text in file.warnings))

    @property
    def _files(self) -> tuple[DataFile, DataFile]:
        return self.rows.train.file, self.rows.test.file


def split(
    run: rlkernel.Run,
    key: str,
    data: DataFile,
    test_data: DataFile | None,
    *,
    validation_share: float,
    test_share: float,
    former: Callable[[], rlkernel.Splits[Indices]],
) -> Dataset:
    """Hold out rows of ``data``, the file that the option ``key`` names, by ``run.split``.

    With ``test_data``, the test is on its test rows, or on all of it if it marks none.
    """
    if run.training or (test_share and not test_data and "test" not in data.marks):
        run.pin_split(key, data.digest, data.path, test_share)
    given = _test_rows(test_data) if test_data else None
    parts = run.split(
        key,
        data.groups,
        validation=(validation_share, MOST_VALIDATION),
        test=(test_share, MOST_TEST),
        test_set=None if given is None else given.groups,
        marks=data.marks,
        former=former,
    )
    test = Rows(data, parts.test) if given is None else Rows(given.file, given.indices[parts.test])
    return Dataset(rlkernel.Splits(Rows(data, parts.train), Rows(data, parts.validation), test))


def keep_apart(run: rlkernel.Run, key: str, datasets: Sequence[Dataset]) -> list[Dataset]:
    """Keep each dataset's test prompts out of the others' training: one model learns them all."""
    seen = [rows for each in datasets for rows in (each.rows.train, each.rows.validation)]
    tested = [each.rows.test for each in datasets]
    every = np.arange(sum(map(len, seen)))
    parts = run.split(
        key,
        (group for rows in seen for group in rows.groups),
        validation=(0, 0),
        test=(0, 0),
        test_set=(group for rows in tested for group in rows.groups),
        former=lambda: rlkernel.Splits(every, every[:0], every[:0]),
    )
    seen, tested = _kept(seen, parts.train), _kept(tested, parts.test)
    return [Dataset(each) for each in map(rlkernel.Splits, seen[::2], seen[1::2], tested)]


def _kept(parts: Sequence[Rows], places: Indices) -> list[Rows]:
    """Each part with only its rows at ``places``, which count through all the parts."""
    starts = itertools.accumulate(map(len, parts), initial=0)
    return [
        Rows(rows.file, rows.indices[np.isin(start + np.arange(len(rows)), places)])
        for rows, start in zip(parts, starts, strict=False)
    ]


def _test_rows(file: DataFile) -> Rows:
    return Rows(file, file.marked("test") if "test" in file.marks else np.arange(len(file.marks)))


def _mark(record: Record) -> str | None:
    name = record.text("split").strip().lower() if "split" in record else "train"
    if name not in _SPELLINGS:
        raise record.mistake(f"unknown split {name!r}; {rlkernel.suggest(name, SPLITS)}")
    return _SPELLINGS[name]
