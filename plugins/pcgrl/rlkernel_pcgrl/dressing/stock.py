"""The examples' cells, indexed for copying. A *stack* is what one cell has on all layers."""

import functools
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
import scipy
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.dressing import seams
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject, Project
from rlkernel_pcgrl.rules.items import neighbours
from rlkernel_pcgrl.rules.tiles import Legend

OUTSIDE = 0
"""The stack beyond a map's edge."""
_LOOSEST_FIXTURE = 6
"""An object with more cells than this for each solid one is a zone, and no house or tree."""


@attrs.frozen(eq=False, slots=False)
class Stock:
    legend: Legend
    ids: Ints
    """The stack in each cell of the examples, laid one below another with ``OUTSIDE`` between."""
    spans: Sequence[tuple[slice, slice]]
    """The rows and columns of each example in ``ids``."""
    layers: Ints
    """``(S, L)``: each stack's codes."""
    tiles: Levels
    """``(S,)``: the game's tile for each."""
    objects: dict[int, list[MapObject]]
    """What stands on a stack, as if that were at 0, 0. Such a stack occurs once."""
    seams: NDArray[np.uint8]
    in_prop: Flags

    @classmethod
    def learn(cls, project: Project, legend: Legend) -> Self:
        examples, spans, top = project.examples, [], 1
        for each in examples:
            height, width = each.terrain.shape
            spans.append((slice(top, top + height), slice(1, 1 + width)))
            top += height + 1
        depth, width = len(examples[0].layers), max(span[1].stop for span in spans) + 1
        # After the layers come the tile, a fixture's mark and an object's.
        cells, standing = np.full((top, width, depth + 3), -1, np.int64), []
        for each, span in zip(examples, spans, strict=True):
            marks = np.zeros((2, *each.terrain.shape), np.int64)
            for thing in filter(functools.partial(_is_on, each), each.objects):
                x, y = thing.cell
                standing.append(((span[0].start + y, 1 + x), thing.moved(-x, -y)))
                marks[1, y, x] = len(standing)
                body = _body(thing, np.isin(each.terrain, legend.solid))
                marks[0, body] = len(standing) * body.size + np.flatnonzero(body)
            cells[span] = np.moveaxis(np.concatenate([each.layers, [each.terrain], marks]), 0, -1)
        stacks, ids = np.unique(cells.reshape(-1, depth + 3), axis=0, return_inverse=True)
        ids, tiles = ids.reshape(top, width), stacks[:, depth].astype(np.int8)
        objects: dict[int, list[MapObject]] = {}
        for cell, thing in standing:
            objects.setdefault(int(ids[cell]), []).append(thing)

        def places(layer: int, codes: Ints) -> Ints:
            if layer < depth:
                return project.atlas_places(layer, codes.clip(0))
            return np.full((len(codes), 3), -1)

        joined = np.delete(stacks, [depth, depth + 2], axis=1)
        graded = seams.grade(ids, joined, np.isin(tiles, legend.solid), places)
        return cls(legend, ids, spans, stacks[:, :depth], tiles, objects, *graded)

    @functools.cached_property
    def counts(self) -> Ints:
        """``(S,)``: how often the examples have each stack."""
        return np.bincount(self.ids.ravel())

    @functools.cached_property
    def fronts(self) -> Flags:
        """``(S,)``: the solid parts of props that a player can always walk up to from below.

        Nothing says which of a house's tiles is its door, so all of its front must be in reach.
        """
        fronts = self.in_prop & np.isin(self.tiles, self.legend.solid)
        fronts[self.ids[:-1][~self._in_reach[1:]]] = False
        return fronts

    @functools.cached_property
    def landings(self) -> Flags:
        """``(S,)``: the parts of props, such as a pier, on which an item stands in reach."""
        landings = np.zeros(len(self.tiles), bool)
        for stack, things in self.objects.items():
            landings[stack] = self.in_prop[stack] and any(t.tile is not None for t in things)
        landings[self.ids[~self._in_reach]] = False
        return landings

    @functools.cached_property
    def least_reach(self) -> float:
        """The least share of an example's passable cells that its largest region has."""
        is_passable = np.isin(self.tiles, self.legend.passable)[self.ids]
        shares = [self._in_reach[s].sum() / max(1, is_passable[s].sum()) for s in self.spans]
        return float(min(shares))

    @functools.cached_property
    def _in_reach(self) -> Flags:
        in_reach = np.zeros(self.ids.shape, bool)
        for span in self.spans:
            in_reach[span] = self.regions(self.ids[span])[1]
        return in_reach

    @functools.cached_property
    def settings(self) -> dict[int, Ints]:
        """For each object's ``original``, by its id: its box and the cells beside that.

        A cell is 1 if it is solid, -1 if it is not, and 0 if it is a corner or off the map.
        """
        signs = np.where(np.isin(self.tiles, self.legend.solid), 1, -1)
        settings = {}
        for span in self.spans:
            stacks = self.ids[span]
            for thing in self.artwork(stacks).objects:
                left, top, width, height = thing.box
                y, x = np.mgrid[top - 1 : top + height + 1, left - 1 : left + width + 1]
                setting = scipy.ndimage.map_coordinates(signs[stacks], [y, x], order=0)
                setting[:: height + 1, :: width + 1] = 0
                settings[id(thing.original)] = setting
        return settings

    def regions(self, stacks: Ints) -> tuple[Ints, Flags]:
        """Number a map's passable regions from 1, and return them with the cells of the largest."""
        regions, _ = scipy.ndimage.label(np.isin(self.tiles[stacks], self.legend.passable))
        return regions, regions == 1 + np.bincount(regions.ravel(), minlength=2)[1:].argmax()

    def artwork(self, stacks: Ints) -> Artwork:
        """Return the map of ``(height, width)`` stacks, with the objects that stand on them."""
        objects = [
            thing.moved(x, y)
            for y, x in np.argwhere(np.isin(stacks, list(self.objects))).tolist()
            for thing in self.objects[stacks[y, x]]
        ]
        return Artwork(np.moveaxis(self.layers[stacks], -1, 0), self.tiles[stacks], objects)


def _is_on(artwork: Artwork, thing: MapObject) -> bool:
    (x, y), (height, width) = thing.cell, artwork.terrain.shape
    return 0 <= x < width and 0 <= y < height


def _body(thing: MapObject, is_solid: Flags) -> Flags:
    """Return the cells that must move with an object, as a house's collision box does with it.

    They are its whole box, if that has solid cells and none of those touches one outside it.
    """
    left, top, width, height = thing.box
    box = np.zeros_like(is_solid)
    box[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = True
    inside = box & is_solid
    is_own = inside.any() and not neighbours(is_solid & ~box)[inside].any()
    is_fixture = is_own and box.sum() <= _LOOSEST_FIXTURE * inside.sum()
    return box & is_fixture
