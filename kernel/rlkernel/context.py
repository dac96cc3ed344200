"""``run``: a component's one way to the kernel."""

import contextlib
import math
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, SupportsFloat, TypeVar, get_args

import attrs
import numpy as np
from numpy.typing import NDArray
from structlog.typing import FilteringBoundLogger

from rlkernel import terms
from rlkernel.batch import Batch
from rlkernel.components import Component
from rlkernel.configuration.schema import Config
from rlkernel.errors import InputError, suggest
from rlkernel.ranks import Ranks
from rlkernel.store.checkpoints import Checkpoints, State
from rlkernel.store.directory import CHECKPOINTS
from rlkernel.store.journal import JournalWriter
from rlkernel.tallies import Tallies

Request = Literal["checkpoint", "shrink", "stop"]
T = TypeVar("T")


@attrs.define(eq=False)
class Run:
    """The run that a hook is part of."""

    config: Config
    """The resolved config, with each component's ``instance``."""
    directory: Path
    """The run directory, as an absolute path."""
    device: str
    """``cpu``, ``mps``, ``cuda`` or ``cuda:N``; never ``auto``."""
    log: FilteringBoundLogger = attrs.field(init=False)
    """Writes to ``events.jsonl``. Warnings, and events with a ``message``, are shown as well."""
    training: bool = False
    """False when a trained model was opened only to be used. Nothing is recorded then."""
    progress: float = 0.0
    """From 0 to 1, taken before the update. Every schedule reads it."""
    _ranks: Ranks = attrs.Factory(Ranks)
    _journal: JournalWriter | None = None
    _state: State = attrs.field(init=False, factory=State)
    _thread: int = attrs.field(init=False, factory=threading.get_ident)
    _prefix: str = attrs.field(init=False, default="")
    _tallies: Tallies = attrs.field(init=False, factory=Tallies)
    _requests: dict[Request, str] = attrs.field(init=False, factory=dict)
    _notes: dict[str, str] = attrs.field(init=False, factory=dict)

    @property
    def seed(self) -> int:
        """The config's. It is the same on every rank."""
        return self.config.seed

    @property
    def step(self) -> int:
        """The number of the update in hand or just done, from 1; 0 before the first."""
        return self._state.step

    @property
    def steps_used(self) -> int:
        """The env steps or tokens that finished updates have used, on all ranks."""
        return self._state.steps_used

    @property
    def rank(self) -> int:
        """This process's place, from 0, among those that train the run. Rank 0 writes it."""
        return self._ranks.rank

    @property
    def ranks(self) -> int:
        """How many processes train the run."""
        return self._ranks.count

    def gather(self, value: T) -> list[T]:
        """Each rank's value, in order. Every rank must call this at the same point of an update."""
        return self._ranks.gather(value)

    def record(self, name: str, value: SupportsFloat) -> None:
        """Add a point to a metric.

        Values given under one name during one update, on any rank, become one point, their mean.
        During validation the name gains the prefix ``validation/``. From a background thread of
        rank 0, each value is written at once.
        """
        number = float(value.item() if hasattr(value, "item") else value)
        if threading.get_ident() == self._thread:
            if self._journal:
                self._journal.declare(self._prefix + name)  # A bad name fails here, in its caller.
            self._tally(name, number, 1)
        elif self._journal:
            self._journal.write(name, number, self.step)

    def show(self, key: str, text: str) -> None:
        """Put a few words on the progress line, in place of the last ones with this key."""
        self._notes[key] = text

    def request(self, action: Request, reason: str = "") -> None:
        """Ask, from any thread, for a checkpoint, a shrink or a stop once this update is done.

        A stop checkpoints first. A shrink that the trainer cannot make is logged as the event
        ``cannot_shrink``.
        """
        if action not in get_args(Request):
            raise ValueError(f"cannot request {action!r}; {suggest(action, get_args(Request))}")
        self._requests.setdefault(action, reason)

    def pin(self, key: str, digest: str, source: object = None) -> None:
        """Refuse to go on if an input is not the one that the run began with.

        ``key`` is the option that names it, such as ``trainer.data``, and ``source`` its file. The
        digest is of its content, so a file may move. This holds in an opened run too, where other
        data would be split anew and so put training cases in the test.
        """
        if self._state.pins.setdefault(key, digest) != digest:
            raise InputError(
                f"{key} ({source or 'the default'}) has changed since this run began; "
                "put it back, or start a new run"
            )

    def make_env(self, count: int) -> Any:
        """One Gymnasium env, or a vector of ``count`` of them, from the config's ``env``."""
        if self.config.env is None:
            raise InputError(f"env: {self.config.trainer} needs one, as in env.use=NAME")
        return self.config.env.call("make_env", run=self, count=count)

    def reward(self, batch: Batch) -> NDArray[np.float64]:
        """The weighted sum of the config's rewards, at ``batch.shape`` and zero on padding."""
        total, weighted = np.zeros(batch.shape), 0.0
        mask, count = None, math.prod(batch.shape)
        if batch.mask is not None:
            mask = terms.spread(np.asarray(batch.mask, dtype=bool), tuple(batch.shape))
            count = int(np.count_nonzero(mask))
        for term in self.config.rewards.values():
            scores, summed = terms.scores(term, self, batch, mask)
            self._tally(f"rewards/{term.label}", summed, count)
            total += term.weight * scores
            weighted += term.weight * summed
        if self.config.rewards:
            self._tally("rewards/total", weighted, count)
        return total

    def loss(
        self, batch: Batch, share: float = 1.0, of: Iterable[Component[Any]] | None = None
    ) -> Any:
        """The weighted sum of the config's losses, times ``share``; 0.0 if there are none.

        ``share`` is this piece's part of the step's tokens or samples, over all ranks: averaging
        the means of unequal pieces would give a wrong gradient. ``of`` names other terms to use,
        such as those among a trainer's own options.
        """
        total: Any = 0.0
        for term in self.config.losses.values() if of is None else of:
            tensor, value = terms.loss(term, self, batch)
            self._tally(f"losses/{term.label}", share * value, share, term.weight)
            total = total + term.weight * share * tensor
        return total

    @property
    def _checkpoints(self) -> Checkpoints:
        return Checkpoints(self.directory / CHECKPOINTS)

    def _tally(
        self, name: str, total: float, count: float, loss_weight: float | None = None
    ) -> None:
        if self.training and count:
            self._tallies.add(self._prefix + name, total, count, loss_weight)

    @contextlib.contextmanager
    def _recording_under(self, prefix: str) -> Iterator[None]:
        self._prefix = prefix
        try:
            yield
        finally:
            self._prefix = ""

    def _commit(self) -> None:
        """Write the mean of each tally as this step's point."""
        means = Tallies.merged(self.gather(self._tallies)).means()
        self._tallies = Tallies()
        if self._journal:
            for name, mean in means.items():
                self._journal.write(name, mean, self.step)
            self._journal.flush()
