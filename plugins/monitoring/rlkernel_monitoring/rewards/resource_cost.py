"""The reward ``resource_cost``: a penalty on compute."""

import contextlib
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
from attrs.validators import ge, gt, le
from numpy.typing import NDArray

import rlkernel
from rlkernel_monitoring.resources.cpu import Cpu
from rlkernel_monitoring.resources.gpu import Gpu, gpu_of
from rlkernel_monitoring.resources.memory import Memory
from rlkernel_monitoring.rewards.action_costs import ActionCostLog

_LOAD_SECONDS = 0.5


@attrs.define
class ResourceCost:
    """Charge each sample for the work that it caused, or all samples for the machine's load."""

    form: Literal["work", "load"] = "work"
    """work penalises a sample's compute. load is RAPCG-MetaRL's penalty; it is not reproducible."""
    price: float = attrs.field(default=0.001, validator=ge(0))
    """work: the charge for one unit, such as a state that a solver visited."""
    ram_over: float = attrs.field(default=78.0, validator=[ge(0), le(100)])
    """load: the percentage of RAM that is free of charge."""
    ram_price: float = attrs.field(default=0.2, validator=ge(0))
    """load: the charge for each point of RAM above that."""
    cpu_over: float = attrs.field(default=70.0, validator=[ge(0), le(100)])
    """load: the percentage of CPU that is free of charge."""
    cpu_price: float = attrs.field(default=0.1, validator=ge(0))
    """load: the charge for each point of CPU above that."""
    gpu_over: float = attrs.field(default=70.0, validator=[ge(0), le(100)])
    """load: the percentage of GPU memory that is free of charge."""
    gpu_price: float = attrs.field(default=0.1, validator=ge(0))
    """load: the charge for each point of GPU memory above that."""
    recent_updates: int = attrs.field(default=20, validator=gt(0))
    """How many updates the report's table of the costliest actions covers."""

    _load: "_Load" = attrs.field(init=False)
    _action_costs: ActionCostLog = attrs.field(init=False)
    _finished_step: int = attrs.field(init=False, default=0)
    _stack: contextlib.ExitStack = attrs.field(init=False, factory=contextlib.ExitStack)

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        self._action_costs = ActionCostLog(self.form, self.recent_updates)
        self._finished_step = run.step
        if self.form == "load":
            self._load = _Load(gpu_of(run, self._stack, "its memory is not charged"))
            message = "The reward follows the machine's load, so this run will not repeat exactly"
            run.log.info("unrepeatable", message=message)

    @rlkernel.hookimpl
    def compute_reward(self, run: rlkernel.Run, batch: rlkernel.Batch) -> NDArray[np.float64]:
        if self.form == "work":
            if batch.work is None:
                raise rlkernel.InputError(
                    f"resource_cost: a {type(batch).__name__} reports no work to charge for; "
                    "remove the reward, or set its form to load"
                )
            costs = _to_numpy(batch.work).astype(np.float64)
            run.record("resource_cost/work", costs.mean())
            charges = self.price * costs
        else:
            charges = costs = np.full(batch.shape[:1], self._load_charge(run))
        # Validation and evaluation come after on_step, with the step's number unchanged.
        if run.step > self._finished_step and batch.actions is not None:
            self._action_costs.add(_to_numpy(batch.actions), costs)
        return -charges

    def _load_charge(self, run: rlkernel.Run) -> float:
        load = self._load.current()
        parts = {
            "ram": self.ram_price * max(0, load.ram - self.ram_over),
            "cpu": self.cpu_price * max(0, load.cpu - self.cpu_over),
            "gpu": self.gpu_price * max(0, load.gpu - self.gpu_over),
        }
        for name, charge in parts.items():
            run.record(f"resource_cost/{name}", charge)
        return sum(parts.values())

    @rlkernel.hookimpl
    def on_step(self, run: rlkernel.Run) -> None:
        self._action_costs.end_update()
        self._finished_step = run.step

    @rlkernel.hookimpl
    def on_checkpoint(self, run: rlkernel.Run, directory: Path) -> None:
        self._action_costs.save(directory)
        if run.rank == 0:
            self._action_costs.publish(run.directory)

    @rlkernel.hookimpl
    def on_restore(self, directory: Path) -> None:
        self._action_costs.load(directory)

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        self._stack.close()


class _Load:
    """RAM, CPU and GPU utilisation in percent, sampled at most twice a second without blocking."""

    def __init__(self, gpu: Gpu | None) -> None:
        self._memory, self._cpu, self._gpu = Memory(), Cpu(), gpu
        self.cpu = 0.0
        self._read_memory()

    def current(self) -> "_Load":
        if load := self._cpu.read(_LOAD_SECONDS):
            self.cpu = load.total
            self._read_memory()
        return self

    def _read_memory(self) -> None:
        self.ram = self._memory.read().percent
        self.gpu = self._gpu.memory().percent if self._gpu else 0.0


def _to_numpy(array: Any) -> NDArray[Any]:
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
