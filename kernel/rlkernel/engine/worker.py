"""Training on every rank but 0: the same loop, with nothing written but checkpoints."""

from pathlib import Path

from rlkernel.console.display import Display
from rlkernel.contract.config import Config
from rlkernel.engine.checkpointer import Checkpointer
from rlkernel.engine.lifecycle import Components
from rlkernel.engine.loop import Loop
from rlkernel.engine.ranks import Ranks
from rlkernel.engine.signals import INTERRUPTED, interruptible
from rlkernel.engine.state import EngineState
from rlkernel.errors import InputError, RunError
from rlkernel.store.checkpoints import TrainingState
from rlkernel.store.directory import RECORD
from rlkernel.store.events import event_log


def train_worker(config: Config, device: str, ranks: Ranks) -> Path:
    """Train on a rank other than 0, and return the run directory as soon as training ends."""
    directory, counters = ranks.broadcast((Path(), TrainingState()))
    if not (directory / RECORD).is_file():
        raise InputError(f"rank {ranks.rank} cannot see {directory}; put it on a shared disk")
    state = EngineState(config, directory, device, training=True, ranks=ranks, counters=counters)
    display = Display(quiet=True)
    try:
        with (
            display.active(),
            event_log(None, display.say, lambda: counters.step) as state.log,
            Components.start(state) as components,
        ):
            checkpointer = Checkpointer(components)
            checkpointer.resume()
            with interruptible(lambda: components.run.request("stop", INTERRUPTED)):
                Loop(components, checkpointer, display).train()
    except (RunError, OSError) as error:
        raise RunError(f"on rank {ranks.rank}, at update {counters.step}, {error}") from error
    return directory
