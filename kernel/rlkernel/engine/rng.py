"""The global RNG state of ``random``, NumPy and, once something has imported it, torch."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlkernel.data.seeds import derive_seed

VALIDATION_SEED = 0x5EED_0001
EVALUATION_SEED = 0x5EED_0002


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(value)


def seed_rank(value: int, rank: int) -> None:
    """Give each rank a stream of its own. Rank 0 draws as a run in one process does."""
    if rank:
        seed(derive_seed(value, rank) % 2**32)


def capture() -> dict[str, Any]:
    """The RNG state, as JSON can hold it."""
    name, keys, *rest = np.random.get_state()
    states: dict[str, Any] = {
        "python": random.getstate(),
        "numpy": [name, np.asarray(keys).tolist(), *rest],
    }
    if "torch" in sys.modules:
        from rlkernel.engine.torch_rng import capture_torch

        states["torch"] = capture_torch()
    return states


def restore(states: dict[str, Any]) -> None:
    version, keys, gauss = states["python"]
    random.setstate((version, tuple(keys), gauss))
    np.random.set_state(tuple(states["numpy"]))
    if "torch" in states and "torch" in sys.modules:
        from rlkernel.engine.torch_rng import restore_torch

        restore_torch(states["torch"])


@contextlib.contextmanager
def fixed(value: int) -> Iterator[None]:
    """Seed the RNGs for the block, then put them back as they were."""
    states = capture()
    seed(value)
    try:
        yield
    finally:
        restore(states)
