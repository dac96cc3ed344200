"""Aligning the configs of runs whose components had other options, as in another release."""

import collections
from collections.abc import Sequence

import attrs

import rlkernel
from rlkernel_monitoring.runs.configs import flatten, hyperparameters
from rlkernel_monitoring.runs.credentials import without_credentials
from rlkernel_monitoring.runs.summary import RunSummary, reading


def aligned(runs: Sequence[RunSummary]) -> list[RunSummary]:
    """Give the runs the options that their components have now, so that they can be compared.

    That imports the components, which can take seconds. So it is done only for a trainer whose
    runs differ in the options that they set.
    """
    options = collections.defaultdict(set)
    for run in runs:
        options[_trainer(run)].add(frozenset(hyperparameters(run.settings)))
    return [_as_read_now(run) if len(options[_trainer(run)]) > 1 else run for run in runs]


def _trainer(run: RunSummary) -> str:
    return str(run.settings.get("trainer.use"))


def _as_read_now(run: RunSummary) -> RunSummary:
    """Drop the options that are obsolete, and give those that the run lacks their defaults."""
    own_code = [  # These terms would need --trust, so they stay as they are.
        key.removesuffix(".use")
        for key, use in run.settings.items()
        if key.startswith(("rewards.", "losses.", "observers."))
        and key.split(".")[2:] == ["use"]
        and ":" in str(use)
    ]
    try:
        with reading(run.path):
            file = run.directory.file("config.yaml")
            config = rlkernel.check(file, dict.fromkeys(own_code), trust=False)
    except rlkernel.InputError:  # Its plugin is not installed, or the rest needs --trust too.
        return run
    now = dict(flatten(without_credentials(config)))
    kept = {
        key: value
        for key, value in run.settings.items()
        if key in now or ".".join(key.split(".")[:2]) in own_code
    }
    return attrs.evolve(run, settings=now | kept)
