"""A map that is being pieced together from the examples' cells."""

import functools

import attrs
import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.dressing import annealing
from rlkernel_pcgrl.dressing.seams import Seam
from rlkernel_pcgrl.dressing.stock import OUTSIDE, Stock
from rlkernel_pcgrl.rules.tiles import FREE
from rlkernel_pcgrl.style import windows

ANY = -1
"""The set of all tiles."""
_COUNT_WEIGHT, _COPY_COST, _RARE = 0.5, 0.5, 3
_OTHER_EXAMPLES, _SPREAD, _BLUR = 0.1, 0.5, 5
_MOVES, _MENDING_MOVES, _MENDING_ROUNDS, _MOST_MENDING = 90, 100, 6, 40_000
"""Moves are for each cell, but for the last, which is for each round."""
_PLAIN_CELLS = 0.15
"""How much of a cell's moves are spent for one of the commonest stack."""
_BLOCK, _BLOCK_CHOICES = 8, 4000


@functools.lru_cache(4)
def _source(stock: Stock) -> tuple[annealing.Source, Ints]:
    """Return the stock as the kernel takes it, and the window of each cell of ``by_window``."""
    stacks, keys = stock.ids.ravel(), _windows(stock.tiles[stock.ids])
    by_stack, by_window = stacks.argsort(kind="stable"), keys.argsort(kind="stable")
    firsts, tiles = np.r_[0, stock.counts.cumsum()], stock.tiles.clip(0)
    width = stock.ids.shape[1]
    source = annealing.Source(stacks, width, tiles, stock.seams, by_stack, firsts, by_window)
    return source, keys[by_window]


def _windows(tiles: Levels) -> Ints:
    return windows.hashes(np.pad(tiles, 1, constant_values=FREE), 3).ravel()


@attrs.define(eq=False)
class Quilt:
    stock: Stock
    rng: np.random.Generator
    level: Levels
    """``(height, width)``: the game's tiles that are asked for, or ``FREE``."""
    allowed: Ints
    """``(height, width)`` sets of the tiles that will do in each cell."""
    _stacks: Ints = attrs.field(init=False)
    _origins: Ints = attrs.field(init=False)
    _counts: Floats = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self._counts = self._draw_counts()
        plain = np.full(self.level.shape, self._counts[: len(self.stock.tiles)].argmax())
        self._stacks = np.pad(plain, 1, constant_values=OUTSIDE)
        self._origins = np.zeros_like(self._stacks)

    @property
    def stacks(self) -> Ints:
        """``(height, width)``, which may be written to."""
        return self._stacks[1:-1, 1:-1]

    @property
    def seams(self) -> Ints:
        """``(height, width)``: the worst ``Seam`` round each cell."""
        ids, (across, down) = self._stacks, self.stock.seams
        beside, above = across[ids[1:-1, :-1], ids[1:-1, 1:]], down[ids[:-1, 1:-1], ids[1:, 1:-1]]
        worst: Ints = np.max([beside[:, :-1], beside[:, 1:], above[:-1], above[1:]], axis=0)
        return worst

    @property
    def misfit(self) -> float:
        """The share of cells that have a broken seam, plus 1 if any prop is cut."""
        seams = self.seams
        return float((seams >= Seam.BROKEN).mean() + (seams.max() == Seam.CUT))

    def _draw_counts(self) -> Floats:
        """Draw the ``Aims.counts``.

        One example, and some parts of it, count for more than the rest, so that maps differ in what
        they hold.
        """
        stock, rng = self.stock, self.rng
        span = stock.spans[int(rng.integers(len(stock.spans)))]
        noise = scipy.ndimage.gaussian_filter(rng.normal(size=stock.ids[span].shape), _BLUR)
        emphasis = np.exp(_SPREAD * noise / np.sqrt(np.square(noise).mean()))
        shares = _OTHER_EXAMPLES * (stock.ids != OUTSIDE) / np.count_nonzero(stock.ids)
        shares[span] += emphasis / emphasis.sum()
        tiles = stock.tiles.clip(0)[stock.ids]
        asked = np.bincount(self.level[self.level != FREE], minlength=len(stock.legend))
        drawn = np.bincount(tiles.ravel(), shares.ravel(), len(stock.legend))
        scales = np.count_nonzero(self.level == FREE) / drawn.sum() + asked / drawn.clip(1e-9)
        amounts = (shares * scales[tiles]).ravel()
        return annealing.tally(stock.ids.ravel(), stock.ids.shape[1], self._ranks, amounts)

    @property
    def _ranks(self) -> Ints:
        ranks = (-self.stock.counts[1:]).argsort(kind="stable").argsort()
        return np.insert(ranks, OUTSIDE, annealing.RANKS).clip(max=annealing.RANKS - 1)

    def copy_blocks(self, size: tuple[int, int] | None) -> None:
        """Cover the map with the blocks of the examples that best match ``level``.

        With a ``size``, they are the rooms of a grid.
        """
        stock, (width, height) = self.stock, size or (_BLOCK, _BLOCK)
        corners = (
            np.concatenate(
                [
                    np.mgrid[rows.start : rows.stop : height, columns.start : columns.stop : width]
                    .reshape(2, -1)
                    .T
                    for rows, columns in stock.spans
                ]
            )
            if size
            else np.argwhere(stock.ids != OUTSIDE)
        )
        corners = self.rng.permutation(corners)[:_BLOCK_CHOICES]
        ids = np.pad(stock.ids, [(0, height), (0, width)], constant_values=OUTSIDE)
        blocks = sliding_window_view(ids, (height, width))[*corners.T]
        sets = np.where(blocks == OUTSIDE, 0, np.int64(1) << stock.tiles.clip(0)[blocks])
        for top in range(0, len(self.level), height):
            for left in range(0, self.level.shape[1], width):
                part = np.s_[top : top + height, left : left + width]
                rows, columns = self.allowed[part].shape
                fits = (sets[:, :rows, :columns] & self.allowed[part]) != 0
                best = fits.sum((1, 2)).argmax()
                np.copyto(self.stacks[part], blocks[best, :rows, :columns], where=fits[best])

    def synthesise(self, effort: float = 1, *, is_new: bool) -> None:
        """Anneal the whole map. If it ``is_new``, copying much of an example has a cost."""
        self._obey()
        plain = self._counts[: len(self.stock.tiles)].max()
        moves = effort * _MOVES * (self.level.size - (1 - _PLAIN_CELLS) * plain)
        self._anneal(np.ones(self.level.shape, bool), int(moves), 0, _COPY_COST * is_new)

    def mend(self) -> None:
        """Anneal round the seams that are broken."""
        self._obey()
        for _ in range(_MENDING_ROUNDS):
            if not (broken := self.seams >= Seam.BROKEN).any():
                break
            near = scipy.ndimage.binary_dilation(broken)
            self._anneal(near, min(_MOST_MENDING, _MENDING_MOVES * int(near.sum())), 0.4, 0)

    def _obey(self) -> None:
        """Give each cell whose tile is not allowed the stack that best joins its neighbours."""
        stock, ids, (across, down) = self.stock, self._stacks, self.stock.seams
        sets = np.r_[0, np.int64(1) << stock.tiles[1:]]
        for y, x in (np.argwhere(sets[self.stacks] & self.allowed == 0) + 1).tolist():
            if not len(choices := np.flatnonzero(sets & self.allowed[y - 1, x - 1])):
                name = stock.legend.names[self.level[y - 1, x - 1]]
                raise rlkernel.InputError(
                    f"no example has a {name}, so there is no art for it; paint one in an example, "
                    "or add `style: {art: false}` to the game"
                )
            round_it = [across[ids[y, x - 1], choices], across[choices, ids[y, x + 1]]]
            round_it += [down[ids[y - 1, x], choices], down[choices, ids[y + 1, x]]]
            costs = np.square(round_it).sum(0) - stock.counts[choices] / stock.ids.size
            ids[y, x] = choices[costs.argmin()]

    def _anneal(self, cells: Flags, moves: int, begin: float, copy_cost: float) -> None:
        source, keys = _source(self.stock)
        own = _windows(np.pad(self.level, 1, constant_values=FREE))
        alike = np.column_stack([keys.searchsorted(own), keys.searchsorted(own, "right")])
        alike[np.pad(self.level == FREE, 1).ravel()] = 0
        allowed = np.pad(self.allowed, 1).ravel()
        canvas = annealing.Canvas(
            self._stacks.ravel(), self._stacks.shape[1], self._origins.ravel(), allowed, alike
        )
        copying = np.sqrt(copy_cost * np.minimum(1, _RARE / self.stock.counts))
        copying[OUTSIDE] = 0
        weights = _COUNT_WEIGHT / (self._counts + 1)
        pairs = weights[len(copying) :].reshape(2, annealing.RANKS, -1)
        pairs[:, -1] = pairs[..., -1] = 0
        aims = annealing.Aims(self._counts, weights, self._ranks, copying)
        seed = int(self.rng.integers(1 << 32))
        annealing.anneal(source, canvas, aims, np.flatnonzero(np.pad(cells, 1)), moves, begin, seed)
