"""What trainers share about torch. ``import rlkernel`` never loads this module."""

import base64
import contextlib
from collections.abc import Iterator

import torch

from rlkernel.errors import InputError

__all__ = ["choose_device", "choose_precision", "threads"]


def choose_device(wanted: str) -> str:
    """The device for ``auto`` (cuda, then mps, then cpu), or the one wanted if it is there."""
    present = ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    present += ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if wanted != "auto" and wanted not in present:
        raise InputError(f"device: torch finds no {wanted} here, only {', '.join(present)}")
    return present[0] if wanted == "auto" else wanted


def choose_precision(wanted: str, device: str) -> torch.dtype:
    """The dtype named, or for ``auto`` bfloat16 where ``device`` has it in hardware.

    Elsewhere it is float32: emulated bfloat16 is several times slower than that.
    """
    if wanted != "auto":
        dtype: torch.dtype = getattr(torch, wanted)
        return dtype
    if device.startswith("cuda"):
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        features = torch.cpu.get_capabilities()
        native = device == "cpu" and any(map(features.get, ["avx512_bf16", "amx_bf16"]))
    return torch.bfloat16 if native else torch.float32


@contextlib.contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Let torch use ``count`` CPU threads in the block; ``None`` leaves them as they are."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def capture_generators() -> dict[str, str]:
    states = {"cpu": torch.get_rng_state()}
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        states |= {f"cuda:{i}": state for i, state in enumerate(torch.cuda.get_rng_state_all())}
    if torch.backends.mps.is_available():
        states["mps"] = torch.mps.get_rng_state()
    return {
        name: base64.b64encode(state.numpy().tobytes()).decode() for name, state in states.items()
    }


def restore_generators(states: dict[str, str]) -> None:
    """Restore the generators of those devices that this machine has too."""
    for name, text in states.items():
        state = torch.frombuffer(bytearray(base64.b64decode(text)), dtype=torch.uint8)
        device = torch.device(name)
        if name == "cpu":
            torch.set_rng_state(state)
        elif name == "mps" and torch.backends.mps.is_available():
            torch.mps.set_rng_state(state)
        elif device.type == "cuda" and device.index < torch.cuda.device_count():
            torch.cuda.set_rng_state(state, device)
