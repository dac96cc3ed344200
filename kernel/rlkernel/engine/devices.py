"""Choosing the device, and joining the other ranks."""

import contextlib
import importlib.util
from collections.abc import Iterator

from rlkernel.contract.attributes import ComponentAttributes, declared
from rlkernel.contract.config import Config
from rlkernel.engine.ranks import Ranks, rank_from_env
from rlkernel.errors import InputError


def choose_device(wanted: str) -> str:
    """The device to use. A trainer that needs no torch runs on the CPU without it."""
    wanted = wanted.lower()
    if wanted == "cpu":
        return wanted
    if importlib.util.find_spec("torch"):
        from rlkernel.torch import devices

        return devices.choose_device(wanted)
    if wanted != "auto":
        raise InputError(f"device: {wanted} needs torch, which is not installed")
    return "cpu"


@contextlib.contextmanager
def join_ranks(config: Config) -> Iterator[tuple[Ranks, str]]:
    """Yield the processes that are to train, and this one's device."""
    count = rank_from_env()[1]
    if count > 1 and not declared(ComponentAttributes, config.trainer.instance).distributed:
        raise InputError(f"{config.trainer} trains in one process only; run it without torchrun")
    device = choose_device(config.device)
    if count == 1:
        yield Ranks(), device
        return
    from rlkernel.engine.process_group import ProcessGroup

    with ProcessGroup.join() as group:
        yield group, group.place(device)
