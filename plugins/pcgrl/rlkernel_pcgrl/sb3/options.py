"""The trainer component ``sb3``. It imports no torch, so that a config is checked quickly."""

from typing import Any, ClassVar

import attrs

import rlkernel
from rlkernel_pcgrl.batch import PolicyBatch
from rlkernel_pcgrl.migrations import MIGRATIONS
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters


@attrs.frozen(kw_only=True)
class Sb3(Hyperparameters):
    """PPO, A2C or SAC from Stable-Baselines3.

    An option left null takes our tuned value for the env, or else Stable-Baselines3's default.
    """

    distributed: ClassVar = True
    migrations: ClassVar = MIGRATIONS

    _trainers: list[Any] = attrs.field(init=False, factory=list, repr=False, eq=False)

    @property
    def loss_batch(self) -> type[PolicyBatch] | None:
        """The batch that losses get. SAC takes none, as it has three losses and optimisers."""
        return None if self.algorithm == "sac" else PolicyBatch

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_pcgrl.sb3.trainer import Sb3Trainer

        self._trainers.append(trainer := Sb3Trainer(self, run))
        return trainer

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        while self._trainers:
            self._trainers.pop().adapter.close()
