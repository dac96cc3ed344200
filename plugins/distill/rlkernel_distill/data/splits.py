"""A checked data file, divided into training, validation and test rows."""

import functools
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
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.delimited import HeaderFinder, header_at_top
from rlkernel_distill.data.records import CsvRecord, Record, portable, unused_fields
from rlkernel_distill.data.row_options import RowOptions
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
    chats: Spool[Conversation] = attrs.Factory(Spool)
    """The prompts that hold earlier answers."""
    options: RowOptions = attrs.Factory(RowOptions)

    @classmethod
    def read(
        cls,
        path: Path,
        prompt_of: Callable[[Record], str | Conversation],
        find_header: HeaderFinder = header_at_top,
    ) -> Self:
        """``prompt_of`` checks a row, and returns its prompt."""
        file, marks, digest = cls(path), [], hashlib.sha256()
        unused: dict[str, None] = {}
        columns: dict[str, None] = {}
        warnings: dict[str, str] = {}
        for record in files.read(path, find_header):
            file.records.append(record)
            prompt = prompt_of(record)
            marks.append(_mark(record))
            if isinstance(prompt, Conversation):
                if prompt.without_answer().answers:
                    file.chats.append(prompt)
                if marks[-1] is None and not prompt.text:
                    file.options.add(prompt)
                prompt = prompt.plain_prompt
            file.groups.append(prompt.replace("\r\n", "\n"))
            digest.update(repr(portable(record).fields).encode())
            columns |= dict.fromkeys(record.fields.given)
            unused |= dict.fromkeys(unused_fields(record))
            if isinstance(record, CsvRecord):
                warnings = {**record.warnings, **warnings}  # The first of each kind.
        if unused:
            names = ", ".join(f"`{name}`" if name else "one with no name" for name in unused)
            warnings["unused"] = f"{path}: these fields are not used: {names:.500}"
        if not marks:
            raise rlkernel.InputError(f"{path} has no rows")
        said = tuple(warnings.values())
        return attrs.evolve(
            file, marks=marks, digest=digest.hexdigest(), columns=tuple(columns), warnings=said
        )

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

    def hold(self, prompt: Conversation) -> bool:
        """Whether any answer in these rows follows this prompt, as the last or an earlier one."""
        return _folded(prompt.plain_prompt) in self._prompts

    @functools.cached_property
    def _prompts(self) -> set[int]:
        last = set(map(_folded, self.groups))
        chats = (chat for chat in self.file.chats if _folded(chat.plain_prompt) in last)
        return last | {_folded(prompt) for chat in chats for prompt in chat.earlier_prompts}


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
    data.options.record(run, data.path)
    given = _test_rows(test_data) if test_data else None
    parts = run.split(
        key,
        data.groups,
        validation=(validation_share, MOST_VALIDATION),
        test=(test_share, MOST_TEST),
        test_set=None if given is None else given.groups,
        marks=data.marks,
        contains=_earlier_turns(filter(None, [data, test_data])),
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
        contains=_earlier_turns({rows.file for rows in [*seen, *tested]}),
        former=lambda: rlkernel.Splits(every, every[:0], every[:0]),
    )
    seen, tested = _kept(seen, parts.train), _kept(tested, parts.test)
    return [Dataset(each) for each in map(rlkernel.Splits, seen[::2], seen[1::2], tested)]


def _earlier_turns(read: Iterable[DataFile]) -> Iterator[tuple[str, Iterator[str]]]:
    return ((chat.plain_prompt, chat.earlier_prompts) for file in read for chat in file.chats)


def _folded(prompt: str) -> int:
    return hash("".join(prompt.casefold().split()))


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
