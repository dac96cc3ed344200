"""``metrics.h5``, rebuilt from the journal. Appending to HDF5 in place does not survive a kill."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from rlkernel.store.atomic import write_aside
from rlkernel.store.journal import COLUMNS, JournalReader, Series


def rebuild(journal: Path, target: Path) -> None:
    """Write one group per metric, with datasets ``step``, ``value`` and ``time``."""
    with write_aside(target) as partial, partial.open("w+b", buffering=0) as raw:
        target_file = _SpillToMemory(raw)
        with h5py.File(target_file, "w") as file:
            for chunk in JournalReader(journal).chunks():
                if target_file.error:
                    break
                for name, series in chunk.items():
                    _append(file.require_group(name), series)
        if target_file.error:
            raise target_file.error


def _append(group: Any, series: Series) -> None:
    for column in COLUMNS:
        values = getattr(series, column)
        if column in group:
            dataset = group[column]
            dataset.resize((len(dataset) + len(values),))
            dataset[-len(values) :] = values
        else:
            size = max(len(values), 256)
            group.create_dataset(column, data=values, maxshape=(None,), chunks=(size,))


class _SpillToMemory:
    """A file that continues in memory if the disk fills, since a failed write can crash HDF5."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def write(self, data: Any) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            with self._spilling():
                rest = rest[self._file.write(rest) :]

    def truncate(self, size: int) -> None:
        with self._spilling():
            self._file.truncate(size)

    @contextlib.contextmanager
    def _spilling(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            position, self.error = self._file.tell(), error
            self._file.seek(0)
            self._file = io.BytesIO(self._file.read())
            self._file.seek(position)
