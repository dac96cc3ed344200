"""The numbers by which a user's Tiled tileset or LDtk project knows a game's tiles."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import rlkernel
from rlkernel_pcgrl.rules.tiles import Legend

TileIds: TypeAlias = Mapping[str, int | Sequence[int]]
"""Each tile's id, or its several ids. All are read as that tile, and the first is written."""


def parse_ids(text: str) -> dict[str, list[int]]:
    """Parse tile ids such as ``floor=0,wall=17,wall=18``."""
    ids: dict[str, list[int]] = {}
    for part in text.split(","):
        if not (pair := re.fullmatch(r"\s*(.+?)\s*=\s*(\d{1,8})\s*", part)):
            raise rlkernel.InputError(f"tile ids are written as floor=0,wall=17; got {text!r}")
        ids.setdefault(pair[1], []).append(int(pair[2]))
    return ids


def format_ids(tile_ids: TileIds) -> str:
    return ",".join(f"{name}={number}" for name, number in _pairs(tile_ids))


def by_id(tile_ids: TileIds, legend: Legend) -> dict[int, int]:
    """Return the game's tile for each of the ids that a user has named, in their order."""
    tiles: dict[int, int] = {}
    for name, number in _pairs(tile_ids):
        if (first := tiles.setdefault(number, legend.index(name))) != legend.index(name):
            raise rlkernel.InputError(
                f"{legend.names[first]} and {name} have the same tile id, {number}"
            )
    return tiles


def _pairs(tile_ids: TileIds) -> Iterator[tuple[str, int]]:
    for name, numbers in tile_ids.items():
        for number in numbers if isinstance(numbers, Sequence) else [numbers]:
            yield name, number
