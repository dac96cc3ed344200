"""A model of the examples' terrain, which samples whole maps and windows of them again."""

import itertools
from collections.abc import Collection, Sequence
from typing import Self

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE
from rlkernel_pcgrl.style import wfc, windows
from rlkernel_pcgrl.style.windows import Distribution

MAX_PATTERNS = 4000
_NOVELTY = 0.08
"""A window is too large if more than this share of an example's are in no other example."""
_FLIP_TOLERANCE = 1.2
_CALIBRATION_STEPS = 0.5, 0.15, 12
"""The first and last step size, and the number of steps."""
_CALIBRATION_CELLS = 8000
_ANY_ALTITUDE = 0.01
"""Under gravity, how much a pattern counts at the heights where no example has it."""


@attrs.frozen(eq=False)
class TerrainModel:
    examples: Sequence[Levels]
    """Their terrain, with the mirror images that are in the same style."""
    patterns: wfc.Patterns
    known: Distribution
    """Of the examples' windows, with the ring of cells outside them."""
    outside: int
    filler: int
    """The tile for a cell that no pattern covers."""

    @classmethod
    def learn(cls, game: Game, terrains: Sequence[Levels], writable: Collection[int]) -> Self:
        outside = len(game.legend)
        flips = list(itertools.product(*_symmetries(game, terrains)))
        families = [[level[::y, ::x] for y, x in flips] for level in terrains]
        examples = list(itertools.chain(*families))
        side = game.style.window or _window_side(families)
        padded = [np.pad(level, 1, constant_values=outside) for level in examples]
        patterns = _patterns(padded, side, outside, writable, game.movement.gravity)
        counts = np.bincount(np.concatenate([level.ravel() for level in terrains]), minlength=outside)
        filler = max(writable, key=lambda tile: counts[tile])
        model = cls(examples, patterns, Distribution.of(padded, side), outside, filler)
        return model._calibrated()

    def _calibrated(self) -> Self:
        """Reweigh the patterns until samples hold them as often as the examples do.

        Weights that are plain counts give too much of whatever fits most easily, such as blank rock.
        This is iterative proportional fitting, on samples.
        """
        model = self
        shape = np.minimum(np.median([each.shape for each in self.examples], 0).astype(int), 48)
        blank, seeds = np.full(shape, FREE, np.int8), itertools.count()
        for step in np.linspace(*_CALIBRATION_STEPS):
            count = -(-_CALIBRATION_CELLS // blank.size)
            samples = [self._padded(model.sample(blank, next(seeds))) for _ in range(count)]
            found = windows.indices(self.known, windows.pooled(samples, self.side))
            counts = np.bincount(found + 1, minlength=len(self.known.shares) + 1)[1:]
            ratios = (self.known.shares * len(found) + 2) / (counts + 2)
            weights = model.patterns.weights * ratios**step
            model = attrs.evolve(model, patterns=self.patterns._replace(weights=weights))
        return model

    @property
    def side(self) -> int:
        return self.known.side

    def sample(self, sketch: Levels, seed: int) -> Levels:
        """Fill the ``FREE`` cells of a ``(height, width)`` sketch. Other cells need not be in style."""
        canvas = self._padded(sketch)
        if min(canvas.shape) >= self.side:
            pinned = np.pad(sketch != FREE, 1)
            near_pins = sliding_window_view(pinned, (self.side, self.side)).any((2, 3))
            wfc.fill(canvas, self.patterns, near_pins, 0, True, seed)
        return np.where(canvas == FREE, np.int8(self.filler), canvas)[1:-1, 1:-1]

    def resample(
        self, terrain: Levels, pinned: Flags, cell: int, tile: int, radius: int, seed: int
    ) -> Levels | None:
        """Write ``tile`` in ``cell``, and sample the cells within ``radius`` again to fit it.

        Return the new terrain, or ``None`` if nothing in the style was found to fit.
        """
        (y, x), margin = divmod(cell, terrain.shape[1]), self.side - 1
        whole = self._padded(terrain)
        if min(whole.shape) < self.side:
            return None
        rows, columns = (slice(max(0, at - radius), at + radius + 1) for at in (y, x))
        context = tuple(slice(max(0, s.start + 1 - margin), s.stop + 1 + margin) for s in (rows, columns))
        before = windows.hashes(whole[context].copy(), self.side)
        off_style = (windows.indices(self.known, before.ravel()) < 0).reshape(before.shape)
        inner = whole[1:-1, 1:-1]
        inner[rows, columns][~pinned[rows, columns]] = FREE
        inner[y, x] = tile
        canvas = whole[context].copy()
        altitude = max(0, len(whole) - context[0].stop)
        if not wfc.fill(canvas, self.patterns, off_style, altitude, False, seed):
            return None
        whole[context] = canvas
        return np.where(inner == FREE, terrain, inner)

    def _padded(self, terrain: Levels) -> Levels:
        padded = np.full((terrain.shape[0] + 2, terrain.shape[1] + 2), self.outside, np.int8)
        padded[1:-1, 1:-1] = terrain
        return padded


def _symmetries(game: Game, terrains: Sequence[Levels]) -> tuple[list[int], list[int]]:
    """Return the steps, 1 and perhaps -1, by which rows and columns may be read.

    A mirror image must put no two tiles side by side that no example does, as a pipe's halves
    would be, and be about as near the other examples as its original is.
    """

    def keeps_style(y: int, x: int) -> bool:
        flipped = [level[::y, ::x] for level in terrains]
        if not game.style.mirror or not _pairs(flipped) <= _pairs(terrains):
            return False
        own = mirrored = 0.0
        for each in range(min(len(terrains), 10) if len(terrains) > 1 else 0):
            others = Distribution.of([*terrains[:each], *terrains[each + 1 :]], 3)
            own += others.distance([terrains[each]])
            mirrored += others.distance([flipped[each]])
        return mirrored <= _FLIP_TOLERANCE * own

    upside_down = not game.movement.gravity and keeps_style(-1, 1)
    return [1, -1][: 1 + upside_down], [1, -1][: 1 + keeps_style(1, -1)]


def _pairs(terrains: Sequence[Levels]) -> set[tuple[int, int]]:
    """Return the pairs of tiles that are neighbours, each with its axis."""
    return {
        (axis, pair)
        for level in terrains
        for axis, lines in enumerate([level.astype(int), level.T.astype(int)])
        for pair in np.unique(lines[:-1] * 64 + lines[1:]).tolist()
    }


def _window_side(families: Sequence[Sequence[Levels]]) -> int:
    """Choose 4 if the examples share most windows of that size, since rare ones lead to copies."""

    def suits(side: int, novelty: float) -> bool:
        each = [windows.pooled(family, side) for family in families]
        distinct, holders = np.unique(np.concatenate([*map(np.unique, each)]), return_counts=True)
        unshared = np.isin(np.concatenate(each), distinct[holders == 1])
        return 0 < len(distinct) <= MAX_PATTERNS and unshared.mean() <= novelty

    return 4 if suits(4, _NOVELTY) else 3 if suits(3, 1) else 2


def _patterns(
    padded: Sequence[Levels], side: int, outside: int, writable: Collection[int], gravity: bool
) -> wfc.Patterns:
    views = [sliding_window_view(each, (side, side)) for each in padded if min(each.shape) >= side]
    every = np.concatenate([view.reshape(-1, side, side) for view in views])
    _, firsts, ids = np.unique(windows.pooled(padded, side), return_index=True, return_inverse=True)
    tiles = every[firsts]
    weights = np.bincount(ids)[None].astype(float)
    if gravity:
        altitudes = np.concatenate([np.arange(len(v))[::-1].repeat(v.shape[1]) for v in views])
        weights = _ANY_ALTITUDE * weights.repeat(bands := altitudes.max() + 1, axis=0) / bands
        np.add.at(weights, (altitudes, ids), 1)
    holds = tiles[..., None] == np.arange(outside + 2)
    holds[..., FREE] = np.isin(tiles, list(writable))
    right, below = _fits(tiles[:, :, 1:], tiles[:, :, :-1]), _fits(tiles[:, 1:], tiles[:, :-1])
    fitting = np.stack([_bitsets(each) for each in (right, right.T, below, below.T)])
    return wfc.Patterns(tiles, weights, fitting, _bitsets(np.moveaxis(holds, 0, -1)))


def _fits(first: Levels, second: Levels) -> Flags:
    """Return a ``(P, P)`` table of which parts in one ``(P, ...)`` stack equal those in another."""
    parts = np.concatenate([first, second]).reshape(2 * len(first), -1)
    ids = np.unique(parts, axis=0, return_inverse=True)[1].reshape(2, -1)
    return np.equal.outer(*ids)


def _bitsets(flags: Flags) -> Ints:
    """Pack the last axis into 64-bit words."""
    whole_words = np.pad(flags, [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)])
    return np.ascontiguousarray(np.packbits(whole_words, axis=-1, bitorder="little")).view("<i8")
