"""Checking what a sweep is asked to do, and that it matches the sweep already in its folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_monitoring.runs.groups import differences, hyperparameters, in_objective
from rlkernel_monitoring.runs.summary import SCORE
from rlkernel_monitoring.sweeps.folder import Plan
from rlkernel_monitoring.sweeps.space import Range, Space

_TOTALS = {SCORE, "validation/rewards/total", "validation/losses/total"}


def make_plan(
    space: Space, seeds: int, by: str | None, minimize: bool, say: Callable[[str], None]
) -> Plan:
    """Check every setting, and that the trials' scores can be compared."""
    metric = SCORE if by is None else "validation/" + by.removeprefix("validation/")
    if minimize and metric == SCORE:
        raise rlkernel.InputError(f"--minimize needs --by METRIC: a higher {SCORE} is better")
    if varied := [key for key in space.check() if in_objective(key)]:
        _require_fixed_measure(varied, by, metric, say)
    return Plan(
        tries=space.texts,
        ranges=[key for key, each in space.dimensions.items() if isinstance(each, Range)],
        seeds=seeds,
        metric=metric,
        minimize=minimize,
        first_settings=space.first,
        first_config=space.resolve(space.first),
    )


def _require_fixed_measure(
    varied: Sequence[str], by: str | None, metric: str, say: Callable[[str], None]
) -> None:
    kind = varied[0].partition(".")[0]
    problem = f"this sweep varies {varied[0]}, so its trials' totals cannot be compared"
    if by is None:
        raise rlkernel.InputError(
            f"{problem}. Give --by METRIC, a validation metric that means the same in every "
            f"trial, such as {kind}/LABEL: the unweighted score of a term with fixed options"
        )
    if metric in _TOTALS:
        say(f"Warning: {problem}, unless the change leaves {metric} as it is")


def continue_plan(stored: Plan, asked: Plan, space: Space, folder: Path) -> Plan:
    """Return the plan for a sweep that goes on. It may gain seeds, trials or a grid's values."""
    began = " ".join(
        f"--try {key}={('..' if key in stored.ranges else ',').join(values)}"
        for key, values in stored.tries.items()
    )
    if not (_keeps_values(stored, asked) and stored.first_settings in space):
        advice = (
            "choose another folder" if stored.ranges else "add to its lists, or use a new folder"
        )
        raise rlkernel.InputError(f"{folder} holds a sweep with {began}; {advice}")
    # A grid can be ranked anew, but a search has chosen and pruned its trials by the metric.
    if stored.ranges and (stored.metric, stored.minimize) != (asked.metric, asked.minimize):
        by = f"--by {stored.metric}" + " --minimize" * stored.minimize
        raise rlkernel.InputError(f"{folder} holds a search with {by}; choose another folder")
    require_same_config(space, stored, folder)
    return attrs.evolve(
        asked,
        seeds=max(stored.seeds, asked.seeds),
        first_settings=stored.first_settings,
        first_config=space.resolve(stored.first_settings),
    )


def _keeps_values(stored: Plan, asked: Plan) -> bool:
    if stored.tries.keys() != asked.tries.keys() or set(stored.ranges) != set(asked.ranges):
        return False
    if stored.ranges:
        return stored.tries == asked.tries
    return all(set(values) <= set(asked.tries[key]) for key, values in stored.tries.items())


def require_same_config(space: Space, plan: Plan, folder: Path) -> None:
    """Refuse to rank trials of two configs together, as after an edit to the config's file."""
    configs = [plan.first_config, space.resolve(plan.first_settings)]
    compared = [hyperparameters(each) | {"seed": each.get("seed")} for each in configs]
    if changed := differences(compared):
        listed = ", ".join(f"{key} was {was}, is {now}" for key, (was, now) in changed.items())
        raise rlkernel.InputError(
            f"the config has changed since the sweep in {folder} began ({listed}); "
            "put it back, or choose another folder"
        )
