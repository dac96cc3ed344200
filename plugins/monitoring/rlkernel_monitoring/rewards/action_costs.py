"""Tracking the cost of each discrete action over recent updates."""

import collections
import json
from pathlib import Path
from typing import Any, Self

import attrs
import cattrs
import numpy as np
from numpy.typing import NDArray

import rlkernel

_TABLE = "costliest_actions.json"
_STATE = "ledger.json"
_ROWS = 10
_MAX_PARTS = 8  # A longer action, such as a sentence, hardly ever comes twice.


@attrs.frozen
class ActionCost:
    action: str
    count: int = attrs.field(validator=[attrs.validators.ge(0), attrs.validators.lt(2**63)])
    mean: float
    share: float
    """This action's share of the total cost in these updates."""


@attrs.frozen
class CostliestActions:
    """The contents of ``costliest_actions.json``, which the report shows."""

    form: str
    updates: int
    rows: list[ActionCost]

    @classmethod
    def read(cls, directory: rlkernel.RunDirectory) -> Self | None:
        file = directory.file(_TABLE)
        try:
            return cattrs.structure(json.loads(file.read_bytes()), cls) if file.is_file() else None
        except (ValueError, RecursionError, cattrs.BaseValidationError):
            raise rlkernel.InputError(f"{file} is damaged; delete it") from None


class ActionCostLog:
    def __init__(self, form: str, updates: int) -> None:
        self._form = form
        self._entries: list[tuple[NDArray[Any], NDArray[np.float64]]] = []
        # For each update, its distinct actions with the count and the summed cost of each.
        self._updates: collections.deque[list[list[Any]]] = collections.deque(maxlen=updates)

    def add(self, actions: NDArray[Any], costs: NDArray[np.float64]) -> None:
        """Add ``(B, ...)`` actions and their ``(B,)`` costs. Only discrete actions count."""
        if actions.dtype.kind in "iub" and 0 < actions.size <= _MAX_PARTS * len(costs):
            self._entries.append((actions.reshape(len(costs), -1).copy(), costs))

    def end_update(self) -> None:
        entries, self._entries = self._entries, []
        if not entries or len({actions.shape[1] for actions, _ in entries}) > 1:
            return
        actions, costs = map(np.concatenate, zip(*entries, strict=True))
        # Sorting rows is many times slower than sorting numbers.
        distinct, which = np.unique(
            actions, axis=0 if actions.shape[1] > 1 else None, return_inverse=True
        )
        columns = distinct, np.bincount(which.ravel()), np.bincount(which.ravel(), costs)
        self._updates.append([column.tolist() for column in columns])

    def publish(self, run_directory: Path) -> None:
        """Write the actions with the highest mean cost to ``costliest_actions.json``."""
        counts: collections.Counter[str] = collections.Counter()
        totals: collections.defaultdict[str, float] = collections.defaultdict(float)
        for update in self._updates:
            for action, count, total in zip(*update, strict=True):
                counts[str(action)] += count
                totals[str(action)] += total
        whole = sum(totals.values())
        rows = [
            ActionCost(action, counts[action], total / counts[action], total / whole)
            for action, total in totals.items()
            if total > 0
        ]
        rows.sort(key=lambda row: -row.mean)
        table = CostliestActions(self._form, len(self._updates), rows[:_ROWS])
        with rlkernel.write_aside(run_directory / _TABLE) as partial:
            partial.write_text(json.dumps(attrs.asdict(table), indent=2), "utf-8")

    def save(self, directory: Path) -> None:
        (directory / _STATE).write_text(json.dumps({self._form: list(self._updates)}), "utf-8")

    def load(self, directory: Path) -> None:
        """Restore the saved updates, unless a resume has changed the form and so the unit."""
        self._updates.extend(json.loads((directory / _STATE).read_bytes()).get(self._form, []))
