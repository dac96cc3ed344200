"""The global generators of ``random``, NumPy and, once something has imported it, torch."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

VALIDATION_SEED = 0x5EED_0001
EVALUATION_SEED = 0x5EED_0002


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(value)


def seed_rank(value: int, rank: int) -> None:
    """Part a rank's draws from every other's. Rank 0 draws as a run in one process does."""
    if rank:
        seed(int(np.random.SeedSequence([value, rank]).generate_state(1)[0]))


def capture() -> dict[str, Any]:
    """The generators' states, as JSON can hold them."""
    name, keys, *rest = np.random.get_state()
    states: dict[str, Any] = {
        "python": random.getstate(),
        "numpy": [name, np.asarray(keys).tolist(), *rest],
    }
    if "torch" in sys.modules:
        from rlkernel.torch.generators import capture_generators

        states["torch"] = capture_generators()
    return states


def restore(states: dict[str, Any]) -> None:
    version, keys, gauss = states["python"]
    random.setstate((version, tuple(keys), gauss))
    np.random.set_state(tuple(states["numpy"]))
    if "torch" in states and "torch" in sys.modules:
        from rlkernel.torch.generators import restore_generators

        restore_generators(states["torch"])


@contextlib.contextmanager
def fixed(value: int) -> Iterator[None]:
    """Seed the generators for the block, then put them back as they were."""
    states = capture()
    seed(value)
    try:
        yield
    finally:
        restore(states)
