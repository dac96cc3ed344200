"""Base classes for envs in which each step offers some candidate edits, and the agent takes one.

An observation has the same size for any level, so one policy serves every size. Search takes from
the same candidates, so the two can be compared edit for edit.
"""

import abc

import attrs

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.envs.core.episodes import Episodes
from rlkernel_pcgrl.envs.core.rollouts import Baseline, play
from rlkernel_pcgrl.envs.core.task import LevelTask


@attrs.define(eq=False, kw_only=True)
class CandidateEpisodes(Episodes):
    @abc.abstractmethod
    def search(self) -> Ints:
        """Return the candidates that search would take."""


@attrs.frozen(kw_only=True)
class CandidateTask(LevelTask):
    """A task whose ``layout`` is that of the network ``candidates``."""

    @property
    def action_factors(self) -> tuple[int, ...]:
        return (sum(self.layout.sizes["groups"]),)

    def baselines(self) -> dict[str, Baseline]:
        search = Baseline(lambda start: play(start, lambda now: now.search()))
        return super().baselines() | {"search": search}
