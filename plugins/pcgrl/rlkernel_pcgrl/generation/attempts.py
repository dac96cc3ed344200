"""Making attempts at a request, and keeping those that fill it."""

import itertools
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.generation import curve
from rlkernel_pcgrl.generation.curve import Spans
from rlkernel_pcgrl.generation.novelty import Dissimilar, Distinct
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.play import Maker

PATIENCE = 8
"""Generation gives up after this many batches in a row bring no new level."""


@attrs.frozen(eq=False)
class Attempts:
    request: Request
    make: Maker
    batch: int
    """Levels made at once. It does not depend on how many are wanted, so more extend fewer."""
    generator: np.random.Generator

    def take(self, count: int, *, raw: bool) -> list[Level]:
        return self.raw(count) if raw else self.verified(count)

    def raw(self, count: int) -> list[Level]:
        """One attempt for each place on the curve, judged against its own target."""
        bands = curve.bands(self.request.spans, count)
        aims = itertools.cycle(band.spans for band in bands for _ in range(band.wanted))
        batches = (list(itertools.islice(aims, self.batch)) for _ in itertools.count())
        levels = (level for each in batches for level in self._attempt(each, verified=False))
        return list(itertools.islice(levels, count))

    def verified(self, count: int) -> list[Level]:
        """Levels that meet every goal, in the order of the curve, as many as can be found."""
        request, bands = self.request, curve.bands(self.request.spans, count)
        novelty = (
            Dissimilar(request.task.rules.legend, request.task.shape, request.free_cells)
            if request.spans
            else Distinct()
        )
        barren = turn = 0
        while still_open := [band for band in bands if band.is_open]:
            if barren >= max(PATIENCE * self.batch, len(still_open)):
                break
            aims = [still_open[(turn + n) % len(still_open)].spans for n in range(self.batch)]
            barren, turn = barren + self.batch, turn + self.batch
            # A level that missed its own target may still suit another band.
            for level in self._attempt(aims, verified=True):
                band = next((band for band in still_open if band.takes(level.stats)), None)
                if band and novelty.admit(level.map):
                    band.levels.append(level)
                    barren = 0
        return [level for band in bands for level in sorted(band.levels, key=self._place)]

    def _place(self, level: Level) -> list[int]:
        return [level.stats[name] for name in self.request.spans]

    def _attempt(self, aims: Sequence[Spans], *, verified: bool) -> Iterator[Level]:
        request, game = self.request, self.request.task.rules
        start = request.begin(aims, self.generator)
        played = self.make(start)
        bounds = played.stats.bounds.copy()
        for name in request.task.steered:
            if name not in request.spans:  # The policy needed some target; the user set none.
                bounds[:, game.rows[name]] = game.bounds[:, game.rows[name]]
            elif verified:
                bounds[:, game.rows[name]] = np.array(request.spans[name])[:, None]
        stats = attrs.evolve(played.stats, bounds=bounds)
        for row in np.flatnonzero(stats.meets_every_goal | (not verified)).tolist():
            level, edits = Level.judge(played.levels[row].copy(), stats, row), played.edits[row]
            yield attrs.evolve(level, start=start.levels[row].copy(), edits=edits[edits[:, 0] >= 0])
