import sys
import types

import pynvml
import pytest

from rlkernel_monitoring.resources import cgroups

MB = 2**20


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Write the files by which Linux describes a container, and read them in place of Linux's."""
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path / "cgroup")

    def describe(membership, files):
        cgroups.MEMBERSHIP.write_text(membership)
        for name, content in files.items():
            (cgroups.MOUNT / name).parent.mkdir(parents=True, exist_ok=True)
            (cgroups.MOUNT / name).write_text(f"{content}\n")

    return describe


@pytest.fixture
def driver(monkeypatch):
    """Two GPUs of 1,000 MB behind pynvml's own code: only its C library is stood in for."""
    state = types.SimpleNamespace(used_mb=[100, 800], users=0, present=True, prefix="GPU")

    def start(_flags):
        state.users += state.present
        return 0 if state.present else pynvml.NVML_ERROR_DRIVER_NOT_LOADED

    def stop():
        state.users -= 1

    def by_index(index, handle):
        handle._obj.index = index.value

    def by_uuid(uuid, handle):
        known = [b"GPU-aaaa", f"{state.prefix}-bbbb".encode()]
        if uuid.value not in known:
            return pynvml.NVML_ERROR_NOT_FOUND
        handle._obj.index = known.index(uuid.value)
        return 0

    def memory(handle, info):
        info._obj.total, info._obj.used = 1000 * MB, state.used_mb[handle.index] * MB

    def utilization(handle, rates):
        rates._obj.gpu = 40 + handle.index
        return pynvml.NVML_ERROR_INVALID_ARGUMENT if state.prefix == "MIG" else 0

    library = {
        "nvmlInitWithFlags": start,
        "nvmlShutdown": stop,
        "nvmlDeviceGetHandleByIndex_v2": by_index,
        "nvmlDeviceGetHandleByUUID": by_uuid,
        "nvmlDeviceGetMemoryInfo": memory,
        "nvmlDeviceGetUtilizationRates": utilization,
    }
    monkeypatch.setattr(pynvml, "_LoadNvmlLibrary", lambda: None)
    monkeypatch.setattr(
        pynvml, "_nvmlGetFunctionPointer", lambda name: lambda *given: library[name](*given) or 0
    )
    return state


@pytest.fixture
def cuda(driver, monkeypatch):
    """A torch whose ``cuda:0`` is the driver's second GPU, as CUDA_VISIBLE_DEVICES=1 makes it."""
    held = types.SimpleNamespace(allocated_mb=300, reserved_mb=500)
    torch = types.SimpleNamespace(
        cuda=types.SimpleNamespace(
            is_initialized=lambda: True,
            get_device_properties=lambda device: types.SimpleNamespace(uuid="bbbb"),
            memory_allocated=lambda device: held.allocated_mb * MB,
            memory_reserved=lambda device: held.reserved_mb * MB,
        )
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr("rlkernel.engine.devices.choose_device", lambda wanted: "cuda")
    monkeypatch.setattr("rlkernel.engine.rng.sys", types.SimpleNamespace(modules={}))
    return held
