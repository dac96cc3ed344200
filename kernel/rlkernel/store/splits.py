"""A split as a run stores it: the hashes of its groups, and none of the data."""

import zipfile
from pathlib import Path
from typing import Self

import attrs
import numpy as np

from rlkernel.data.hashing import digest
from rlkernel.data.splits import Hashes
from rlkernel.errors import UNREADABLE, InputError
from rlkernel.store.atomic import write_aside


@attrs.frozen(eq=False)
class StoredSplit:
    train: Hashes
    validation: Hashes
    inherited: Hashes
    """Other groups that were seen: by the initial weights, or within those above."""
    test: Hashes
    """The group of each test case."""

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            with np.load(file) as arrays:
                return cls(*(arrays[each.name].astype(np.uint64) for each in attrs.fields(cls)))
        except (*UNREADABLE, EOFError, zipfile.BadZipFile):
            raise InputError(f"the run's split, {file}, is missing or damaged") from None

    def write(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        with write_aside(file) as partial, partial.open("wb") as opened:
            np.savez(opened, **attrs.asdict(self))

    @property
    def seen(self) -> Hashes:
        """The groups that the model has learnt from, or was chosen by."""
        return np.unique(np.concatenate([self.train, self.validation, self.inherited]))

    @property
    def test_digest(self) -> str:
        return digest([np.sort(self.test).astype("<u8").tobytes()])
