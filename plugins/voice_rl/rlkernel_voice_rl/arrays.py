"""The array type, and padding."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def fix_length(audio: Array, samples: int) -> Array:
    """Cut ``audio`` to so many samples, or add zeros to its end."""
    return np.pad(audio[:samples], (0, max(0, samples - len(audio))))


def padded(rows: Sequence[Array]) -> Array:
    """Stack rows of any lengths into ``(B, longest)``, with zeros after the shorter ones."""
    longest = max(len(row) for row in rows)
    return np.stack([fix_length(row, longest) for row in rows])
