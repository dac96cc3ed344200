"""Choosing the tile for each cell from a tileset's Wang sets, so that walls get their corners."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.formats.tiled.tilesets import Tileset
from rlkernel_pcgrl.formats.tiled.wang import PLACES, Piece, Sides, WangSet
from rlkernel_pcgrl.rules.tiles import FREE

_NEIGHBOURS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
_WEIGHTS = np.array([5, 1] * 4)
"""Where a set lacks a piece, one wrong edge shows more than four wrong corners."""


class TileLayer(NamedTuple):
    name: str
    gids: Ints
    """``(height, width)`` global ids, with 0 for an empty cell."""
    is_dual: bool = False
    """It lies half a cell right and down, so that its tiles' corners are the cells' centres."""


def layers(name: str, shown: Levels, terrain: Levels, tileset: Tileset) -> list[TileLayer]:
    """Draw ``shown``, bottom layer first. Outlines follow ``terrain``, which has no items."""
    rng = rlkernel.derive_rng(rlkernel.digest([shown.tobytes()]))
    plain = np.zeros(max(tileset.ids) + 1, np.int64)
    plain[list(tileset.ids)] = np.array(list(tileset.ids.values())) + 1
    gids, beneath = plain[shown], np.zeros(shown.shape, np.int64)
    by_cell = [each for each in tileset.wang_sets if each.kind != "corner"]
    # An outline goes before a backdrop, and an earlier set before a later.
    jobs = [(each, each.backdrop) for each in by_cell if not each.is_clear]
    jobs += [(each, tile) for each in by_cell[::-1] for tile in sorted(each.foreground)]
    for wang, tile in jobs:
        _outline(gids, terrain == tile, shown == tile, tile, wang, rng)
        if wang.is_clear and wang.backdrop != FREE:
            beneath[shown == tile] = plain[wang.backdrop]
    found = [TileLayer("backdrop", beneath), TileLayer(name, gids)]
    if by_corner := [each for each in tileset.wang_sets if each.kind == "corner"]:
        covered = [tile for each in by_corner for tile in (*each.foreground, each.backdrop)]
        cells = np.where(np.isin(terrain, covered), terrain, by_corner[0].backdrop)
        dual = _dual_grid(cells, by_corner, rng)
        found += [
            TileLayer("corners", dual, is_dual=True),
            TileLayer("details", np.where(np.isin(shown, covered), 0, gids)),
        ]
        for wang in (each for each in by_corner if each.is_clear and each.backdrop != FREE):
            # A square tile would show through the rounded corners above it.
            gids[np.isin(shown, list(wang.foreground)) & _hidden_by(dual)] = plain[wang.backdrop]
    return [layer for layer in found if layer.gids.any()]


def _outline(
    gids: Ints, region: Flags, cells: Flags, tile: int, wang: WangSet, rng: np.random.Generator
) -> None:
    """Give each of ``cells`` the piece that best joins it to the rest of ``region``."""
    if not (pieces := [piece for piece in wang.pieces if piece.tile == tile]):
        return
    # A mass of wall goes on beyond the map, but a fence ends there.
    padded = np.pad(region, 1, "edge" if wang.kind == "mixed" else "constant")
    rows, columns = np.nonzero(cells)
    joins = np.stack([padded[rows + 1 + dy, columns + 1 + dx] for dy, dx in _NEIGHBOURS], 1)
    joins[:, 1::2] &= joins[:, ::2] & np.roll(joins[:, ::2], -1, 1)
    places, sides = PLACES[wang.kind], np.array([piece.sides for piece in pieces])
    for pattern in np.unique(joins, axis=0):
        wanted = np.where(pattern, tile, wang.backdrop)
        costs = (sides != wanted)[:, places] @ _WEIGHTS[places]
        # With no piece for a lone cell, the plain tile looks better than the end of a wall.
        if costs.min() and (wanted == wang.backdrop).all():
            continue
        alike = (joins == pattern).all(1)
        best = [pieces[index] for index in np.flatnonzero(costs == costs.min())]
        gids[rows[alike], columns[alike]] = _choose(best, alike.sum(), rng)


def _dual_grid(cells: Levels, sets: Sequence[WangSet], rng: np.random.Generator) -> Ints:
    """Return a tile for each point at which four cells meet, or 0 where the sets have none.

    Drawn in the cells themselves, a corner set would lose thin walls or else narrow corridors.
    """
    pieces: defaultdict[Sides, list[Piece]] = defaultdict(list)
    for wang in sets:
        for piece in wang.pieces:
            if piece.tile in (corners := piece.sides[PLACES["corner"]]):
                pieces[corners].append(piece)
    meeting = np.stack([cells[:-1, 1:], cells[1:, 1:], cells[1:, :-1], cells[:-1, :-1]], -1)
    gids = np.zeros(cells.shape, np.int64)
    for pattern in np.unique(meeting.reshape(-1, 4), axis=0).tolist():
        if fitting := pieces.get(tuple(pattern)):
            alike = (meeting == pattern).all(-1)
            gids[:-1, :-1][alike] = _choose(fitting, alike.sum(), rng)
    return gids


def _hidden_by(dual: Ints) -> Flags:
    """Return the cells that have a tile of the dual grid over each quarter."""
    drawn = np.pad(dual > 0, [(1, 0), (1, 0)])
    hidden: Flags = drawn[1:, 1:] & drawn[:-1, 1:] & drawn[1:, :-1] & drawn[:-1, :-1]
    return hidden


def _choose(pieces: Sequence[Piece], count: int, rng: np.random.Generator) -> Ints:
    """Draw global ids among pieces that fit equally, by their tiles' Probability."""
    upright = [piece for piece in pieces if not piece.is_flipped] or pieces
    chances = np.array([piece.probability for piece in upright]).clip(1e-12, 1e12)
    return rng.choice([piece.id + 1 for piece in upright], count, p=chances / chances.sum())
