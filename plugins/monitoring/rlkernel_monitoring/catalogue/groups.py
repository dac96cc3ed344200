"""Runs of one config, and their figures across seeds."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import rlkernel
from rlkernel_monitoring.catalogue.overview import Overview

_INCIDENTAL = {"name", "seed", "checkpoint", "observers"}  # Not part of what is learned, or how.
_KEYS_IN_A_LABEL = 3
_NEVER_NEGATIVE = re.compile(
    r"\b(ms|(milli)?seconds?|minutes?|hours?|time|duration|latency"
    r"|length|count|steps|tokens|loss|kl|perplexity)\b"
)


@attrs.frozen
class Group:
    label: str
    runs: list[Overview]

    def results(self) -> dict[tuple[str, str], tuple[rlkernel.Result, int]]:
        """By system and measure, the mean over seeds with its interval, and how many seeds."""
        rows: dict[tuple[str, str], dict[int | None, list[rlkernel.Result]]] = {}
        for run in self.runs:
            for row in run.results:
                rows.setdefault((row.system, row.measure), {}).setdefault(run.seed, []).append(row)
        return {key: (_across(list(seeds.values())), len(seeds)) for key, seeds in rows.items()}

    def headline(self) -> tuple[rlkernel.Result | None, int]:
        first = next((run.headline for run in self.runs if run.headline), None)
        return self.results()[first.system, first.measure] if first else (None, 0)


def group(runs: Sequence[Overview]) -> list[Group]:
    """One group for each config, labelled by name and by what sets it apart from namesakes."""
    by_config: dict[object, list[Overview]] = {}
    for run in runs:
        key = json.dumps(_essentials(run), sort_keys=True) if run.settings else run
        by_config.setdefault(key, []).append(run)
    firsts = [members[0] for members in by_config.values()]
    return [Group(_label(members[0], firsts), members) for members in by_config.values()]


def differences(settings: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The keys on which configs disagree, with each one's value, or ``None`` where it has none."""
    keys = dict.fromkeys(key for each in settings for key in each)
    values = {key: [each.get(key) for each in settings] for key in keys}
    return {key: row for key, row in values.items() if any(value != row[0] for value in row)}


def spell(value: object) -> str:
    """A config's value as an override would give it."""
    return value if isinstance(value, str) else json.dumps(value)


def _essentials(run: Overview) -> dict[str, Any]:
    return {k: value for k, value in run.settings.items() if k.split(".")[0] not in _INCIDENTAL}


def _label(run: Overview, all_runs: Sequence[Overview]) -> str:
    namesakes = [other for other in all_runs if other.name == run.name]
    differing = differences([_essentials(other) for other in namesakes])
    keys = [key for key in differing if not _implied(key, differing)]
    if len(namesakes) > 1 and not 0 < len(keys) <= _KEYS_IN_A_LABEL:
        return str(run.path)
    return " ".join([run.name, *(f"{key}={spell(run.settings.get(key))}" for key in keys)])


def _implied(key: str, differing: Mapping[str, list[Any]]) -> bool:
    """Whether a key differs only because some runs lack its term, as the term's weight shows."""
    weight = ".".join([*key.split(".")[:2], "weight"])
    given = {spell(value) for value in differing[key] if value is not None}
    return key != weight and None in differing.get(weight, []) and len(given) == 1


def _across(seeds: Sequence[Sequence[rlkernel.Result]]) -> rlkernel.Result:
    """The mean over seeds, with its interval. Repeats of one seed count as one."""
    values = [sum(row.value for row in repeats) / len(repeats) for repeats in seeds]
    first = seeds[0][0]
    mean = rlkernel.Result.of_seeds(first.system, first.measure, values)
    least, most = _range([row for repeats in seeds for row in repeats])
    low, high = mean.low and max(least, mean.low), mean.high and min(most, mean.high)
    return attrs.evolve(first, value=mean.value, low=low, high=high)


def _range(rows: Sequence[rlkernel.Result]) -> tuple[float, float]:
    """What a figure cannot go beyond. A limit that any run's own figures pass is none."""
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
