"""Finding the tiles that a project paints over the outside of its walls.

Rules cannot tell the outside from the floor, since neither has an IntGrid value. So projects cover
it with tiles, such as darkness or water.
"""

import collections
from collections.abc import Iterable

import numpy as np
import scipy

from rlkernel_pcgrl.arrays import Flags, Ints


def backdrop(maps: Iterable[tuple[Flags, Ints, Flags]]) -> list[int]:
    """Return the codes that are painted only outside, if they cover most of it.

    Each map is three ``(height, width)`` arrays: the cells with no value, the code of the topmost
    tile, and the cells with an entity. The outside is open to the map's edge and has no entity.
    """
    outside, inside = collections.Counter[int](), {0}
    for is_open, top, has_entity in maps:
        regions, _ = scipy.ndimage.label(is_open)
        edge = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
        is_inhabited = is_open & np.isin(regions, regions[has_entity])
        inside.update(top[is_inhabited].tolist())
        outside.update(top[is_open & np.isin(regions, edge) & ~is_inhabited].tolist())
    codes = sorted(outside.keys() - inside)
    return codes if 2 * sum(outside[code] for code in codes) > outside.total() else []
