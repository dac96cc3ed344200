"""The reference loader. Those in ``loaders/`` make the same draws in the same order."""

import bisect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import rlkernel
from rlkernel_pcgrl.pack.format import Art, Pack, Patch, Pool, Template
from rlkernel_pcgrl.rules import notation

SEEDS = 1 << 32


class Floor(NamedTuple):
    rows: list[str]
    stats: dict[str, int]
    layers: Sequence[dict[str, Any]] = ()
    """In a pack with art, each layer's ``name``, ``kind`` and ``tiles``, which go row by row."""
    objects: Sequence[dict[str, Any]] = ()


class _Stamp(NamedTuple):
    patch: Patch
    left: int
    top: int
    width: int


class Mulberry32:
    """Tommy Ettinger's generator, whose 32 bits of state every language can hold exactly."""

    def __init__(self, seed: int) -> None:
        self._state = seed

    def below(self, count: int) -> int:
        self._state = bits = (self._state + 0x6D2B79F5) % SEEDS
        bits = (bits ^ bits >> 15) * (bits | 1) % SEEDS
        bits ^= (bits + (bits ^ bits >> 7) * (bits | 61)) % SEEDS
        return (bits ^ bits >> 14) % count


def generate(pack: Pack, seed: int, targets: Mapping[str, int] | None = None) -> Floor:
    """Return the floor of a seed, from among the layouts that are nearest to ``targets``."""
    if not 0 <= seed < SEEDS:
        raise rlkernel.InputError(f"a pack's seeds are 0 to {SEEDS - 1}, not {seed}")
    random = Mulberry32(seed)
    layouts = _nearest(pack, targets) if targets else pack.layouts
    layout = layouts[random.below(len(layouts))]
    stats = dict(zip(pack.statistics, layout.stats, strict=True))
    return fill(pack, layout, random)._replace(stats=stats)


def fill(pack: Pack, layout: Template, random: Mulberry32) -> Floor:
    cells = [[pack.background] * layout.width for _ in range(layout.height)]
    stamps: list[_Stamp] = []
    for left, top, pool, items in layout.slots:
        piece, _, sites, marks = pool[_weighted(pool, random)]
        width = len(piece[0])
        for y, row in enumerate(piece, top):
            cells[y][left : left + width] = row
        if pack.art:
            stamps.append(_Stamp(pack.art.pieces[piece], left, top, width))
        taken: set[int] = set()
        for item in items:
            marked = [site for site in marks[pack.items.index(item)] if site not in taken]
            free = marked or [site for site in sites if site not in taken]
            taken.add(site := free[random.below(len(free))])
            x, y = left + site % width, top + site // width
            cells[y][x] = item
            if pack.art:
                forms = pack.art.items[item]
                stamps.append(_Stamp(forms[(y * layout.width + x) % len(forms)], x, y, 1))
    floor = Floor(["".join(row) for row in cells], {})
    return _painted(floor, pack.art, stamps) if pack.art else floor


def _painted(floor: Floor, art: Art, stamps: Sequence[_Stamp]) -> Floor:
    width, (across, down) = len(floor.rows[0]), art.tile_size
    layers = [[0] * (width * len(floor.rows)) for _ in art.layers]
    objects = []
    for patch, left, top, columns in stamps:
        for tiles, spelled in zip(layers, patch.layers, strict=False):
            for cell, tile in enumerate(spelled.split()):
                tiles[(top + cell // columns) * width + left + cell % columns] = int(tile)
        objects += [
            each | {"x": each["x"] + left * across, "y": each["y"] + top * down}
            for each in patch.objects
        ]
    named = [{**each, "tiles": tiles} for each, tiles in zip(art.layers, layers, strict=True)]
    return floor._replace(layers=named, objects=objects)


def _weighted(pool: Pool, random: Mulberry32) -> int:
    ends = list(itertools.accumulate(choice.weight for choice in pool))
    return bisect.bisect(ends, random.below(ends[-1]))


def _nearest(pack: Pack, targets: Mapping[str, int]) -> Sequence[Template]:
    columns = {
        pack.statistics.index(notation.resolve_name("statistic", name, pack.statistics)): value
        for name, value in targets.items()
    }
    gaps = [
        sum(abs(layout.stats[column] - value) for column, value in columns.items())
        for layout in pack.layouts
    ]
    least = min(gaps)
    return [layout for layout, gap in zip(pack.layouts, gaps, strict=True) if gap == least]
