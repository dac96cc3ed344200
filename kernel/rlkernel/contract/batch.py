"""What a reward or a loss is given."""

import abc
from typing import Any

import attrs


@attrs.frozen(kw_only=True, eq=False)
class Batch(abc.ABC):
    """Samples to score. Each trainer or env defines a subclass with fields of its own."""

    mask: Any = None
    """True for real samples and false for padding; its shape is a prefix of ``shape``."""

    actions: Any = None
    """``(B, ...)``: the action that made each sample."""

    work: Any = None
    """``(B,)``: the cost that each sample caused, such as the states that a solver visited."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, ...]:
        """``(B,)``, ``(B, frames)`` or ``(B, frames, bands)``."""
