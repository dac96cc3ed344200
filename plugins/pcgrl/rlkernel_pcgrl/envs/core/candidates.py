"""The base class of envs in which each step offers some candidate edits, and the agent takes one.

An observation has the same size for any level, so one policy serves every size. Search takes from
the same candidates, so the two can be compared edit for edit.
"""

import attrs

from rlkernel_pcgrl.envs.core.task import LevelTask


@attrs.frozen(kw_only=True)
class CandidateTask(LevelTask):
    """A task whose ``layout`` is that of the network ``candidates``."""

    @property
    def action_factors(self) -> tuple[int, ...]:
        return (sum(self.layout.sizes["groups"]),)
