"""What runs that were stored by earlier releases need."""

from collections.abc import Callable

import numpy as np

import rlkernel
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.records import Record, portable
from rlkernel_distill.data.splits import DataFile, Indices, Rows
from rlkernel_distill.modules.curiosity import Request
from rlkernel_distill.modules.memory import Story
from rlkernel_distill.modules.multiple_choice import Choice
from rlkernel_distill.modules.reasoning import Problem

_REPRS: dict[type, tuple[str, ...]] = {
    Conversation: ("Conversation", "messages", "tools", "text"),
    Choice: ("Choice", "prompt", "replies", "right"),
    Request: ("Request", "prompt", "vague", "reply"),
    Story: ("Story", "context", "evidence", "prompt", "answer"),
    Problem: ("Problem", "prompt", "rationale", "answer"),
}
"""The name and the fields that each kind of row had in its ``repr``."""


def stores_its_split(run: rlkernel.Run) -> bool:
    return bool(rlkernel.RunDirectory(run.directory).test_sets())


def former_split(
    data: DataFile, read: Callable[[Record], object], validation_share: float, test_share: float
) -> rlkernel.Splits[Indices]:
    """The split of a run that stored none: by a hash of the ``repr`` of what ``read`` returns."""
    free = Rows(data, data.marked(None))
    test, validation, train = rlkernel.hold_out(
        (_former_repr(read(portable(record))) for record in free),
        (0 if "test" in data.marks else test_share, 256),
        (0 if "validation" in data.marks else validation_share, 64),
    )
    return rlkernel.Splits(
        np.sort(free.indices[train]),
        np.union1d(free.indices[validation], data.marked("validation")),
        np.union1d(free.indices[test], data.marked("test")),
    )


def _former_repr(row: object) -> str:
    if type(row) not in _REPRS:
        return repr(row)
    name, *fields = _REPRS[type(row)]
    return f"{name}({', '.join(f'{each}={_former_repr(getattr(row, each))}' for each in fields)})"
