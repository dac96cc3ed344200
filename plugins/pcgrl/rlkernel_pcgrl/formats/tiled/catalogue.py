"""The tilesets of several maps, numbered as one map's."""

import bisect
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents, tilesets, wang
from rlkernel_pcgrl.formats.tiled.layer_data import WITHOUT_FLIPS

_FLIPS = 16
"""The number of ways in which a global id's flags can be set."""
_MIRROR = 1 << 16
"""Beyond any tileset's columns and rows, so that mirrored places are not negative."""


class _Listed(NamedTuple):
    entry: Document
    """As a map lists it, with absolute paths."""
    columns: int


class Catalogue:
    """A tileset keeps the first global id that it has in the first map to list it, if it can."""

    def __init__(self, maps: Iterable[Document]) -> None:
        """``maps`` have absolute paths."""
        self._listed: dict[str, _Listed] = {}
        end = 1
        for document in maps:
            entries = _entries(document)
            for number, entry in enumerate(entries):
                if (key := _identity(entry)) in self._listed:
                    continue
                columns, count = _measure(entry)
                if number + 1 < len(entries) and not count:
                    count = int(entries[number + 1]["firstgid"]) - int(entry["firstgid"])
                first = max(end, int(entry["firstgid"]))
                end = first + (count or _MIRROR)
                self._listed[key] = _Listed(entry | {"firstgid": first}, columns)

    @property
    def entries(self) -> list[Document]:
        return [each.entry for each in self._listed.values()]

    def __len__(self) -> int:
        """Return how many tilesets ``places`` can name."""
        return _FLIPS * len(self._listed)

    def has_all_of(self, document: Document) -> bool:
        return all(_identity(entry) in self._listed for entry in _entries(document))

    def renumbering(self, document: Document) -> "Renumbering":
        entries = _entries(document)
        firsts = [int(entry["firstgid"]) for entry in entries]
        ours = [self._listed[_identity(entry)].entry["firstgid"] for entry in entries]
        return Renumbering(np.array(firsts, int), np.array([0, *np.subtract(ours, firsts)], int))

    def places(self, gids: Ints) -> Ints:
        """Return each tile's tileset, column and row, as ``Project.atlas_places`` does."""
        listed = list(self._listed.values())
        places = np.full((len(gids), 3), -1)
        for row, gid in enumerate(gids.tolist()):
            plain = gid & WITHOUT_FLIPS
            number = bisect.bisect(listed, plain, key=lambda each: int(each.entry["firstgid"])) - 1
            if number < 0 or not listed[number].columns:
                continue
            y, x = divmod(plain - listed[number].entry["firstgid"], listed[number].columns)
            x, y = (y, x) if gid & wang.DIAGONAL else (x, y)
            places[row] = (
                _FLIPS * number + gid // (WITHOUT_FLIPS + 1),
                _MIRROR - x if gid & wang.HORIZONTAL else x,
                _MIRROR - y if gid & wang.VERTICAL else y,
            )
        return places


class Renumbering(NamedTuple):
    """From one map's global ids to the catalogue's."""

    firsts: Ints
    shifts: Ints
    """What to add to an id before the first tileset, and then to those of each."""

    def __call__(self, gids: Ints | int) -> Ints:
        return gids + self.shifts[np.searchsorted(self.firsts, gids & WITHOUT_FLIPS, "right")]


def _entries(document: Document) -> list[Document]:
    return sorted(document.get("tilesets", ()), key=lambda each: int(each["firstgid"]))


def _identity(entry: Document) -> str:
    """Return what is the same wherever a tileset is listed, or embedded in either format."""
    if "source" in entry:
        return str(entry["source"])
    tiles = [
        (n, documents.class_name(t), t.get("image"), sorted(documents.properties(t).items()))
        for n, t in sorted(tilesets.entries(entry).items())
    ]
    return repr([*map(entry.get, ["name", "image", "tilewidth", "tileheight"]), tiles])


def _measure(entry: Document) -> tuple[int, int]:
    if "source" not in entry:
        return tilesets.columns_and_count(entry)
    # One that is missing is used by no layer that was read.
    with contextlib.suppress(rlkernel.InputError), documents.reading(Path(entry["source"])) as own:
        return tilesets.columns_and_count(own)
    return 0, 0
