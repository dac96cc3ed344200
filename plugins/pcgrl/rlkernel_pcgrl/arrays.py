"""Array type aliases, and the decorator that compiles Numba kernels."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Levels: TypeAlias = NDArray[np.int8]
"""``(B, height, width)`` tile indices, or one level without the ``B``."""
Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile with Numba on the first call, and cache the result on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True)(function))


def inlined(function: _Function) -> _Function:
    """Compile into each caller, which spares a hot loop from counting references to arrays."""
    return cast(_Function, numba.njit(inline="always")(function))


def read_only(levels: Levels) -> Levels:
    """Return a read-only view, so that a reward cannot change an env's state."""
    view = levels.view()
    view.flags.writeable = False
    return view
