"""Ranking configs by the mean score of their seeds."""

import math
import statistics
from collections.abc import Mapping, Sequence

import attrs

from rlkernel_monitoring.formatting import format_number
from rlkernel_monitoring.runs.groups import Group
from rlkernel_monitoring.runs.summary import RunSummary

_ONE_SEED = "one seed cannot show that a lead is beyond the seeds' spread."


@attrs.frozen
class Standing:
    """A config's place in a ranking."""

    group: Group
    scores: list[float]
    """Those of its finished runs or, if there is none, how far the others had come."""
    finished: int
    """How many of its runs have finished with a score."""
    rank: int | None = None
    """From 1. A config with no finished run has none."""

    @property
    def mean(self) -> float | None:
        return statistics.mean(self.scores) if self.scores else None


def rank(
    groups: Sequence[Group],
    scores: Mapping[RunSummary, float | None],
    *,
    minimize: bool = False,
    seeds: int = 1,
) -> list[Standing]:
    """Order configs from the best to the worst. Those short of ``seeds`` finished runs come after.

    A config must not win because its bad seeds failed.
    """

    def order(standing: Standing) -> tuple[bool, bool, float]:
        mean = standing.mean
        cost = math.inf if mean is None else mean if minimize else -mean
        return not standing.finished, standing.finished < seeds, cost

    ordered = sorted((_standing(group, scores) for group in groups), key=order)
    return [
        attrs.evolve(each, rank=place if each.finished else None)
        for place, each in enumerate(ordered, start=1)
    ]


def describe_lead(standings: Sequence[Standing], *, minimize: bool = False) -> str | None:
    """Say whether the winner's lead is within the spread of the seeds, if it has a rival."""
    parts = lead_parts(standings, minimize=minimize)
    return "".join(part if isinstance(part, str) else part.label for part in parts) or None


def lead_parts(standings: Sequence[Standing], *, minimize: bool = False) -> list[str | Group]:
    """Return the sentence of ``describe_lead`` as its words and the configs that it names."""
    if sum(each.rank is not None for each in standings) < 2:
        return []
    winner, *others = (each for each in standings if each.rank)
    first, second, sign = winner.group, others[0].group, -1 if minimize else 1
    if winner.mean == others[0].mean:
        return [first, " ties with ", second, "."]
    if winner.finished < 2:
        return [first, f" leads on one seed, and {_ONE_SEED}"]
    worst = min(sign * score for score in winner.scores)
    close = [each for each in others if max(sign * score for score in each.scores) >= worst]
    if not close and others[0].finished < 2:
        return [first, " leads ", second, f", which has one seed, and {_ONE_SEED}"]
    if not close:
        return [first, " leads beyond the seeds' spread: each of its seeds beats every other run."]
    more = f" and {len(close) - 1} more" * (len(close) > 1)
    return ["The lead of ", first, " over ", close[0].group, more, " is within the seeds' spread."]


def format_spread(standing: Standing) -> str:
    """Format the range of a config's scores, or return nothing if there is only one."""
    if len(standing.scores) < 2:
        return ""
    return f"{format_number(min(standing.scores))} to {format_number(max(standing.scores))}"


def _standing(group: Group, scores: Mapping[RunSummary, float | None]) -> Standing:
    known = {
        run: score
        for run in group.runs
        if (score := scores.get(run)) is not None and math.isfinite(score)
    }
    finished = [score for run, score in known.items() if run.status == "finished"]
    return Standing(group, finished or list(known.values()), len(finished))
