"""The processor's own instructions for a word's bits. They can be called only from a kernel."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import intrinsic


def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


def _lowest_bit(_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], context.get_constant(numba.boolean, False))

    return word(word), generate


popcount = cast(Callable[[int], int], intrinsic(_popcount))
lowest_bit = cast(Callable[[int], int], intrinsic(_lowest_bit))
