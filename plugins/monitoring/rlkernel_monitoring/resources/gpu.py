"""GPU usage, from NVML and, if the run has loaded torch, from torch's allocator."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import attrs
import pynvml

import rlkernel
from rlkernel_monitoring.resources.memory import MB, Usage


@attrs.frozen
class Gpu:
    _handle: Any
    _device: str | None

    def memory(self) -> Usage:
        info = pynvml.nvmlDeviceGetMemoryInfo(self._handle)
        return Usage("GPU memory", info.used, info.total)

    def pressure(self) -> Usage:
        """Return the memory in use less torch's cache, which torch frees before an OOM error."""
        usage, (allocated, reserved) = self.memory(), _allocator(self._device) or (0, 0)
        return attrs.evolve(usage, used=usage.used - (reserved - allocated))

    def metrics(self) -> dict[str, float]:
        memory = self.memory()
        values = {"gpu_memory_mb": memory.used / MB, "gpu_memory_percent": memory.percent}
        # NVML has no such figure for a GPU that is split by MIG, nor for a slice of one.
        with contextlib.suppress(pynvml.NVMLError_NotSupported, pynvml.NVMLError_InvalidArgument):
            values["gpu_percent"] = pynvml.nvmlDeviceGetUtilizationRates(self._handle).gpu
        return values


class NoGpuError(Exception):
    """There is no GPU to read. The message says why."""


@contextlib.contextmanager
def open_gpu(device: str | None) -> Iterator[Gpu]:
    """Open the GPU behind a torch CUDA device or, with ``None``, the machine's first."""
    with contextlib.ExitStack() as stack:
        try:
            pynvml.nvmlInit()
            stack.callback(pynvml.nvmlShutdown)
            if device is None:
                handle = pynvml.nvmlDeviceGetHandleByIndex(0)
            else:  # NVML ignores CUDA_VISIBLE_DEVICES and orders GPUs its own way.
                uuid = sys.modules["torch"].cuda.get_device_properties(device).uuid
                handle = _handle_by_uuid(str(uuid))
            gpu = Gpu(handle, device)
            gpu.memory()  # A GPU that shares the machine's RAM cannot report it.
        except pynvml.NVMLError as error:
            raise NoGpuError(f"No NVIDIA GPU can be read ({error})") from None
        yield gpu


def gpu_of(run: rlkernel.Run, stack: contextlib.ExitStack, otherwise: str) -> Gpu | None:
    """Open the GPU of a run on CUDA. If it cannot be read, warn of what happens ``otherwise``."""
    try:
        return stack.enter_context(open_gpu(run.device)) if cuda_device(run.device) else None
    except NoGpuError as error:
        run.log.warning("no_gpu", message=f"{error}, so {otherwise}")
        return None


def _handle_by_uuid(uuid: str) -> Any:
    """Look up a GPU or a MIG slice. torch's UUID lacks the prefix that tells them apart."""
    try:
        return pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
    except (pynvml.NVMLError_NotFound, pynvml.NVMLError_InvalidArgument):
        return pynvml.nvmlDeviceGetHandleByUUID(f"MIG-{uuid}")


def cuda_device(device: str) -> str | None:
    """Return ``device`` if it is a CUDA device, or else ``None``."""
    return device if device.startswith("cuda") else None


def torch_metrics(device: str | None) -> dict[str, float]:
    """Return torch's allocated and reserved memory, or nothing if it has not used CUDA."""
    if held := _allocator(device):
        return {"gpu_allocated_mb": held[0] / MB, "gpu_reserved_mb": held[1] / MB}
    return {}


def _allocator(device: str | None) -> tuple[int, int] | None:
    # Another thread may be half way through importing torch.
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or not cuda.is_initialized():
        return None
    return cuda.memory_allocated(device), cuda.memory_reserved(device)
