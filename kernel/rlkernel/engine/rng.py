"""The global RNG state of ``random``, NumPy and, once something has imported it, torch."""

import base64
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
    if torch := sys.modules.get("torch"):
        torch.manual_seed(value)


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
        states["torch"] = _capture_torch()
    return states


def restore(states: dict[str, Any]) -> None:
    version, keys, gauss = states["python"]
    random.setstate((version, tuple(keys), gauss))
    np.random.set_state(tuple(states["numpy"]))
    if "torch" in states and "torch" in sys.modules:
        _restore_torch(states["torch"])


@contextlib.contextmanager
def fixed(value: int) -> Iterator[None]:
    """Seed the RNGs for the block, then put them back as they were."""
    states = capture()
    seed(value)
    try:
        yield
    finally:
        restore(states)


def _capture_torch() -> dict[str, str]:
    import torch

    states = {"cpu": torch.get_rng_state()}
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        states |= {f"cuda:{i}": state for i, state in enumerate(torch.cuda.get_rng_state_all())}
    if torch.backends.mps.is_available():
        states["mps"] = torch.mps.get_rng_state()
    return {key: base64.b64encode(each.numpy().tobytes()).decode() for key, each in states.items()}


def _restore_torch(states: dict[str, str]) -> None:
    """Restore the generators of those devices that this machine has too."""
    import torch

    for name, text in states.items():
        state = torch.frombuffer(bytearray(base64.b64decode(text)), dtype=torch.uint8)
        device = torch.device(name)
        if name == "cpu":
            torch.set_rng_state(state)
        elif name == "mps" and torch.backends.mps.is_available():
            torch.mps.set_rng_state(state)
        elif device.type == "cuda" and device.index < torch.cuda.device_count():
            torch.cuda.set_rng_state(state, device)
