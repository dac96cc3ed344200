"""How a sweep's runs ended, and the ranking of its trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import attrs

import rlkernel
from rlkernel_monitoring.runs.groups import Group
from rlkernel_monitoring.runs.ranking import Standing, rank
from rlkernel_monitoring.runs.summary import PRUNED, RunSummary, reading
from rlkernel_monitoring.sweeps.folder import Plan
from rlkernel_monitoring.sweeps.space import Settings


@attrs.frozen
class Outcome:
    """How one run ended: ``finished``, ``pruned`` or ``failed``."""

    status: str
    run: RunSummary | None = None
    """A run that was refused before it trained leaves no directory."""
    score: float | None = None

    @classmethod
    def read(cls, path: Path, metric: str) -> Self | None:
        """Return the outcome of a run that needs no more training."""
        if not (path / "run.json").exists():
            return None
        run = RunSummary.read(path)
        if run.status != "finished" and not run.was_pruned:
            return None
        with reading(path):
            score = run.best_validation().get(metric)
        return cls(PRUNED if run.was_pruned else run.status, run, score)


@attrs.frozen
class TrialResult:
    """One combination of settings, and how its seeds did."""

    name: str
    settings: Settings
    """The value of each key that was tried, as it would be written in an override."""
    status: str
    """``finished`` or ``pruned``; or ``failed``, if any of its seeds did."""
    score: float | None
    """The mean validation score of its finished seeds, or else the best before it was pruned."""
    runs: list[rlkernel.RunDirectory]
    _standing: Standing = attrs.field(repr=False)


@attrs.frozen
class SweepResult:
    """What ``sweep`` returns."""

    path: Path
    metric: str
    trials: list[TrialResult]
    """From the best to the worst."""
    lead: str | None
    """A sentence on whether the winner's lead is within the seeds' spread."""
    failures: dict[str, str]
    """The cause of each run's failure, by the run's name."""

    @property
    def best(self) -> TrialResult:
        return self.trials[0]


def rank_trials(
    trials: Mapping[str, tuple[Settings, Sequence[Outcome]]], plan: Plan
) -> list[TrialResult]:
    groups = []
    scores: dict[RunSummary, float | None] = {}
    for name, (_, outcomes) in trials.items():
        own = {each.run: each.score for each in outcomes if each.run}
        groups.append(Group(name, list(own)))
        scores |= own
    ranked = []
    for standing in rank(groups, scores, minimize=plan.minimize, seeds=plan.seeds):
        name, runs = standing.group.label, [run.directory for run in standing.group.runs]
        settings, outcomes = trials[name]
        statuses = {each.status for each in outcomes}
        status = next(each for each in ("failed", PRUNED, "finished") if each in statuses)
        ranked.append(TrialResult(name, settings, status, standing.mean, runs, standing))
    return ranked
