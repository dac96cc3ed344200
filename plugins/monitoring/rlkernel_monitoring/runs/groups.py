"""Grouping runs by config, and averaging their results over seeds."""

import collections
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import rlkernel
from rlkernel_monitoring.formatting import without_empty_interval
from rlkernel_monitoring.runs.configs import differences, format_value, hyperparameters
from rlkernel_monitoring.runs.summary import RunSummary

_KEYS_IN_A_LABEL = 3
_NEVER_NEGATIVE = re.compile(
    r"\b(ms|(milli)?seconds?|minutes?|hours?|time|duration|latency"
    r"|length|count|steps|tokens|loss|kl|perplexity)\b"
)


@attrs.frozen
class Group:
    label: str
    runs: list[RunSummary]

    def results(self) -> dict[tuple[str, str], tuple[rlkernel.Result, int]]:
        """Map each (system, measure) to its mean over seeds and the number of seeds."""
        rows: dict[tuple[str, str], dict[int | None, list[rlkernel.Result]]] = {}
        for run in self.runs:
            for row in run.results:
                rows.setdefault((row.system, row.measure), {}).setdefault(run.seed, []).append(row)
        return {key: (_seed_mean(list(seeds.values())), len(seeds)) for key, seeds in rows.items()}

    @property
    def evaluated(self) -> list[RunSummary]:
        return [run for run in self.runs if run.results]

    @property
    def at_update_0(self) -> int:
        """How many of the runs with results exported their untrained model."""
        return sum(run.best_update == 0 for run in self.evaluated)

    @property
    def failures(self) -> list[str]:
        """Each failed check in words, with how many of several runs failed it."""
        counts = collections.Counter(each for run in self.runs for each in run.failures)
        return [self._among_runs(failure, count) for failure, count in counts.items()]

    def system_label(self, system: str) -> str:
        """Return a system's name in the results table. Update 0 is never called trained.

        Such a seed stays in the mean, since leaving it out would flatter the config.
        """
        if system != "trained" or not self.at_update_0:
            return system
        if self.at_update_0 == len(self.evaluated):
            return "update 0"
        return f"exported ({self.at_update_0} of {len(self.evaluated)} at update 0)"

    def closing_table(self) -> list[rlkernel.Result]:
        """Return the one evaluated run's results, or the means over several."""
        # A check may have rows only where it failed, and their mean is not that of the config.
        failed = {row.measure for run in self.runs for row in run.results if row.failure}
        means = [mean for mean, _ in self.results().values() if mean.measure not in failed]
        rows = self.evaluated[0].results if len(self.evaluated) == 1 else means
        return [
            attrs.evolve(without_empty_interval(row), system=self.system_label(row.system))
            for row in rows
        ]

    @property
    def held_out(self) -> bool:
        return all(run.held_out for run in self.runs)

    def verdict(self) -> str | None:
        """Return the verdict of the closing table's own intervals, which may be across seeds."""
        if len(self.evaluated) < 2:
            verdicts = {run.verdict for run in self.evaluated or self.runs}
            return verdicts.pop() if len(verdicts) == 1 else None
        means = [attrs.evolve(mean, failure=None) for mean, _ in self.results().values()]
        step = 0 if self.at_update_0 == len(self.evaluated) else None
        return rlkernel.verdict([*means, *self._failed_checks()], step)

    def headline(self) -> tuple[rlkernel.Result | None, int]:
        first = next((run.headline for run in self.runs if run.headline), None)
        return self.results()[first.system, first.measure] if first else (None, 0)

    def _failed_checks(self) -> list[rlkernel.Result]:
        """The mean of each check over the runs that failed it. One such run fails the config."""
        failed = collections.defaultdict(list)
        for row in (row for run in self.runs for row in run.results if row.failure):
            failed[str(row.failure), row.measure].append(row)
        return [
            attrs.evolve(
                _seed_mean([rows]), failure=self._among_runs(failure, len(rows)), headline=False
            )
            for (failure, _), rows in failed.items()
        ]

    def _among_runs(self, failure: str, count: int) -> str:
        total = len(self.evaluated)
        return failure if total == 1 else f"{failure} in {count} of {total} runs"


def group(runs: Sequence[RunSummary]) -> list[Group]:
    """Group runs by config. A label is the name, plus the hyperparameters that differ."""
    by_config: dict[object, list[RunSummary]] = {}
    for run in runs:
        key = json.dumps(hyperparameters(run.contents), sort_keys=True) if run.settings else run
        by_config.setdefault(key, []).append(run)
    firsts = [members[0] for members in by_config.values()]
    return [Group(_label(members[0], firsts), members) for members in by_config.values()]


def varied_keys(runs: Sequence[RunSummary]) -> list[str]:
    """Return the hyperparameters that tell the runs' configs apart."""
    differing = differences([hyperparameters(run.settings) for run in runs])
    return [key for key in differing if not _implied(key, differing)]


def _label(run: RunSummary, all_runs: Sequence[RunSummary]) -> str:
    same_name = [other for other in all_runs if other.name == run.name]
    keys = varied_keys(same_name)
    if len(same_name) > 1 and not 0 < len(keys) <= _KEYS_IN_A_LABEL:
        return str(run.path)
    return " ".join([run.name, *(f"{key}={format_value(run.used.get(key))}" for key in keys)])


def _implied(key: str, differing: Mapping[str, list[Any]]) -> bool:
    """Whether a key differs only because some runs lack its term, as the term's weight shows."""
    weight = ".".join([*key.split(".")[:2], "weight"])
    given = {format_value(value) for value in differing[key] if value is not None}
    return key != weight and None in differing.get(weight, []) and len(given) == 1


def _seed_mean(seeds: Sequence[Sequence[rlkernel.Result]]) -> rlkernel.Result:
    """The mean over seeds, with its interval. Repeats of one seed count as one."""
    values = [sum(row.value for row in repeats) / len(repeats) for repeats in seeds]
    rows = [row for repeats in seeds for row in repeats]
    first = attrs.evolve(rows[0], held_out=all(row.held_out for row in rows))
    if len(values) > 1 and len(set(values)) == 1:
        # Seeds that agree exactly would give an interval of no width. Keep the one over cases.
        widest = max(rows, key=lambda row: (row.high or 0) - (row.low or 0))
        return attrs.evolve(first, value=values[0], low=widest.low, high=widest.high)
    mean = rlkernel.Result.of_seeds(first.system, first.measure, values)
    least, most = _valid_range(rows)
    low, high = mean.low and max(least, mean.low), mean.high and min(most, mean.high)
    return attrs.evolve(first, value=mean.value, low=low, high=high)


def _valid_range(rows: Sequence[rlkernel.Result]) -> tuple[float, float]:
    """Return the bounds of a measure, ignoring any bound that a run's own result exceeds."""
    first = rows[0]
    least, most = -math.inf, math.inf
    if "change" in _words(first.system).split():
        if first.percent:
            least, most = -1, 1
    elif first.percent:
        least, most = 0, 1
    elif _NEVER_NEGATIVE.search(_words(first.measure)):
        least = 0
    seen = [each for row in rows for each in (row.value, row.low, row.high) if each is not None]
    return least if min(seen) >= least else -math.inf, most if max(seen) <= most else math.inf


def _words(name: str) -> str:
    return " ".join(re.findall("[a-z]+", name.lower()))
