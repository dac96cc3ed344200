"""A model of the examples' terrain, which samples whole maps and windows of them again."""

import itertools
from collections.abc import Collection, Sequence

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE
from rlkernel_pcgrl.style import wfc, windows
from rlkernel_pcgrl.style.windows import Distribution

MAX_PATTERNS = 4000
_NOVELTY = 0.08
"""A window is too large if more than this share of an example's are in no other example."""
_FLIP_TOLERANCE = 1.2
_ANY_ALTITUDE = 0.01
"""Under gravity, how much a pattern counts at the heights where no example has it."""
_ROUNDS, _ROUND_CELLS, _STEP, _PRIOR_USES = 32, 5000, 0.15, 4
_WIDEST_SAMPLE = 64


@attrs.frozen(eq=False)
class TerrainModel:
    flips: Sequence[tuple[int, int]]
    """The steps, 1 or -1, by which the rows and columns of an example may be read."""
    patterns: wfc.Patterns
    known: Distribution
    """Of the examples' windows, with the ring of cells outside them."""
    wider: Distribution
    """The same for windows a cell wider, which sampling does not see."""
    outside: int
    filler: int
    """The tile for a cell that no pattern covers."""
    stretch: int
    """An edit's height over its width. Under gravity, ground must be rebuilt from the bottom."""

    @classmethod
    def learn(
        cls, game: Game, terrains: Sequence[Levels], writable: Collection[int]
    ) -> "TerrainModel":
        outside = len(game.legend)
        flips = list(itertools.product(*_symmetries(game, terrains)))
        families = [[level[::y, ::x] for y, x in flips] for level in terrains]
        side = game.style.window or _window_side(families)
        padded = [np.pad(each, 1, constant_values=outside) for each in itertools.chain(*families)]
        patterns = _patterns(padded, side, outside, writable, game.movement.gravity)
        counts = np.bincount(
            np.concatenate([level.ravel() for level in terrains]), minlength=outside
        )
        filler = max(writable, key=lambda tile: counts[tile])
        known, wider = Distribution.of(padded, side), Distribution.of(padded, side + 1)
        model = cls(flips, patterns, known, wider, outside, filler, 1 + game.movement.gravity)
        # Under gravity, the weights for each height already keep the examples' shares.
        return model if game.movement.gravity else model._calibrated([t.shape for t in terrains])

    def _calibrated(self, shapes: Sequence[tuple[int, ...]]) -> "TerrainModel":
        """Refit the weights, so that samples of these shapes use patterns as the examples do.

        A row is drawn without regard to those above it, which favours patterns that always fit.
        This is stochastic moment matching, with the later rounds averaged (Polyak averaging).
        """

        def weighted(logs: Floats) -> "TerrainModel":
            weights = self.patterns.weights * np.exp(logs)
            return attrs.evolve(self, patterns=self.patterns._replace(weights=weights))

        blanks = [np.full(np.minimum(each, _WIDEST_SAMPLE), FREE, np.int8) for each in shapes]
        draws, logs = enumerate(itertools.cycle(blanks)), [np.zeros(len(self.known.shares))]
        samples = max(1, _ROUND_CELLS * len(blanks) // sum(each.size for each in blanks))
        for _ in range(_ROUNDS):
            model, these = weighted(logs[-1]), itertools.islice(draws, min(samples, _ROUNDS))
            uses = np.sum([self.uses(self.places(model.sample(b, seed))) for seed, b in these], 0)
            wanted = self.known.shares * uses.sum()
            error = (wanted - uses) / (np.maximum(wanted, uses) + _PRIOR_USES)
            logs.append(logs[-1] + _STEP * error)
        return weighted(np.mean(logs[_ROUNDS // 2 :], 0))

    def mirrored(self, terrains: Sequence[Levels]) -> list[Levels]:
        """Return each terrain, with its mirror images that are in the same style."""
        return [each[::y, ::x] for each in terrains for y, x in self.flips]

    @property
    def side(self) -> int:
        return self.known.side

    def sample(self, sketch: Levels, seed: int) -> Levels:
        """Fill the ``FREE`` cells of a ``(height, width)`` sketch. The rest may be off style."""
        canvas = self._padded(sketch)
        if min(canvas.shape) >= self.side:
            pinned = np.pad(sketch != FREE, 1)
            near_pins = np.asarray(sliding_window_view(pinned, (self.side,) * 2).any((2, 3)))
            wfc.fill(
                canvas, self.patterns, near_pins, 0, np.zeros(len(self.known.shares)), True, seed
            )
        return np.where(canvas == FREE, np.int8(self.filler), canvas)[1:-1, 1:-1]

    def places(self, terrain: Levels) -> Ints:
        """Return the pattern at each place of the padded terrain, or -1 where it is off style."""
        hashes = windows.hashes(self._padded(terrain), self.side)
        return windows.indices(self.known, hashes.ravel()).reshape(hashes.shape)

    def divergence(self, terrain: Levels) -> float:
        """Return how far the terrain's ``wider`` windows are from the examples', from 0 to 1."""
        hashes = windows.hashes(self._padded(terrain), self.wider.side)
        return windows.divergence(self.wider, windows.indices(self.wider, hashes.ravel()))

    def overuse(self, terrain: Levels) -> Floats:
        """Return how much the ``wider`` window round each cell adds to the ``divergence``.

        It is 0.5 for a window that the terrain uses as often as the examples do, and 1 for one that
        they lack.
        """
        hashes = windows.hashes(self._padded(terrain), self.wider.side)
        found = windows.indices(self.wider, hashes.ravel())
        uses = windows.counts(found, len(self.wider.shares))
        ratios = np.append(uses / (uses + self.wider.shares * max(1, len(found))), 1)
        out, margin = np.full(terrain.shape, 0.5, np.float32), (self.wider.side - 3) // 2
        rows, columns = hashes.shape
        out[margin : margin + rows, margin : margin + columns] = ratios[found].reshape(hashes.shape)
        return out

    def resample(
        self, terrain: Levels, places: Ints, pinned: Flags, edit: Sequence[int], seed: int
    ) -> Levels | None:
        """Apply an ``edit``: write a tile in a cell, and sample those within a radius to fit it.

        Return the new terrain, or ``None`` if nothing in the style was found to fit.
        """
        cell, tile, radius = edit
        if not places.size:
            return None
        y, x = divmod(cell, terrain.shape[1])
        rows, columns = (
            slice(max(0, at - reach), at + reach + 1)
            for at, reach in ((y, self.stretch * radius), (x, radius))
        )
        whole = self._padded(terrain)
        inner = whole[1:-1, 1:-1]
        inner[rows, columns][~pinned[rows, columns]] = FREE
        inner[y, x] = tile
        top, left = (max(0, span.start + 2 - self.side) for span in (rows, columns))
        context = slice(top, rows.stop + self.side), slice(left, columns.stop + self.side)
        redone = places[top : rows.stop + 1, left : columns.stop + 1]
        uses = self.uses(places) - self.uses(redone.copy())
        canvas, altitude = whole[context].copy(), max(0, len(places) - rows.stop - 1)
        if not wfc.fill(canvas, self.patterns, redone < 0, altitude, uses, False, seed):
            return None
        whole[context] = canvas
        return np.where(inner == FREE, terrain, inner)

    def uses(self, places: Ints) -> Floats:
        """Count each pattern among ``places``."""
        return windows.counts(places, len(self.known.shares))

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
    counts = np.bincount(ids).astype(float)
    by_band = counts[None]
    if gravity:
        altitudes = np.concatenate([np.arange(len(v))[::-1].repeat(v.shape[1]) for v in views])
        by_band = _ANY_ALTITUDE * by_band.repeat(bands := altitudes.max() + 1, axis=0) / bands
        np.add.at(by_band, (altitudes, ids), 1)
    holds = tiles[..., None] == np.arange(outside + 2)
    holds[..., FREE] = np.isin(tiles, list(writable))
    overlaps = _ids(tiles[:, :, 1:], tiles[:, :, :-1])
    right, below = np.equal.outer(*overlaps), np.equal.outer(*_ids(tiles[:, 1:], tiles[:, :-1]))
    return wfc.Patterns(
        tiles,
        counts / counts.sum(),
        _chain_factors(tiles, by_band, outside),
        overlaps,
        np.stack([_bitsets(each) for each in (right, right.T, below, below.T)]),
        _bitsets(np.moveaxis(holds, 0, -1)),
    )


def _chain_factors(tiles: Levels, counts: Floats, outside: int) -> Floats:
    """Return the ``(bands, P)`` factors whose product along a row is its chance given those below.

    That is the chance of a pattern's last column given its others, over the same for its lower
    rows alone. At the bottom and left edges of a level, nothing is given on that side.
    """

    def marginal(parts: Levels, absent: Flags) -> Floats:
        (ids,) = _ids(parts)
        totals = np.array([np.bincount(ids, band)[ids] for band in counts])
        return np.where(absent, 1, totals)

    at_bottom, at_left = (tiles[:, -1] == outside).all(1), (tiles[:, :, 0] == outside).all(1)
    lower, left = marginal(tiles[:, 1:], at_bottom), marginal(tiles[:, :, :-1], at_left)
    return counts * marginal(tiles[:, 1:, :-1], at_bottom | at_left) / (lower * left)


def _ids(*stacks: Levels) -> Ints:
    """Return ``(stacks, P)`` numbers for ``(P, ...)`` stacks, equal where the parts are."""
    parts = np.concatenate(stacks).reshape(len(stacks) * len(stacks[0]), -1)
    return np.unique(parts, axis=0, return_inverse=True)[1].reshape(len(stacks), -1)


def _bitsets(flags: Flags) -> Ints:
    """Pack the last axis into 64-bit words."""
    whole_words = np.pad(flags, [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)])
    return np.ascontiguousarray(np.packbits(whole_words, axis=-1, bitorder="little")).view("<i8")
