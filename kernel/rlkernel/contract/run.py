"""``run``: a component's one way to the kernel. ``engine/context.py`` implements it."""

import abc
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, SupportsFloat, TypeVar

import numpy as np
from numpy.typing import NDArray
from structlog.typing import FilteringBoundLogger

from rlkernel.contract.batch import Batch
from rlkernel.contract.component import Component
from rlkernel.contract.config import Config
from rlkernel.data.splits import Indices, Share, Splits
from rlkernel.evaluation.result import Result, with_headline
from rlkernel.evaluation.rewards import RewardScores, reward_rows

Request = Literal["checkpoint", "shrink", "stop"]
T = TypeVar("T")


class Run(abc.ABC):
    """The run that a hook is part of."""

    config: Config
    """The resolved config, with each component's ``instance``.

    ``make_trainer`` may add to its ``rewards``, and the run's ``config.yaml`` then has them.
    """
    directory: Path
    """The run directory, as an absolute path."""
    device: str
    """``cpu``, ``mps``, ``cuda`` or ``cuda:N``; never ``auto``. A trainer may overrule ``auto``."""
    log: FilteringBoundLogger
    """Writes to ``events.jsonl``. Warnings, and events with a ``message``, are shown as well."""
    training: bool
    """False when a trained model was opened only to be used. Nothing is recorded then."""
    seed: int
    """The config's seed. It is the same on every rank."""
    rank: int
    """This process's rank, from 0. Rank 0 writes the run directory."""
    ranks: int
    """The world size: how many processes train the run."""

    @property
    @abc.abstractmethod
    def step(self) -> int:
        """The number of the update in hand or just done, from 1; 0 before the first."""

    @property
    @abc.abstractmethod
    def steps_used(self) -> int:
        """The env steps or tokens that finished updates have used, on all ranks."""

    @property
    @abc.abstractmethod
    def progress(self) -> float:
        """How far training had come before this update, from 0 to 1. Every schedule reads it."""

    @abc.abstractmethod
    def gather(self, value: T) -> list[T]:
        """All-gather: each rank's value, in order. Every rank must call it at the same point."""

    @abc.abstractmethod
    def all_reduce(self, tensor: Any) -> None:
        """Replace a tensor with its sum over the ranks. Every rank must call it likewise."""

    @abc.abstractmethod
    def record(self, name: str, value: SupportsFloat) -> None:
        """Add a point to a metric.

        Values given under one name during one update, on any rank, become one point, their mean.
        During validation the name gains the prefix ``validation/``. From a background thread of
        rank 0, each value is written at once.
        """

    @abc.abstractmethod
    def show(self, key: str, text: str) -> None:
        """Put a few words on the progress line, in place of the last ones with this key."""

    @abc.abstractmethod
    def request(self, action: Request, reason: str = "") -> None:
        """Ask, from any thread, for a checkpoint, a shrink or a stop once this update is done.

        A stop checkpoints first. A shrink that the trainer cannot make is logged as the event
        ``cannot_shrink``.
        """

    @abc.abstractmethod
    def pin(self, key: str, digest: str, source: object = None) -> None:
        """Refuse to go on if an input is not the one that the run began with.

        ``key`` is the option that names it, such as ``trainer.data``, and ``source`` its file. The
        digest is of its content, so a file may move. This holds in an opened run too.
        """

    @abc.abstractmethod
    def pinned(self, key: str) -> str | None:
        """The digest that is pinned under ``key``, if any is."""

    @abc.abstractmethod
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
        """Split the data that the option ``key`` names, and return the indices in each part.

        ``groups`` names each case's group, such as its prompt or its recording. Case, white space
        and Unicode form are ignored, and no group is in two parts. ``validation`` and ``test`` are
        each a share of the groups, and the most groups to take. With too few, both are empty.

        ``test_set`` has the groups of separate test cases, which the returned ``test`` then
        indexes. ``marks`` has ``"validation"``, ``"test"`` or ``None`` for each case. A part that
        is given either way is not drawn, and its groups are left out of training.

        ``contains`` pairs a group with the groups within it, such as a conversation's earlier
        turns. Those are held out with it, and are never tested if it is trained on.

        The run stores the split, and returns it again when it is resumed or opened. Test cases
        that it or the run of ``trainer.initial_weights`` has trained on are left out. A run of
        format 1 stored none, so ``former`` must return the split that such a run drew.
        """

    def pin_split(self, key: str, digest: str, source: object, test_share: float) -> None:
        """Pin data that is split, together with the option ``test_share`` of its component."""
        self.pin(key, digest, source)
        self.pin(f"{key.partition('.')[0]}.test_share", str(test_share), test_share)

    @abc.abstractmethod
    def make_env(self, count: int) -> Any:
        """Make one Gymnasium env, or a vector of ``count`` of them, from the config's ``env``."""

    @abc.abstractmethod
    def reward(
        self, batch: Batch, of: Iterable[Component[Any]] | None = None
    ) -> NDArray[np.float64]:
        """The weighted sum of the config's rewards, at ``batch.shape`` and zero on padding.

        ``of`` names the terms to use instead. Their sum is not recorded as ``rewards/total``.
        """

    @abc.abstractmethod
    def recording_rewards(self) -> AbstractContextManager[list[dict[str, NDArray[np.float64]]]]:
        """Yield a list that gains an entry for each call of ``reward`` in the block.

        An entry has each term's unweighted scores by its label, at the batch's shape, and NaN
        where it gave ``None``. A trainer's ``evaluate`` uses this to show the user's own rewards.
        """

    def closing_table(
        self,
        results: Sequence[Result],
        rewards: RewardScores,
        *,
        headline: str | None,
        against: Iterable[str] | None = None,
    ) -> list[Result]:
        """Return ``results`` and the rows of the config's rewards, for ``evaluate`` to return.

        ``rewards[system][label]`` has a reward's unweighted score on each test case, and NaN where
        it does not apply. ``against`` is as in ``compare``. ``headline`` names the measure of the
        verdict. With ``None`` that is the reward, or the rewards' weighted sum.
        """
        weights = {label: term.weight for label, term in self.config.rewards.items()}
        for label in weights:
            scored = {system: each[label] for system, each in rewards.items() if label in each}
            if blank := [s for s, each in scored.items() if np.isnan(np.array(each, float)).all()]:
                message = f"The reward {label} gave None for every test case of: {', '.join(blank)}"
                self.log.warning("reward_not_evaluated", message=message)
        rows = reward_rows(weights, rewards, against)
        if headline is None and rows:
            headline = rows[0].measure
        return with_headline([*results, *rows], headline)

    @abc.abstractmethod
    def loss(
        self, batch: Batch, share: float = 1.0, of: Iterable[Component[Any]] | None = None
    ) -> Any:
        """The weighted sum of the config's losses, times ``share``; 0.0 if there are none.

        ``share`` is this micro-batch's part of the step's tokens or samples, over all ranks:
        averaging the means of unequal ones would give a wrong gradient. ``of`` names other terms to
        use, such as those among a trainer's own options.
        """
