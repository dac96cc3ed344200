"""The array type, and padding."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def padded(rows: Sequence[Array]) -> Array:
    """Stack rows of any lengths into ``(B, longest)``, with zeros after the shorter ones."""
    longest = max(len(row) for row in rows)
    return np.stack([np.pad(row, (0, longest - len(row))) for row in rows])
