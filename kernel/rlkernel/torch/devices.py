"""Where a model runs, at what precision, and on how many threads."""

import contextlib
from collections.abc import Iterator

import torch

from rlkernel.errors import InputError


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
