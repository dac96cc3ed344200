"""The engine's own state. Plugins never see it: they get a ``Run``."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

import attrs
from structlog.typing import FilteringBoundLogger

from rlkernel.contract.config import Config
from rlkernel.contract.run import Request, Run
from rlkernel.engine.metrics import MetricMeans
from rlkernel.engine.ranks import Ranks
from rlkernel.store.checkpoints import Checkpoints, TrainingState
from rlkernel.store.directory import CHECKPOINTS
from rlkernel.store.journal import JournalWriter

OnValidation: TypeAlias = Callable[[Run, Mapping[str, float]], object]


@attrs.define(eq=False)
class EngineState:
    config: Config
    directory: Path
    device: str
    training: bool = False
    ranks: Ranks = attrs.Factory(Ranks)
    journal: JournalWriter | None = None
    """Only rank 0 of a run that trains has one."""
    counters: TrainingState = attrs.Factory(TrainingState)
    """The part that is checkpointed."""
    on_validation: OnValidation | None = None
    """The callback given to ``rlkernel.run`` or ``rlkernel.resume``. Only rank 0 has it."""
    log: FilteringBoundLogger = attrs.field(init=False)
    progress: float = attrs.field(init=False, default=0.0)
    metrics: MetricMeans = attrs.field(init=False, factory=MetricMeans)
    """What has been recorded since the last commit."""
    metric_prefix: str = attrs.field(init=False, default="")
    requests: dict[Request, str] = attrs.field(init=False, factory=dict)
    notes: dict[str, str] = attrs.field(init=False, factory=dict)
    """For the progress line."""
    test_set_leaked: bool = attrs.field(init=False, default=False)
    """Whether the run has trained on some of its own test cases."""

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.directory / CHECKPOINTS)

    def commit_metrics(self) -> dict[str, float]:
        """Write each metric's mean over all ranks as this update's point, and return them."""
        means = MetricMeans.merged(self.ranks.gather(self.metrics)).means()
        self.metrics = MetricMeans()
        if self.journal:
            for name, mean in means.items():
                self.journal.write(name, mean, self.counters.step)
            self.journal.flush()
        return means
