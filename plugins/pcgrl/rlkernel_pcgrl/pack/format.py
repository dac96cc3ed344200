"""What ``pack.json`` holds.

A layout is a list of slots. Each slot gets one piece from its pool, and then its items. A whole
level is the simplest case: one slot, whose pool has one piece.
"""

import json
import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import attrs

import rlkernel

FORMAT = 1
FILE_NAME = "pack.json"

_T = TypeVar("_T", bound=Hashable)

Piece: TypeAlias = tuple[str, ...]
"""Rows of symbols."""


class Choice(NamedTuple):
    piece: Piece
    weight: int = 1
    sites: tuple[int, ...] = ()
    """The row-major cells of the piece that may hold an item."""
    marks: tuple[tuple[int, ...], ...] = ()
    """For each of the pack's ``items``, the sites that it takes first."""


Pool: TypeAlias = tuple[Choice, ...]


class Slot(NamedTuple):
    x: int
    y: int
    pool: Pool
    items: str = ""
    """The symbol of each item to place, in turn."""


class Template(NamedTuple):
    """One layout. Every way to fill its slots gives a level with these ``stats``."""

    width: int
    height: int
    stats: tuple[int, ...]
    slots: tuple[Slot, ...]


class Patch(NamedTuple):
    """A piece or an item in the game's own art."""

    layers: list[str]
    """Each layer's tiles, row by row with spaces between, up to the last that is not 0. As text,
    they cost a loader nothing until they are used."""
    objects: list[dict[str, Any]]
    """Their ``x`` and ``y`` are in pixels from the patch's top left corner."""


@attrs.frozen(kw_only=True)
class Art:
    tile_size: list[int]
    tilesets: list[dict[str, Any]]
    layers: list[dict[str, str]]
    """The ``name`` and ``kind`` of each, from the bottom up."""
    pieces: Mapping[Piece, Patch] = attrs.Factory(dict)
    items: Mapping[str, list[Patch]] = attrs.Factory(dict)
    """The forms of each item, by symbol. The number of its cell in the level picks one."""


@attrs.frozen(kw_only=True)
class Pack:
    game: str
    tiles: Mapping[str, str]
    """Each tile's symbol, by name."""
    background: str
    """The symbol of the cells that no slot covers."""
    statistics: Sequence[str]
    """The names of each layout's ``stats``."""
    layouts: Sequence[Template] = attrs.field(repr=False)
    items: Sequence[str] = ()
    """The symbols that slots place."""
    targets: Mapping[str, Sequence[int]] = attrs.Factory(dict)
    """The ranges that it was made for, in place of the goals' own."""
    whole_levels: str | None = None
    """Why it holds whole levels, if it does."""
    art: Art | None = attrs.field(default=None, repr=False)


class _Table(Generic[_T]):
    """Numbers distinct values, so that each is stored once."""

    def __init__(self) -> None:
        self.numbers: dict[_T, int] = {}

    def __call__(self, value: _T) -> int:
        return self.numbers.setdefault(value, len(self.numbers))


def encode(pack: Pack) -> str:
    pools, choices = _Table[Pool](), _Table[Choice]()
    pieces, sites = _Table[Piece](), _Table[tuple[int, ...]]()
    document = {"format": FORMAT, **attrs.asdict(pack, recurse=False)}
    document["layouts"] = [
        {**each._asdict(), "slots": [[x, y, pools(pool), put] for x, y, pool, put in each.slots]}
        for each in pack.layouts
    ]
    document["pools"] = [list(map(choices, pool)) for pool in pools.numbers]
    document["choices"] = [
        [pieces(each.piece), each.weight, sites(each.sites), *map(sites, each.marks)]
        for each in choices.numbers
    ]
    document |= {"pieces": list(pieces.numbers), "sites": list(sites.numbers)}
    if art := document.pop("art"):
        document["art"] = attrs.asdict(art, recurse=False)
        document["art"]["pieces"] = [art.pieces[piece] for piece in pieces.numbers]
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n"


def find(path: str | os.PathLike[str]) -> Path:
    """Return the file of a pack that is named by its file or its folder."""
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)


def read(path: str | os.PathLike[str]) -> Pack:
    file = find(path)
    try:
        document = json.loads(file.read_text("utf-8"))
        if (version := document.pop("format")) == FORMAT:
            return _decode(document)
    except OSError as error:
        raise rlkernel.InputError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise rlkernel.InputError(f"{file} is not a pack that `pcgrl pack` wrote") from None
    raise rlkernel.InputError(f"{file} has format {version!r}, and this release reads {FORMAT}")


def _decode(document: dict[str, Any]) -> Pack:
    pieces, sites = (list(map(tuple, document.pop(key))) for key in ("pieces", "sites"))
    choices = [
        Choice(pieces[piece], weight, sites[places], tuple(sites[each] for each in marks))
        for piece, weight, places, *marks in document.pop("choices")
    ]
    pools = [tuple(choices[each] for each in pool) for pool in document.pop("pools")]
    layouts = [
        Template(
            each["width"],
            each["height"],
            tuple(each["stats"]),
            tuple(Slot(x, y, pools[pool], items) for x, y, pool, items in each["slots"]),
        )
        for each in document.pop("layouts")
    ]
    if art := document.get("art"):
        patches = {piece: Patch(*each) for piece, each in zip(pieces, art["pieces"], strict=True)}
        items = {symbol: [Patch(*each) for each in forms] for symbol, forms in art["items"].items()}
        document["art"] = Art(**art | {"pieces": patches, "items": items})
    return Pack(layouts=layouts, **document)
