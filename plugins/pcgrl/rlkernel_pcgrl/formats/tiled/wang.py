"""A tileset's Wang sets (Tiled's "terrain sets"), with their colours read as a game's tiles."""

import itertools
import statistics
from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.names import tile_named
from rlkernel_pcgrl.rules.tiles import FREE, Legend

Sides: TypeAlias = tuple[int, ...]
"""Eight values, clockwise from the top edge: edges at even places, and corners at odd ones."""
Kind: TypeAlias = Literal["corner", "edge", "mixed"]

PLACES: dict[Kind, slice] = {
    "corner": slice(1, None, 2),
    "edge": slice(0, None, 2),
    "mixed": slice(None),
}
HORIZONTAL, VERTICAL, DIAGONAL = 1 << 31, 1 << 30, 1 << 29
_UNSET = 0


class Piece(NamedTuple):
    id: int
    """In the tileset, with the flags of a global id if it is flipped."""
    sides: Sides
    """The game's tile on each side, or ``UNKNOWN``."""
    shows: Sides
    """The same as they are read: a tile is drawn in one colour, but several may stand for it."""
    tile: int
    """What a cell that holds it is."""
    probability: float

    @property
    def is_flipped(self) -> bool:
        return self.id >= DIAGONAL


@attrs.frozen
class WangSet:
    kind: Kind
    foreground: frozenset[int]
    """The tiles whose outline it draws."""
    backdrop: int
    """The tile that those are outlined against, or ``FREE`` if the game has none left for that."""
    is_clear: bool
    """No colour is the backdrop's own, so it must be drawn beneath the pieces."""
    pieces: list[Piece]


def flipped(sides: Sides, gid: int) -> Sides:
    """Apply a global id's flags to the sides of its tile, in the order in which Tiled does."""
    for flag, axis in [(DIAGONAL, 6), (HORIZONTAL, 0), (VERTICAL, 4)]:
        if gid & flag:
            sides = tuple(sides[(axis - place) % 8] for place in range(8))
    return sides


def main_colours(tileset: Document) -> dict[int, list[str]]:
    """Return the names of the colours that cover at least half of each tile, by its id."""
    # Before Tiled 1.5 they were terrains, counted from 0, on a tile's four corners.
    terrains = ["", *(each["name"] for each in tileset.get("terrains", ()))]
    painted = [
        (int(tile["id"]), [terrains[corner + 1] for corner in tile["terrain"]])
        for tile in tileset.get("tiles", ())
        if "terrain" in tile
    ]
    for each in (each for each in tileset.get("wangsets", ()) if each.get("colors")):
        colours = ["", *(colour.get("name") or each.get("name", "") for colour in each["colors"])]
        table = {
            int(tile["tileid"]): _wang_id(tile["wangid"]) for tile in each.get("wangtiles", ())
        }
        places = PLACES[_kind(list(table.values()))]
        painted += [(n, [colours[side] for side in sides[places]]) for n, sides in table.items()]
    found: dict[int, list[str]] = {}
    for number, sides in painted:
        main = [name for name, count in Counter(sides).items() if name and 2 * count >= len(sides)]
        found.setdefault(number, []).extend(main)
    return found


def _kind(painted: list[Sides]) -> Kind:
    table = np.array(painted).reshape(len(painted), 8)
    has_edges, has_corners = (table[:, PLACES[kind]].any() for kind in ("edge", "corner"))
    return "mixed" if has_edges and has_corners else "edge" if has_edges else "corner"


def read(tileset: Document, known: Mapping[int, int], legend: Legend) -> list[WangSet]:
    """Return the sets that outline some of the game's tiles.

    ``known`` has the game's tile for each id that a Class or the user names.
    """
    # Sets from before Tiled 1.5 have no `colors`.
    listed = [each for each in tileset.get("wangsets", ()) if each.get("colors")]
    found = (_read_set(each, tileset, known, legend) for each in listed if each.get("wangtiles"))
    return [each for each in found if each.foreground]


def _read_set(
    document: Document, tileset: Document, known: Mapping[int, int], legend: Legend
) -> WangSet:
    colours = {int(each["tileid"]): _wang_id(each["wangid"]) for each in document["wangtiles"]}
    table = np.array(list(colours.values())).reshape(len(colours), 8)
    kind = _kind(list(colours.values()))
    # In a blob set, a corner has the foreground's colour only between two edges that have it.
    excess = Counter(table[:, PLACES["corner"]].ravel().tolist() if kind == "mixed" else ())
    excess.subtract(table[:, PLACES["edge"]].ravel().tolist() if kind == "mixed" else ())
    painted = {number: sides[PLACES[kind]] for number, sides in colours.items()}
    tiles = _tiles_of_colours(document, painted, known, excess, legend)
    behind = _backdrop_colour(tiles, painted, excess, legend, len(document["colors"]))
    foreground = frozenset(tiles.values()) - {tiles.get(behind)}
    spare = next((tile for tile in (legend.floor, legend.wall) if tile not in foreground), FREE)
    backdrop = tiles.get(behind, spare)

    chances = {int(t["id"]): float(t.get("probability", 1)) for t in tileset.get("tiles", ())}
    # Tiled keeps no tile that is unset all round, so a lone pillar can only be outside the set.
    lone: dict[int, Sides] = {
        number: (behind,) * 8 for number in known if known[number] in foreground
    }
    plain = {
        sides[0]: number
        for number, sides in painted.items()
        if len(set(sides)) == 1 and number in known
    }
    further = {
        colour: known[number]
        for colour, number in plain.items()
        if colour not in {*tiles, behind, _UNSET}
    }
    pieces, read_as = [], tiles | further
    for number, wang_id in (lone | colours).items():
        sides = tuple(backdrop if each == behind else tiles.get(each, UNKNOWN) for each in wang_id)
        shows = tuple(further.get(each, side) for each, side in zip(wang_id, sides, strict=True))
        shown = [read_as[each] for each in wang_id[PLACES[kind]] if each in read_as]
        outlined = [tile for tile in shown if tile in foreground]
        tile = known.get(number, statistics.mode(outlined or shown or [UNKNOWN]))
        pieces += [
            Piece(
                number | flags,
                flipped(sides, flags),
                flipped(shows, flags),
                tile,
                chances.get(number, 1),
            )
            for flags in _allowed_flips(tileset)
        ]
    return WangSet(kind, foreground, backdrop, behind not in tiles, pieces)


def _wang_id(value: str | list[int]) -> Sides:
    return tuple(map(int, value.split(",") if isinstance(value, str) else value))


def _tiles_of_colours(
    document: Document,
    painted: Mapping[int, Sides],
    known: Mapping[int, int],
    excess: Mapping[int, int],
    legend: Legend,
) -> dict[int, int]:
    """Match colours to tiles by name, or else through a known tile that is of one colour."""
    tiles = {}
    own_name = document.get("name", "") if len(document["colors"]) == 1 else ""
    for colour, each in enumerate(document["colors"], 1):
        names = [each.get("class", ""), each.get("name", ""), own_name]
        if (tile := tile_named(names, legend.names)) is not None:
            tiles[colour] = tile
    for tile in sorted(set(known.values()), key=lambda tile: (tile != legend.floor, tile)):
        own = [sides for number, sides in painted.items() if known.get(number) == tile]
        plain = {sides[0] for sides in own if len(set(sides)) == 1} - {_UNSET, *tiles}
        if plain and tile not in tiles.values():
            tiles[min(sorted(plain), key=excess.__getitem__)] = tile
    return tiles


def _backdrop_colour(
    tiles: Mapping[int, int],
    painted: Mapping[int, Sides],
    excess: Counter[int],
    legend: Legend,
    colours: int,
) -> int:
    if +excess:
        return excess.most_common(1)[0][0]
    floors = [colour for colour, tile in tiles.items() if tile == legend.floor]
    if floors and colours > 1:
        return floors[0]
    ours = [sides for sides in painted.values() if tiles.keys() & sides]
    beside = Counter(colour for sides in ours for colour in sides if colour not in tiles)
    return max(beside, key=beside.__getitem__, default=_UNSET)


def _allowed_flips(tileset: Document) -> list[int]:
    allowed = tileset.get("transformations", {})
    across, down, turn = (int(allowed.get(key, 0)) for key in ("hflip", "vflip", "rotate"))
    turns = [0, DIAGONAL | HORIZONTAL, HORIZONTAL | VERTICAL, DIAGONAL | VERTICAL]
    choices = [turns if turn else [0], [0, HORIZONTAL * across], [0, VERTICAL * down]]
    return sorted({a ^ b ^ c for a, b, c in itertools.product(*choices)})
