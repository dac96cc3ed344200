"""What a reward or a loss is given."""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs


@attrs.frozen(kw_only=True, eq=False)
class Batch(abc.ABC):
    """Samples to score. Each trainer or env defines a subclass with fields of its own."""

    marker_parameters: ClassVar[tuple[str, ...]] = ()
    """A function with any of these parameters, and no ``batch``, is given ``as_arguments()``."""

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

    def as_arguments(self) -> Mapping[str, Any]:
        """The batch as keyword arguments, for functions that were written for another library."""
        return {}
