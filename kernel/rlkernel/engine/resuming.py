"""Finding the checkpoint to resume from, and refusing a resume that would lose a model."""

from typing import NoReturn

import attrs

from rlkernel.console.shell import quoted
from rlkernel.contract.component import options
from rlkernel.contract.config import Config
from rlkernel.engine.state import EngineState
from rlkernel.errors import InputError
from rlkernel.store.checkpoints import Checkpoints
from rlkernel.store.directory import ARTIFACTS, CHECKPOINTS, JOURNAL, RunDirectory
from rlkernel.store.writer import RunWriter


def rewind(state: EngineState, writer: RunWriter) -> bool:
    """Set the counters and the journal to the newest whole checkpoint, if there is one."""

    def skip(step: int, problem: str) -> None:
        state.log.warning("damaged_checkpoint", message=f"{problem}; going further back")
        state.checkpoints.quarantine(step)

    restored = state.checkpoints.newest(skip)
    state.counters = restored or state.counters
    writer.journal.cut(state.counters.journal_length)
    if writer.journal.flush() < state.counters.journal_length:
        message = f"{JOURNAL} is damaged, so some earlier metrics are missing; the model is whole"
        state.log.warning("damaged_journal", message=message)
    return restored is not None


def check_nothing_is_lost(directory: RunDirectory, config: Config) -> None:
    """Refuse a resume that would overwrite the metrics and exported model with older ones."""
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
    return any(
        limit is not None and (before.get(key) is None or limit < before[key])
        for key, limit in attrs.asdict(config.stop).items()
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
