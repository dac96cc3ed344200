"""New rooms in the style of drawn ones: the middle of one, set into another."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlkernel_pcgrl.arrays import Levels

_TRIES = 10_000
_WINDOW = 3, 3


def crosses(rooms: Levels, flips: list[tuple[int, ...]]) -> Iterator[Levels]:
    """Yield new rooms from ``(R, height, width)`` ones, the same each time.

    Each has only windows that a drawn room has, and is no flip of another.
    """
    rng, (_, height, width) = np.random.default_rng(0), rooms.shape
    known, windows = {room.tobytes() for room in rooms}, _windows(rooms)
    for _ in range(_TRIES):
        room, middle = rooms[rng.integers(len(rooms), size=2)]
        y, x = rng.integers([(height + 1) // 2, (width + 1) // 2])
        room[y : height - y, x : width - x] = middle[y : height - y, x : width - x]
        if room.tobytes() not in known and _windows(room[None]) <= windows:
            known.update(np.flip(room[None], axes).tobytes() for axes in flips)
            yield room


def _windows(rooms: Levels) -> set[bytes]:
    cells = sliding_window_view(rooms, _WINDOW, (1, 2)).reshape(-1, _WINDOW[0] * _WINDOW[1])
    return {window.tobytes() for window in cells}
