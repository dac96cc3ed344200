"""The append-only journal of metric points, which survives a kill and can be read while written.

After ``MAGIC`` come frames: a ``_FRAME`` header, a JSON list of the names first used in this
frame, then ``_POINT`` records. A name's id is its place among all names so far. A frame that is
cut short or fails its checksum ends the journal.
"""

import contextlib
import json
import os
import struct
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel.errors import InputError

MAGIC = b"rlkernel-journal-1\n"
COLUMNS = ("step", "value", "time")
_FRAME = struct.Struct("<III")  # bytes of names, bytes of points, CRC-32 of both
_POINT = struct.Struct("<Iqdd")  # name id, step, value, Unix time
_POINTS = np.dtype([("name", "<u4"), ("step", "<i8"), ("value", "<f8"), ("time", "<f8")])
_FLUSH_BYTES = 1 << 16
_FLUSH_SECONDS = 0.25
_READ_BYTES = 1 << 22


@attrs.frozen(eq=False)
class Series:
    """One metric's points, in the order in which they were written."""

    step: NDArray[np.int64]
    value: NDArray[np.float64]
    time: NDArray[np.float64]
    """Seconds since 1970."""

    def __len__(self) -> int:
        return len(self.step)

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        columns = zip(*((part.step, part.value, part.time) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


class JournalReader:
    """Reads a journal, whole or as it grows. It takes no lock and never disturbs the writer."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.names: list[str] = []
        self.offset = 0
        """The end of the last whole frame that was read."""
        self.rewinds = 0
        """How often a resume has cut away points already read. Reading then starts over."""
        self._last_frame = (0, b"")

    def read(self) -> dict[str, Series]:
        """The points that are new since the last call."""
        parts: dict[str, list[Series]] = {}
        for chunk in self.chunks():
            for name, series in chunk.items():
                parts.setdefault(name, []).append(series)
        return {name: Series.join(parts.pop(name)) for name in list(parts)}

    def chunks(self) -> Iterator[dict[str, Series]]:
        """Yield the new points, as ``read`` returns them, a few megabytes at a time."""
        pending = bytearray()
        for points in self._frames():
            pending += points
            if len(pending) >= _READ_BYTES:
                yield self._split(pending)
                pending = bytearray()
        if pending:
            yield self._split(pending)

    def _frames(self) -> Iterator[memoryview]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            start = file.read(len(MAGIC))
            if not MAGIC.startswith(start):
                raise self._format_error()
            position, header = self._last_frame
            file.seek(position)
            if header and file.read(_FRAME.size) != header:
                self.names, self.offset, self._last_frame = [], 0, (0, b"")
                self.rewinds += 1
            if start != MAGIC:
                return
            self.offset = file.seek(max(self.offset, len(MAGIC)))
            while len(header := file.read(_FRAME.size)) == _FRAME.size:
                name_bytes, point_bytes, checksum = _FRAME.unpack(header)
                end = self.offset + _FRAME.size + name_bytes + point_bytes
                # A power cut can leave zeros, which would pass as an empty frame.
                if end > size or not point_bytes or point_bytes % _POINT.size:
                    return
                body = file.read(name_bytes + point_bytes)
                if zlib.crc32(body) != checksum:
                    return
                if name_bytes:
                    self.names += self._names(body[:name_bytes])
                self._last_frame, self.offset = (self.offset, header), end
                yield memoryview(body)[name_bytes:]

    def _names(self, data: bytes) -> list[str]:
        with contextlib.suppress(ValueError, RecursionError):
            names = json.loads(data)
            if isinstance(names, list) and all(map(_is_name, names)):
                return names
        raise self._format_error()

    def _format_error(self) -> InputError:
        return InputError(f"{self.path} is not a metric journal that this version can read")

    def _split(self, data: bytearray) -> dict[str, Series]:
        points = np.frombuffer(data, _POINTS)
        if points["name"].max() >= len(self.names):
            raise self._format_error()
        counts = np.bincount(points["name"])
        # NumPy's stable sort is a radix sort on the narrowest integers.
        order = np.argsort(points["name"].astype(np.min_scalar_type(len(counts))), kind="stable")
        # Whole records are gathered faster than their unaligned fields are.
        groups = np.split(points.take(order), np.cumsum(counts)[:-1])
        return {
            name: Series(*(group[column].copy() for column in COLUMNS))
            for name, group in zip(self.names, groups, strict=False)
            if len(group)
        }


class JournalWriter:
    """Appends points from any thread. Each reaches the file within a quarter of a second.

    An existing journal is continued from its last whole frame.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._lock = threading.RLock()
        self._file = self.path.open("ab", buffering=0)
        self._reopen()
        self._closed = threading.Event()
        threading.Thread(target=self._flush_regularly, name="journal", daemon=True).start()

    def _reopen(self) -> None:
        reader = JournalReader(self.path)
        for _ in reader._frames():
            pass
        self._ids = {name: index for index, name in enumerate(reader.names)}
        self._new_names: list[str] = []
        self._points = bytearray()
        self._offset = self._file.truncate(reader.offset)
        if not self._offset:
            self._append(MAGIC)

    def declare(self, name: str) -> int:
        """Return a name's id. One that ``metrics.h5`` could not hold is a ``ValueError``."""
        with self._lock:
            if name not in self._ids:
                _check_name(name, self._ids)
                self._ids[name] = len(self._ids)
                self._new_names.append(name)
            return self._ids[name]

    def write(self, name: str, value: float, step: int, when: float | None = None) -> None:
        """Add one point; ``when`` is its Unix time, by default now."""
        with self._lock:
            index = self._ids.get(name)
            if index is None:
                index = self.declare(name)
            self._points += _POINT.pack(index, step, value, time.time() if when is None else when)
            if len(self._points) >= _FLUSH_BYTES:
                self.flush()

    def flush(self, *, sync: bool = False) -> int:
        """Write what is pending, to the disk itself with ``sync``. Return the journal's length."""
        with self._lock:
            if self._points:
                names = json.dumps(self._new_names).encode() if self._new_names else b""
                body = names + self._points
                self._append(_FRAME.pack(len(names), len(self._points), zlib.crc32(body)) + body)
                self._new_names, self._points = [], bytearray()
            if sync:
                os.fsync(self._file.fileno())
            return self._offset

    def cut(self, length: int) -> None:
        """Drop all that was written after ``flush`` returned ``length``."""
        with self._lock:
            self._file.truncate(min(length, self._offset))
            self._reopen()

    def _append(self, data: bytes) -> None:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
        except BaseException:  # Half a frame would hide every later one.
            self._file.truncate(self._offset)
            raise
        self._offset += len(data)

    def _flush_regularly(self) -> None:
        while not self._closed.wait(_FLUSH_SECONDS):
            # The points stay pending, and the owner's next flush raises the error.
            with contextlib.suppress(OSError, ValueError):
                self.flush()

    def close(self) -> None:
        with self._lock:
            if not self._file.closed:
                self._closed.set()
                with self._file:
                    self.flush(sync=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and not {"", "."} & set(name.split("/"))


def _check_name(name: str, others: Iterable[str]) -> None:
    if not _is_name(name):
        raise ValueError(f"{name!r} is no metric name; use words joined by /, as in train/loss")
    for other in others:
        short, long = sorted((name, other), key=len)
        if long.startswith(f"{short}/") and long[len(short) + 1 :].split("/")[0] in COLUMNS:
            raise ValueError(f"the metrics {short!r} and {long!r} cannot both exist; rename one")
