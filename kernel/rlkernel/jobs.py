"""What the commands do, as functions."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from rlkernel import randomness, ranks
from rlkernel.configuration.checks import check_batches, check_ranks, check_resumable
from rlkernel.configuration.describe import to_yaml
from rlkernel.configuration.schema import Config, trust_of
from rlkernel.configuration.source import Overrides, Source, read
from rlkernel.configuration.structure import structure
from rlkernel.context import Run
from rlkernel.display import Display
from rlkernel.errors import InputError
from rlkernel.following import follow
from rlkernel.history import check_nothing_is_lost
from rlkernel.results import Result
from rlkernel.session import Session, choose_device
from rlkernel.shell import EVALUATE, command
from rlkernel.store.atomic import remove
from rlkernel.store.checkpoints import CheckpointChoice, Checkpoints
from rlkernel.store.directory import CHECKPOINTS, CONFIG, RunDirectory
from rlkernel.store.events import event_log
from rlkernel.store.writer import RunWriter, new_folder
from rlkernel.training import Training

Folder: TypeAlias = str | os.PathLike[str]


def run(
    source: Source, overrides: Overrides = (), *, out: Folder | None = None, quiet: bool = False
) -> RunDirectory:
    """Train from a recipe, a YAML file or a mapping.

    ``overrides`` is a mapping of dotted keys, or a list of such mappings and of ``KEY=VALUE``.
    ``out`` must be new or empty. Ctrl-C raises ``Interrupted`` once the run is checkpointed; a stop
    that a component requests returns, with the status ``stopped``. Under ``torchrun``, every
    rank makes the same call.
    """
    config = structure(read(source, overrides), trust=True)
    check_batches(config)
    with _joined(config) as (group, device):
        if group.rank:
            return RunDirectory(follow(config, device, group))
        return _begin(config, device, group, out, Display(quiet=quiet))


def _begin(
    config: Config, device: str, group: ranks.Ranks, out: Folder | None, display: Display
) -> RunDirectory:
    existed = out is not None and Path(out).exists()
    path = new_folder(config.name) if out is None else Path(out)
    writer = RunWriter.create(path, config.name, to_yaml(config))
    training = Training(config, device, group, writer, path, display)
    try:
        with writer:
            training.carry_out()
    except InputError:
        # Nothing was trained and all here is ours, so free the folder for the corrected command.
        if training.run.step == 0:
            for entry in list(writer.path.iterdir()) if existed else [writer.path]:
                remove(entry)
        raise
    return RunDirectory(path, advice=training.advice)


def resume(
    directory: Folder, overrides: Overrides = (), *, trust: bool = False, quiet: bool = False
) -> RunDirectory:
    """Go on from the last checkpoint, or extend a finished run with a later ``stop``."""
    file = _config_file(directory, trust)
    config = structure(read(file, overrides), trust=trust)
    # Only what cannot change is read twice: an override may remove a term that no longer loads.
    stored = structure(read(file, dict.fromkeys(["rewards", "losses", "observers"])), trust=trust)
    check_resumable(stored, config)
    check_batches(config)
    found, display = RunDirectory(Path(directory)), Display(quiet=quiet or ranks.launched()[0] > 0)
    if found.status() == "finished" and to_yaml(config) == file.read_text("utf-8-sig"):
        display.say("This run has finished. To extend it, raise a limit: stop.updates=N")
        advice = command(EVALUATE, found.path, trust=trust_of(config).needed)
        return RunDirectory(found.path, advice=advice)
    check_nothing_is_lost(found, config)
    with _joined(config) as (group, device):
        if group.rank:
            return RunDirectory(follow(config, device, group))
        with RunWriter.open(found.path) as writer:
            training = Training(config, device, group, writer, found.path, display)
            training.carry_out()
    return RunDirectory(found.path, advice=training.advice)


@contextlib.contextmanager
def _joined(config: Config) -> Iterator[tuple[ranks.Ranks, str]]:
    """The processes that are to train, and this one's device."""
    check_ranks(config, ranks.launched()[1])
    device = choose_device(config.device)
    with ranks.joined() as group:
        yield group, group.place(device)


def evaluate(
    directory: Folder,
    overrides: Overrides = (),
    *,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
) -> list[Result]:
    """Held-out figures for a run's model beside the untrained one, headline first."""
    with _opened(directory, overrides, checkpoint, trust) as session:
        return session.evaluate()


@contextlib.contextmanager
def load(
    directory: Folder,
    overrides: Overrides = (),
    *,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
    trained_by: type = object,
) -> Iterator[Any]:
    """Yield a run's trainer with a checkpoint loaded. The run, live or not, is only read.

    If its trainer component is not of the class ``trained_by``, it is refused before it loads.
    """
    with _opened(directory, overrides, checkpoint, trust, trained_by) as session:
        yield session.trainer


@contextlib.contextmanager
def _opened(
    directory: Folder,
    overrides: Overrides,
    choice: CheckpointChoice,
    trust: bool,
    trained_by: type = object,
) -> Iterator[Session]:
    file = _config_file(directory, trust)
    tree = read(file, overrides)
    tree.pop("observers", None)
    config = structure(tree, trust=trust)
    check_batches(config)
    if not isinstance(config.trainer.instance, trained_by):
        raise InputError(f"{directory} is another kind of run: its trainer is {config.trainer.use}")
    checkpoints, say = Checkpoints(file.parent / CHECKPOINTS), Display(quiet=False).say
    state = checkpoints.choose(choice, lambda problem: say(f"Warning: {problem}"))
    run = Run(config, file.parent.absolute(), choose_device(config.device))
    run._state = state
    with (
        randomness.fixed(config.seed),
        event_log(None, say, lambda: state.step) as run.log,
        Session.start(run) as session,
    ):
        session.restore(checkpoints.folder(state.step))
        yield session


def _config_file(directory: Folder, trust: bool) -> Path:
    found = RunDirectory(Path(directory))
    if not trust:
        found._require_contained()
    file = found.path / CONFIG
    if not file.is_file():
        raise InputError(f"{file.parent} holds metrics alone: it has no {CONFIG}, and no model")
    return file
