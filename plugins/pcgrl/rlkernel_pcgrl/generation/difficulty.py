"""A difficulty curve: a range of targets cut into bins, each with its share of the levels."""

from collections.abc import Mapping

import attrs

from rlkernel_pcgrl.envs.core.task import Ranges
from rlkernel_pcgrl.rules.level import Level


@attrs.define(eq=False)
class Bin:
    ranges: Ranges
    wanted: int
    levels: list[Level] = attrs.Factory(list)

    @property
    def is_open(self) -> bool:
        return len(self.levels) < self.wanted

    def accepts(self, stats: Mapping[str, int]) -> bool:
        return self.is_open and all(a <= stats[name] <= b for name, (a, b) in self.ranges.items())

    def __str__(self) -> str:
        return ", ".join(
            f"{name} {a}" if a == b else f"{name} {a}..{b}" for name, (a, b) in self.ranges.items()
        )


def make_bins(ranges: Ranges, count: int) -> list[Bin]:
    """Make a bin for each value, or for each level if those are fewer. Ranges rise together."""
    parts = min(count, max((high - low + 1 for low, high in ranges.values()), default=1))
    return [
        Bin(
            {name: _slice(*ends, part, parts) for name, ends in ranges.items()},
            wanted=count * (part + 1) // parts - count * part // parts,
        )
        for part in range(parts)
    ]


def _slice(low: int, high: int, part: int, parts: int) -> tuple[int, int]:
    first, after = (low + (high - low + 1) * edge // parts for edge in (part, part + 1))
    return first, max(first, after - 1)
