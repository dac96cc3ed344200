"""The observer ``system``."""

import contextlib
import shutil

import attrs

import rlkernel
from rlkernel_monitoring.machine.cpu import Cpu
from rlkernel_monitoring.machine.gpu import Gpu, NoGpuError, cuda_device, open_gpu, torch_metrics
from rlkernel_monitoring.machine.memory import MB, Memory
from rlkernel_monitoring.observers.background import Chore, repeating

_SHOWN = {"cpu_percent": "CPU", "ram_percent": "RAM", "gpu_percent": "GPU"}


@attrs.define
class System:
    """Record the use of CPU, RAM, disk and GPU under system/."""

    every_seconds: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    """The time between samples. There is also one at the start and one at the end."""
    gpu: bool = True
    """Sample the GPU too."""

    _open: contextlib.ExitStack = attrs.field(init=False, factory=contextlib.ExitStack)

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        gpu = None
        if self.gpu:
            try:
                gpu = self._open.enter_context(open_gpu(cuda_device(run.device)))
            except NoGpuError as error:
                run.log.info("no_gpu", message=f"{error}; sampling the CPU, RAM and disk")
        memory, cpu = Memory(), Cpu()
        chore = Chore(run, "sampling the system", lambda: self._sample(run, memory, cpu, gpu))
        self._open.enter_context(repeating(chore, self.every_seconds))

    def _sample(self, run: rlkernel.Run, memory: Memory, cpu: Cpu, gpu: Gpu | None) -> None:
        ram = memory.read()
        figures = {
            "ram_percent": ram.percent,
            "ram_mb": ram.used / MB,
            "process_ram_mb": memory.resident() / MB,
            "disk_free_mb": shutil.disk_usage(run.directory).free / MB,
        }
        if load := cpu.read():
            figures |= {"cpu_percent": load.total, "process_cpu_percent": load.own * load.cores}
        if gpu:
            figures |= gpu.metrics()
        if self.gpu:
            figures |= torch_metrics(cuda_device(run.device))
        for name, value in figures.items():
            run.record(f"system/{name}", value)
        shown = (f"{word} {figures[name]:.0f}%" for name, word in _SHOWN.items() if name in figures)
        run.show("system", " ".join(shown))

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        self._open.close()
