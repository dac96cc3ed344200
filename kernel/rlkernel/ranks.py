"""The processes that train one run: this one alone, or all that ``torchrun`` started."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, TypeVar

T = TypeVar("T")


class Ranks:
    """One process alone. Where there are several, each call waits for all of them to make it."""

    rank = 0
    count = 1

    def gather(self, value: T) -> list[T]:
        """Each rank's value, in the order of the ranks."""
        return [value]

    def first(self, value: T) -> T:
        """Rank 0's value."""
        return self.gather(value)[0]

    def add_up(self, tensor: Any) -> None:
        """Replace a tensor with its sum over the ranks."""

    def place(self, device: str) -> str:
        """This rank's own device of the kind chosen."""
        return device


def launched() -> tuple[int, int]:
    """This process's rank and the number of ranks, as the launcher gave them."""
    rank, count = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return (int(rank), int(count)) if rank.isdecimal() and count.isdecimal() else (0, 1)


@contextlib.contextmanager
def joined() -> Iterator[Ranks]:
    if launched()[1] == 1:
        yield Ranks()
        return
    from rlkernel.torch.group import Group

    with Group.join() as group:
        yield group
