"""All that a report shows of one run, read before anything is drawn."""

from pathlib import Path
from typing import Self

import attrs

from rlkernel_monitoring.catalogue.overview import Event, Overview
from rlkernel_monitoring.metrics.following import Follower
from rlkernel_monitoring.metrics.thinning import Thinner
from rlkernel_monitoring.report.artifacts import Artifact, artifacts
from rlkernel_monitoring.report.charts import Metrics
from rlkernel_monitoring.rewards.ledger import CostliestActions

_MAX_EVENTS = 200


@attrs.frozen
class Contents:
    run: Overview
    metrics: Metrics
    notable: list[Event] = attrs.Factory(list)
    """The last of the events that are meant for a person."""
    routine: list[Event] = attrs.Factory(list)
    costs: CostliestActions | None = None
    artifacts: list[Artifact] = attrs.Factory(list)

    @classmethod
    def for_picture(cls, path: Path) -> Self:
        run = Overview.read(path)
        return cls(run, Follower(run.directory.journal(), Thinner).update())

    @classmethod
    def for_page(cls, path: Path, media_bytes: int) -> Self:
        curves = cls.for_picture(path)
        directory, events = curves.run.directory, curves.run.events()
        return attrs.evolve(
            curves,
            notable=[event for event in events if event.notable][-_MAX_EVENTS:],
            routine=[event for event in events if not event.notable][-_MAX_EVENTS:],
            costs=CostliestActions.read(directory),
            artifacts=artifacts(directory, media_bytes),
        )
