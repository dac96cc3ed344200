"""The turn of every rank but the first: train in step with it, and leave the run to it."""

from pathlib import Path

from rlkernel.configuration.schema import Config
from rlkernel.context import Run
from rlkernel.display import Display
from rlkernel.errors import InputError, RunError
from rlkernel.keeper import Keeper
from rlkernel.loop import Loop
from rlkernel.ranks import Ranks
from rlkernel.session import Session
from rlkernel.signals import INTERRUPTED, interruptible
from rlkernel.store.checkpoints import State
from rlkernel.store.directory import RECORD
from rlkernel.store.events import event_log


def follow(config: Config, device: str, ranks: Ranks) -> Path:
    """Return the run's directory as soon as training ends. Rank 0 then exports and evaluates."""
    directory, state = ranks.first((Path(), State()))
    if not (directory / RECORD).is_file():
        raise InputError(f"rank {ranks.rank} cannot see {directory}; put it on a shared disk")
    run = Run(config, directory, device, training=True, ranks=ranks)
    run._state, silence = state, Display(quiet=True)
    try:
        with (
            event_log(None, silence.say, lambda: run.step) as run.log,
            Session.start(run) as session,
        ):
            keeper = Keeper(session, None)
            keeper.restore()
            with interruptible(lambda: run.request("stop", INTERRUPTED)):
                Loop(session, keeper, silence).train()
    except (RunError, OSError) as error:
        raise RunError(f"on rank {ranks.rank}, at update {run.step}, {error}") from error
    return directory
