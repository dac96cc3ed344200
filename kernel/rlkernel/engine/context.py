"""The ``Run`` that hooks are given. ``contract/run.py`` documents each member."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, SupportsFloat, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from rlkernel.contract.batch import Batch
from rlkernel.contract.component import Component
from rlkernel.contract.run import Request, Run
from rlkernel.data.splits import Cases, Indices, Share, Splits
from rlkernel.discovery import hooks
from rlkernel.engine import objectives, splitting, waiting
from rlkernel.engine.state import EngineState
from rlkernel.errors import InputError, suggest

T = TypeVar("T")


class RunContext(Run):
    def __init__(self, state: EngineState) -> None:
        self._state, self._thread = state, threading.get_ident()
        self.config, self.directory, self.device = state.config, state.directory, state.device
        self.log, self.training, self.seed = state.log, state.training, state.config.seed
        self.rank, self.ranks = state.ranks.rank, state.ranks.count
        self._recorded: list[dict[str, NDArray[np.float64]]] | None = None

    @property
    def step(self) -> int:
        return self._state.counters.step

    @property
    def steps_used(self) -> int:
        return self._state.counters.steps_used

    @property
    def progress(self) -> float:
        return self._state.progress

    def gather(self, value: T) -> list[T]:
        return self._state.ranks.gather(value)

    def all_reduce(self, tensor: Any) -> None:
        self._state.ranks.all_reduce(tensor)

    def record(self, name: str, value: SupportsFloat) -> None:
        number = float(value.item() if hasattr(value, "item") else value)
        journal = self._state.journal
        if threading.get_ident() == self._thread or waiting.AWAITED.get():
            if journal:
                journal.declare(self._state.metric_prefix + name)  # A bad name fails in its caller.
            self._add(name, number, 1)
        elif journal:
            journal.write(name, number, self.step)

    def show(self, key: str, text: str) -> None:
        self._state.notes[key] = text

    def request(self, action: Request, reason: str = "") -> None:
        if action not in get_args(Request):
            raise ValueError(f"cannot request {action!r}; {suggest(action, get_args(Request))}")
        self._state.requests.setdefault(action, reason)

    def pin(self, key: str, digest: str, source: object = None) -> None:
        if self._state.counters.pins.setdefault(key, digest) != digest:
            raise InputError(
                f"{key} ({source or 'the default'}) has changed since this run began; "
                "put it back, or start a new run"
            )

    def pinned(self, key: str) -> str | None:
        return self._state.counters.pins.get(key)

    def split(
        self,
        key: str,
        groups: Iterable[str],
        *,
        validation: Share,
        test: Share,
        test_set: Iterable[str] | None = None,
        marks: Sequence[str | None] | None = None,
        contains: Iterable[tuple[str, Iterable[str]]] = (),
        former: Callable[[], Splits[Indices]] | None = None,
    ) -> Splits[Indices]:
        cases = Cases.of(groups, marks, test_set, contains)
        return splitting.split(self._state, key, cases, validation, test, former)

    def make_env(self, count: int) -> Any:
        if self.config.env is None:
            raise InputError(f"env: {self.config.trainer} needs one, as in env.use=NAME")
        return hooks.call(self.config.env, "make_env", run=self, count=count)

    def reward(
        self, batch: Batch, of: Iterable[Component[Any]] | None = None
    ) -> NDArray[np.float64]:
        total, weighted = np.zeros(batch.shape), 0.0
        mask, count = None, math.prod(batch.shape)
        if batch.mask is not None:
            mask = objectives.broadcast_left(np.asarray(batch.mask, bool), tuple(batch.shape))
            count = int(np.count_nonzero(mask))
        by_label = {}
        for term in self.config.rewards.values() if of is None else of:
            start = time.monotonic()
            scores, counted = objectives.scores(term, self, batch, mask)
            if self.training and not self._state.metric_prefix:
                seconds = time.monotonic() - start
                self._state.metrics.add_to_sum(f"time/reward_seconds/{term.label}", seconds)
            summed = float(scores.sum())
            applicable, by_label[term.label] = count, scores
            if counted is not None and counted is not mask:  # Some scores were None.
                applicable = int(np.count_nonzero(counted))
                by_label[term.label] = np.where(counted, scores, np.nan)
            self._add(f"rewards/{term.label}", summed, applicable)
            total += term.weight * scores
            weighted += term.weight * summed
        if self.config.rewards and of is None:
            self._add("rewards/total", weighted, count)
        if self._recorded is not None:
            self._recorded.append({label: scores.copy() for label, scores in by_label.items()})
        return total

    @contextlib.contextmanager
    def recording_rewards(self) -> Iterator[list[dict[str, NDArray[np.float64]]]]:
        outer, self._recorded = self._recorded, []
        try:
            yield self._recorded
        finally:
            self._recorded = outer

    def loss(
        self, batch: Batch, share: float = 1.0, of: Iterable[Component[Any]] | None = None
    ) -> Any:
        total: Any = 0.0
        for term in self.config.losses.values() if of is None else of:
            tensor, value = objectives.loss(term, self, batch)
            self._add(f"losses/{term.label}", share * value, share, term.weight)
            total = total + term.weight * share * tensor
        return total

    def _add(self, name: str, total: float, count: float, loss_weight: float | None = None) -> None:
        if self.training and count:
            self._state.metrics.add(self._state.metric_prefix + name, total, count, loss_weight)
