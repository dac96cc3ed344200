"""Refusing a resume that would replace a run's metrics and model with those of less training."""

from typing import NoReturn

from rlkernel.components import options
from rlkernel.configuration.schema import Config
from rlkernel.errors import InputError
from rlkernel.shell import quoted
from rlkernel.store.checkpoints import Checkpoints
from rlkernel.store.directory import ARTIFACTS, CHECKPOINTS, RunDirectory


def check_nothing_is_lost(directory: RunDirectory, config: Config) -> None:
    """A resume cuts the metrics back to its checkpoint, and ends by exporting a model."""
    checkpoints = Checkpoints(directory.path / CHECKPOINTS)
    newest = checkpoints.newest(lambda _step, _problem: None)
    finished = directory.record().get("status") == "finished"
    if newest is None:
        # The first checkpoint comes before the first update, so these show that one is missing.
        if finished or any(directory.path.glob(f"{ARTIFACTS}/*")) or _updates(directory):
            _refuse(directory, config, "it has no whole checkpoint, and would start from zero")
    elif finished and newest.step < (reached := _updates(directory)):
        # A damaged last checkpoint is made again by training as far as before.
        damaged = reached in checkpoints.steps()
        if not damaged or _ends_earlier(config, directory):
            problem = "damaged" if damaged else "missing"
            cause = f"checkpoint {reached} is {problem}, and it would go back to {newest.step}"
            _refuse(directory, config, cause)


def _updates(directory: RunDirectory) -> int:
    """The last update that the metrics reach."""
    chunks = (chunk.get("steps") for chunk in directory.journal().chunks())
    return max((int(series.step[-1]) for series in chunks if series is not None), default=0)


def _ends_earlier(config: Config, directory: RunDirectory) -> bool:
    before = directory.config().get("stop") or {}
    limits = {key: getattr(config.stop, key) for key in ("updates", "steps", "minutes")}
    return any(
        limit is not None and (before.get(key) is None or limit < before[key])
        for key, limit in limits.items()
    )


def _refuse(directory: RunDirectory, config: Config, cause: str) -> NoReturn:
    start = ""
    takes_weights = "initial_weights" in {f.name for f in options(type(config.trainer.instance))}
    if takes_weights and any(directory.path.glob(f"{ARTIFACTS}/*")):
        start = f" from its model, with trainer.initial_weights={quoted(directory.path)}"
    raise InputError(
        f"{directory.path} cannot be resumed: {cause}, replacing its metrics and model. "
        f"Put {CHECKPOINTS}/ back, or start a new run{start}"
    )
