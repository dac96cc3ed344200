"""A report's configs in rank order, by whichever measure they share."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import attrs

import rlkernel
from rlkernel_monitoring.report.charts import colour
from rlkernel_monitoring.report.names import named_groups
from rlkernel_monitoring.report.redaction import Redaction
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs import comparability
from rlkernel_monitoring.runs.alignment import aligned
from rlkernel_monitoring.runs.configs import Configs, differences, hyperparameters
from rlkernel_monitoring.runs.groups import Group, varied_keys
from rlkernel_monitoring.runs.ranking import Standing, lead_parts, rank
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
    varied_tests: list[str] | None
    """If the runs were tested on different cases, the keys that are known to cause that."""
    redact: Redaction
    """What every text goes through before it is shown."""

    @property
    def lead(self) -> list[str | Config]:
        """The sentence about the winner's lead, as its words and the configs that it names."""
        configs = {config.name: config for config in self.configs}
        standings = [config.standing for config in self.configs]
        parts = lead_parts(standings, minimize=self.basis.minimize) if self.basis else []
        return [part if isinstance(part, str) else configs[part.label] for part in parts]


def compare(runs: Sequence[RunData], left_out: Iterable[Path] = ()) -> Comparison:
    summaries = aligned([each.run for each in runs])
    runs = [attrs.evolve(each, run=run) for each, run in zip(runs, summaries, strict=True)]
    data = {each.run: each for each in runs}
    plan = _plan(list(data))
    redact = Redaction(list(data), left_out)
    groups = named_groups(list(data), 1 if plan else 2, redact)
    keys = varied_keys([group.runs[0] for group in groups if group.runs[0].settings])
    varied_tests = comparability.varied_tests([run for run in data if run.results])
    basis: Basis | None
    if varied_tests is not None:
        basis = None
    elif plan:
        basis = _by_plan(plan, list(data))
    else:
        basis = _by_test(groups) or _by_validation(runs) or _by_latest(runs)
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
    return Comparison(configs, basis, plan is not None, keys, varied_tests, redact)


def _name(group: Group, run: RunSummary) -> str:
    return group.label if len(group.runs) == 1 else f"{group.label}, seed {run.seed}"


def _plan(runs: Sequence[RunSummary]) -> Plan | None:
    """Return the plan of the sweep that all the runs belong to, if there is one."""
    folder, *others = {run.path.absolute().parent for run in runs}
    try:
        return None if others else Plan.read(folder)
    except rlkernel.InputError:  # Its runs can be shown without it.
        return None


def _by_plan(plan: Plan, runs: Sequence[RunSummary]) -> Basis | None:
    """Rank by the sweep's metric, unless its runs had different cases or versions of a file."""
    configs = _contents(runs)
    edited = differences(configs).keys() - differences([r.settings for r in runs if r.settings])
    if edited or comparability.varied_cases(configs):
        return None
    return Basis("validation", plan.metric, plan.minimize)


def _by_test(groups: Sequence[Group]) -> Basis | None:
    """Rank by the headline, unless a finished config has none, as in a sweep."""
    for group in groups:
        if any(run.skipped_evaluation for run in group.runs) and not group.headline()[0]:
            return None
    tested = [run for group in groups for run in group.evaluated]
    headlines = [run.headline for run in tested if run.headline]
    if len({each.measure for each in headlines}) != 1 or not all(r.held_out for r in tested):
        return None
    measure, better = headlines[0].measure, headlines[0].better
    is_reward = re.search(r"\b(reward|return)", measure)
    if not better or (is_reward and _reward_differs(measure, tested)):
        return None
    return Basis("test", measure, minimize=better == "lower")


def _reward_differs(measure: str, runs: Sequence[RunSummary]) -> bool:
    """Whether the total reward, or the one that ``reward LABEL`` names, is defined differently."""
    keys, label = list(differences(_contents(runs))), measure.partition(" ")[2]
    if f"rewards.{label}.use" in runs[0].settings:
        return bool(comparability.varied_term(keys, "rewards", label))
    return any(key.startswith("rewards.") for key in keys)


def _by_validation(runs: Sequence[RunData]) -> Basis | None:
    configs = _contents([each.run for each in runs])
    components = [key for key in differences(configs) if key.endswith(".use")]
    varied = comparability.varied_cases(configs) + comparability.varied_objective(configs)
    if components or varied or not any(SCORE in each.validation for each in runs):
        return None
    return Basis("validation", SCORE)


def _contents(runs: Sequence[RunSummary]) -> Configs:
    return [hyperparameters(run.contents) for run in runs if run.settings]


def _by_latest(runs: Sequence[RunData]) -> Basis | None:
    """Rank a tracker's runs by their latest reward or loss."""
    measures = {latest.measure for each in runs if (latest := each.latest)}
    if measures in ({"reward"}, {"loss"}):
        [measure] = measures
        return Basis("latest", measure, minimize=measure == "loss")
    return None
