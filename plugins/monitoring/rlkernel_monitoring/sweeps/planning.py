"""Checking what a sweep is asked to do, and that it matches the sweep already in its folder."""

from collections.abc import Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_monitoring.formatting import say
from rlkernel_monitoring.runs.comparability import varied_cases, varied_objective, varied_term
from rlkernel_monitoring.runs.configs import differences, hyperparameters
from rlkernel_monitoring.runs.summary import SCORE, RunSummary, read_each
from rlkernel_monitoring.sweeps.folder import Plan
from rlkernel_monitoring.sweeps.inputs import MISSING, digests, input_files
from rlkernel_monitoring.sweeps.space import Range, Space

_TOTALS = {SCORE, "validation/rewards/total", "validation/losses/total"}


def make_plan(space: Space, folder: Path, seeds: int, by: str | None, minimize: bool) -> Plan:
    """Check every setting, and that the trials' scores can be compared."""
    metric = SCORE if by is None else "validation/" + by.removeprefix("validation/")
    if minimize and metric == SCORE:
        raise rlkernel.InputError(f"--minimize needs --by METRIC: a higher {SCORE} is better")
    configs = space.check()
    if varied := varied_cases(configs):
        raise rlkernel.InputError(
            f"this sweep varies {varied[0]}, so its trials would be scored on different cases, "
            "and cannot be ranked. Fix it, and make a sweep or a run for each of its values"
        )
    if varied := varied_objective(configs):
        _require_fixed_measure(varied, by, metric)
    with rlkernel.progress("Reading the config's files"):
        files = digests(input_files(configs), skip=folder)
    return Plan(
        tries=space.texts,
        ranges=[key for key, each in space.dimensions.items() if isinstance(each, Range)],
        seeds=seeds,
        metric=metric,
        minimize=minimize,
        first_settings=space.first,
        first_config=space.resolve(space.first),
        files=files,
    )


def _require_fixed_measure(varied: Sequence[str], by: str | None, metric: str) -> None:
    kind = "losses" if varied[0].startswith("losses.") else "rewards"
    example = f"{kind}/LABEL: the unweighted score of a term with fixed options"
    problem = f"this sweep varies {varied[0]}, so its trials' totals cannot be compared"
    if by is None:
        raise rlkernel.InputError(
            f"{problem}. Give --by METRIC, a validation metric that means the same in every "
            f"trial, such as {example}"
        )
    section, _, label = metric.removeprefix("validation/").partition("/")
    if own := varied_term(varied, section, label):
        raise rlkernel.InputError(
            f"this sweep varies {own[0]}, so {metric} does not mean the same in every trial. "
            f"Give --by {example}"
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
    files = _files_as_trained_on(stored, asked, folder)
    require_same_config(space, attrs.evolve(stored, files=files), folder)
    return attrs.evolve(
        asked,
        seeds=max(stored.seeds, asked.seeds),
        first_settings=stored.first_settings,
        first_config=space.resolve(stored.first_settings),
        files=files,
    )


def _files_as_trained_on(stored: Plan, asked: Plan, folder: Path) -> dict[str, str]:
    """Return the digests to hold the sweep to. Until a run has a score, a file may be mended."""
    runs, _ = read_each((file.parent for file in folder.glob("*/run.json")), RunSummary.read)
    if all(run.status == "failed" for run in runs):
        return asked.files
    earlier = {name: digest for run in runs for name, digest in run.files.items()} | stored.files
    return {name: earlier.get(name, digest) for name, digest in asked.files.items()}


def _keeps_values(stored: Plan, asked: Plan) -> bool:
    if stored.tries.keys() != asked.tries.keys() or set(stored.ranges) != set(asked.ranges):
        return False
    if stored.ranges:
        return stored.tries == asked.tries
    return all(set(values) <= set(asked.tries[key]) for key, values in stored.tries.items())


def require_same_config(space: Space, plan: Plan, folder: Path) -> None:
    """Refuse to rank trials of two configs together, as after an edit to a file of theirs."""
    configs = [plan.first_config, space.resolve(plan.first_settings)]
    compared = [hyperparameters(each) | {"seed": each.get("seed")} for each in configs]
    if changed := differences(compared):
        listed = ", ".join(f"{key} was {was}, is {now}" for key, (was, now) in changed.items())
        raise rlkernel.InputError(
            f"the config has changed since the sweep in {folder} began ({listed}); "
            "put it back, or choose another folder"
        )
    # A file that was missing at the start is one that the runs write.
    watched = {name: digest for name, digest in plan.files.items() if digest != MISSING}
    if edited := differences([watched, digests(watched, skip=folder)]):
        raise rlkernel.InputError(
            f"{next(iter(edited))} has changed since the sweep in {folder} began, so new scores "
            "could not be compared with the old; put it back, or choose another folder"
        )
