"""Distributed training on ``torch.distributed``: NCCL on GPUs if available, or else gloo."""

import contextlib
import datetime
import itertools
import os
from collections.abc import Iterator
from typing import Any, Self, TypeVar

import torch
import torch.distributed as dist
from torch.distributed import PrefixStore, Store, rendezvous  # type: ignore[attr-defined]

from rlkernel.engine.ranks import Ranks
from rlkernel.errors import InputError, RunError

T = TypeVar("T")

# The others wait while rank 0 validates. A rank that dies is noticed at once, by its sockets.
_TIMEOUT = datetime.timedelta(hours=12)
_FAILURE_KEY = "failure"
_JOBS = itertools.count()


class ProcessGroup(Ranks):
    def __init__(self, store: Store, rank: int, count: int) -> None:
        self._store, self.rank, self.count = store, rank, count

    @classmethod
    @contextlib.contextmanager
    def join(cls) -> Iterator[Self]:
        """Join the process group. A rank that fails in the block tells the others why."""
        try:
            shared, rank, count = next(rendezvous("env://", timeout=_TIMEOUT))
        except ValueError as error:
            raise InputError(f"RANK is set, but not as torchrun sets it: {error}") from None
        # The launcher's store outlives a job, and would give the next one dead addresses.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        store = PrefixStore(f"rlkernel/{attempt}/{next(_JOBS)}", shared)
        nccl = torch.cuda.is_available() and dist.is_nccl_available()  # Windows builds have none.
        backend = "cpu:gloo,cuda:nccl" if nccl else "gloo"
        dist.init_process_group(backend, store=store, rank=rank, world_size=count, timeout=_TIMEOUT)
        try:
            yield cls(store, rank, count)
        except (InputError, RunError) as error:
            cause = str(error).partition("\n")[0]
            with contextlib.suppress(RuntimeError):  # The launcher has gone too.
                store.compare_set(_FAILURE_KEY, "", f"rank {rank} has ended: {cause}")
            raise
        finally:
            dist.destroy_process_group()

    def gather(self, value: T) -> list[T]:
        values = [value] * self.count
        with self._naming_the_cause():
            dist.all_gather_object(values, value)
        return values

    def all_reduce(self, tensor: Any) -> None:
        with self._naming_the_cause():
            dist.all_reduce(tensor)

    def place(self, device: str) -> str:
        """Return this rank's device: its own GPU, or the CPU."""
        if not device.startswith("cuda"):
            return "cpu"  # Neither backend can reach MPS.
        index, present = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
        if device != "cuda" or index >= present:
            raise InputError(
                f"device: each rank takes one of this machine's {present} GPUs; "
                "use cuda or auto, with no more ranks than that on it"
            )
        torch.cuda.set_device(index)
        return f"cuda:{index}"

    @contextlib.contextmanager
    def _naming_the_cause(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            cause = "another rank has died, or cannot be reached"
            with contextlib.suppress(RuntimeError):
                if self._store.check([_FAILURE_KEY]):
                    cause = self._store.get(_FAILURE_KEY).decode()
            raise RunError(cause) from error
