"""A report's configs in rank order, by whichever measure they share."""

import contextlib
import re
from collections.abc import Sequence
from typing import Literal

import attrs

import rlkernel
from rlkernel_monitoring.report.charts import colour
from rlkernel_monitoring.report.names import named_groups
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs.groups import Group, in_objective, varied_keys
from rlkernel_monitoring.runs.ranking import Standing, describe_lead, rank
from rlkernel_monitoring.runs.summary import SCORE, RunSummary
from rlkernel_monitoring.sweeps.folder import Plan


@attrs.frozen
class Basis:
    """What configs are ranked by."""

    source: Literal["test", "validation", "latest"]
    measure: str
    minimize: bool = False

    def score(self, data: RunData) -> float | None:
        if self.source == "validation":
            return data.validation.get(self.measure)
        result = data.run.headline if self.source == "test" else data.latest
        return result.value if result and result.measure == self.measure else None


@attrs.frozen
class Config:
    """The seeds of one config, with the name and colour that they have throughout a report."""

    standing: Standing
    colour: str
    runs: dict[str, RunData]
    """Each run by its name, which is the config's if there is only one."""

    @property
    def group(self) -> Group:
        return self.standing.group

    @property
    def name(self) -> str:
        return self.group.label

    @property
    def first(self) -> RunSummary:
        return self.group.runs[0]


@attrs.frozen
class Comparison:
    configs: list[Config]
    basis: Basis | None
    """``None`` if the configs share no measure. They are then in the order given."""
    is_sweep: bool
    keys: list[str]
    """The hyperparameters that differ."""

    @property
    def lead(self) -> str | None:
        standings = [config.standing for config in self.configs]
        return describe_lead(standings, minimize=self.basis.minimize) if self.basis else None


def compare(runs: Sequence[RunData]) -> Comparison:
    data = {each.run: each for each in runs}
    plan = _plan(list(data))
    groups = named_groups(list(data), most_keys=1 if plan else 2)
    keys = varied_keys([group.runs[0] for group in groups if group.runs[0].settings])
    if plan:
        basis: Basis | None = Basis("validation", plan.metric, plan.minimize)
    else:
        basis = _by_test(groups) or _by_validation(runs, keys) or _by_latest(runs)
    standings = rank(
        groups,
        {run: basis.score(each) for run, each in data.items()} if basis else {},
        minimize=bool(basis and basis.minimize),
        seeds=plan.seeds if plan else 1,
    )
    configs = [
        Config(each, colour(index), {_name(each.group, run): data[run] for run in each.group.runs})
        for index, each in enumerate(standings)
    ]
    return Comparison(configs, basis, plan is not None, keys)


def _name(group: Group, run: RunSummary) -> str:
    return group.label if len(group.runs) == 1 else f"{group.label}, seed {run.seed}"


def _plan(runs: Sequence[RunSummary]) -> Plan | None:
    """Return the plan of the sweep that all the runs belong to, if there is one."""
    folder, *others = {run.path.absolute().parent for run in runs}
    with contextlib.suppress(rlkernel.InputError):  # Its runs can be shown without it.
        return None if others else Plan.read(folder)
    return None


def _by_test(groups: Sequence[Group]) -> Basis | None:
    """Rank by the headline, unless a finished config has none, as in a sweep."""
    for group in groups:
        if any(run.skipped_evaluation for run in group.runs) and not group.headline()[0]:
            return None
    headlines = [run.headline for group in groups for run in group.runs if run.headline]
    if len({each.measure for each in headlines}) != 1:
        return None
    measure, better = headlines[0].measure, headlines[0].better
    if better or re.search(r"\b(reward|return)", measure):
        return Basis("test", measure, minimize=better == "lower")
    return None


def _by_validation(runs: Sequence[RunData], keys: Sequence[str]) -> Basis | None:
    incomparable = any(in_objective(key) or key.endswith(".use") for key in keys)
    if incomparable or not any(SCORE in each.validation for each in runs):
        return None
    return Basis("validation", SCORE)


def _by_latest(runs: Sequence[RunData]) -> Basis | None:
    """Rank a tracker's runs by their latest reward or loss."""
    measures = {latest.measure for each in runs if (latest := each.latest)}
    if measures in ({"reward"}, {"loss"}):
        [measure] = measures
        return Basis("latest", measure, minimize=measure == "loss")
    return None
