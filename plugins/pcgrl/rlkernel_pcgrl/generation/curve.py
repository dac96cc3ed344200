"""A difficulty curve: a range of targets cut into bands, each with its share of the levels."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import attrs

from rlkernel_pcgrl.level import Level

Spans: TypeAlias = Mapping[str, tuple[int, int]]
"""The least and greatest value of each statistic that is asked for."""


@attrs.define(eq=False)
class Band:
    spans: Spans
    wanted: int
    levels: list[Level] = attrs.Factory(list)

    @property
    def is_open(self) -> bool:
        return len(self.levels) < self.wanted

    def takes(self, stats: Mapping[str, int]) -> bool:
        return self.is_open and all(a <= stats[name] <= b for name, (a, b) in self.spans.items())

    def __str__(self) -> str:
        return ", ".join(
            f"{name} {a}" if a == b else f"{name} {a}..{b}" for name, (a, b) in self.spans.items()
        )


def bands(spans: Spans, count: int) -> list[Band]:
    """One for each value, or for each level if those are fewer. Several ranges rise together."""
    parts = min(count, max((high - low + 1 for low, high in spans.values()), default=1))
    return [
        Band(
            {name: _slice(*span, part, parts) for name, span in spans.items()},
            wanted=count * (part + 1) // parts - count * part // parts,
        )
        for part in range(parts)
    ]


def _slice(low: int, high: int, part: int, parts: int) -> tuple[int, int]:
    first, after = (low + (high - low + 1) * edge // parts for edge in (part, part + 1))
    return first, max(first, after - 1)


def unfilled(spans: Spans, count: int, levels: Iterable[Level]) -> list[Band]:
    """The bands for which a result of ``generate`` has too few levels."""
    curve = bands(spans, count)
    for level in levels:
        next(band for band in curve if band.takes(level.stats)).levels.append(level)
    return [band for band in curve if band.is_open]
