"""Sharing a machine's cores and GPUs among the runs that train at once."""

import contextlib
import os

import pynvml

from rlkernel_monitoring.resources.cpu import Cpu

_THREAD_COUNTS = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"]


def share_out(jobs: int) -> list[dict[str, str]]:
    """Return the environment variables of each of ``jobs`` slots. A single job keeps everything."""
    if jobs == 1:
        return [{}]
    cores = Cpu().cores
    if (allowed := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        cores = min(cores, int(allowed))
    threads = dict.fromkeys(_THREAD_COUNTS, str(max(1, int(cores // jobs))))
    gpus = _gpus()
    return [
        threads | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {})
        for slot in range(jobs)
    ]


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu.strip() for gpu in visible.split(",") if gpu.strip()]
    with contextlib.suppress(pynvml.NVMLError), contextlib.ExitStack() as stack:
        pynvml.nvmlInit()
        stack.callback(pynvml.nvmlShutdown)
        return [str(index) for index in range(pynvml.nvmlDeviceGetCount())]
    return []
