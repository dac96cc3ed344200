"""The processes that train one run: this one alone, or all that ``torchrun`` started."""

import os
from typing import Any, TypeVar

T = TypeVar("T")


class Ranks:
    """The collectives of a single process. ``ProcessGroup`` has those of several."""

    rank = 0
    count = 1

    def gather(self, value: T) -> list[T]:
        """Each rank's value, in the order of the ranks."""
        return [value]

    def broadcast(self, value: T) -> T:
        """Rank 0's value."""
        return self.gather(value)[0]

    def all_reduce(self, tensor: Any) -> None:
        """Replace a tensor with its sum over the ranks."""


def rank_from_env() -> tuple[int, int]:
    """Return this process's rank and the world size, from the variables that torchrun sets."""
    rank, count = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return (int(rank), int(count)) if rank.isdecimal() and count.isdecimal() else (0, 1)
