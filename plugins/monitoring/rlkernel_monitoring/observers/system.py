"""The observer ``system``: CPU, RAM, disk and GPU usage as metrics."""

import contextlib
import functools
import shutil

import attrs

import rlkernel
from rlkernel_monitoring.observers.background import BestEffortTask, run_periodically
from rlkernel_monitoring.resources.cpu import Cpu
from rlkernel_monitoring.resources.gpu import Gpu, NoGpuError, cuda_device, open_gpu, torch_metrics
from rlkernel_monitoring.resources.memory import MB, Memory

_SHOWN = {"cpu_percent": "CPU", "ram_percent": "RAM", "gpu_percent": "GPU"}


@attrs.define
class System:
    """Record the use of CPU, RAM, disk and GPU under system/."""

    every_seconds: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    """The time between samples. There is also one at the start and one at the end."""
    gpu: bool = True
    """Sample the GPU too."""

    _stack: contextlib.ExitStack = attrs.field(init=False, factory=contextlib.ExitStack)

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        gpu = None
        if self.gpu:
            try:
                gpu = self._stack.enter_context(open_gpu(cuda_device(run.device)))
            except NoGpuError as error:
                run.log.info("no_gpu", message=f"{error}; sampling the CPU, RAM and disk")
        sample = functools.partial(self._sample, run, Memory(), Cpu(), gpu)
        task = BestEffortTask(run, "sampling the system", sample)
        self._stack.enter_context(run_periodically(task, self.every_seconds))

    def _sample(self, run: rlkernel.Run, memory: Memory, cpu: Cpu, gpu: Gpu | None) -> None:
        ram = memory.read()
        values = {
            "ram_percent": ram.percent,
            "ram_mb": ram.used / MB,
            "process_ram_mb": memory.resident() / MB,
            "disk_free_mb": shutil.disk_usage(run.directory).free / MB,
        }
        if load := cpu.read():
            values |= {"cpu_percent": load.total, "process_cpu_percent": load.own * cpu.cores}
        if gpu:
            values |= gpu.metrics()
        if self.gpu:
            values |= torch_metrics(cuda_device(run.device))
        for name, value in values.items():
            run.record(f"system/{name}", value)
        shown = (f"{word} {values[name]:.0f}%" for name, word in _SHOWN.items() if name in values)
        run.show("system", " ".join(shown))

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        self._stack.close()
