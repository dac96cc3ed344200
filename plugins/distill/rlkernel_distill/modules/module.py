"""The base class of skill modules."""

import abc
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import attrs
import torch
from attrs.validators import gt, optional

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch
from rlkernel_distill.data.conversations import prompt_fields
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.records import Record
from rlkernel_distill.models.language_model import LanguageModel

Row = TypeVar("Row")

SAMPLES = Path(__file__).parents[1] / "samples"


@attrs.define(kw_only=True)
class Module(abc.ABC, Generic[Row]):
    """A loss that brings its own rows and its own held-out score.

    Subclass it, and name the class in the entry point group ``rlkernel.modules``. Like any
    component, it may have more options and more hooks.
    """

    sample: ClassVar[Path | None] = None
    """The rows to use when ``data`` is not set."""
    self_taught: ClassVar[bool] = False
    """In a run with no teacher, whether the untrained student reads this module's targets."""

    enabled: bool = True
    """If false, it is left out. At weight 0 it is not trained, but is still scored."""
    data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Its rows, in any format that trainer.data takes. By default, its model-written ones."""
    batch_size: int = attrs.field(default=4, validator=gt(0))
    """Its rows in each update."""
    learning_rate: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """If set, it takes a step of its own at this rate, after the shared one."""

    @abc.abstractmethod
    def read(self, record: Record) -> Row:
        """Check one row, before any model loads, and return what ``prepare`` needs of it."""

    def group_of(self, record: Record) -> str:
        """The text of the prompt of a row that has been read. Rows are held out by it.

        By default it is from the usual fields of a prompt, or `text`, or else all that were read.
        """
        read = [name for name in record.fields if name in record.fields.used]
        names = [name for name in prompt_fields(record) or ["text"] if name in read] or sorted(read)
        return "\n".join(_words(record.fields[name]) for name in names)

    @abc.abstractmethod
    def prepare(self, row: Row, encoder: Encoder) -> Case:
        """Turn a row into token sequences. The same row must always give the same case."""

    @abc.abstractmethod
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        """The mean loss over ``batch.cases``. Mark it with ``@rlkernel.hookimpl``."""

    @abc.abstractmethod
    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """Figures on the test cases, headline first. One must be ``score``: higher is better."""

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """The same figures for a simple rule that needs no model, if there is one."""
        return {}


AnyModule: TypeAlias = Module[Any]


def _words(value: object) -> str:
    return "\n".join(map(_words, value)) if isinstance(value, list) else str(value)
