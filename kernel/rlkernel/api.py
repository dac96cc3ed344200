"""The Python API for runs: checking, starting, resuming, evaluating and loading them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from rlkernel.configuration.checks import check_batches, check_resumable
from rlkernel.configuration.describe import to_yaml, unstructure
from rlkernel.configuration.source import Overrides, Source, read
from rlkernel.configuration.structure import structure
from rlkernel.console.display import Display
from rlkernel.console.shell import EVALUATE, command
from rlkernel.contract.config import Config, trust_of
from rlkernel.engine import rng
from rlkernel.engine.checkpointer import Checkpointer
from rlkernel.engine.devices import choose_device, join_ranks
from rlkernel.engine.lifecycle import Components
from rlkernel.engine.ranks import rank_from_env
from rlkernel.engine.resuming import check_nothing_is_lost
from rlkernel.engine.runner import Runner
from rlkernel.engine.state import EngineState, OnValidation
from rlkernel.engine.worker import train_worker
from rlkernel.errors import InputError
from rlkernel.evaluation.result import Result
from rlkernel.store.atomic import remove
from rlkernel.store.checkpoints import CheckpointChoice
from rlkernel.store.directory import CONFIG, RunDirectory
from rlkernel.store.events import event_log
from rlkernel.store.writer import RunWriter, new_folder

Folder: TypeAlias = str | os.PathLike[str]


def check(source: Source, overrides: Overrides = (), *, trust: bool = True) -> dict[str, Any]:
    """Check a config as ``run`` would, and return it in full as plain data. No model is loaded.

    Without ``trust``, as for someone else's config, one that names code or a server is refused.
    """
    config = structure(read(source, overrides), trust=trust)
    check_batches(config)
    resolved: dict[str, Any] = unstructure(config)
    return resolved


def run(
    source: Source,
    overrides: Overrides = (),
    *,
    out: Folder | None = None,
    quiet: bool = False,
    on_validation: OnValidation | None = None,
) -> RunDirectory:
    """Train from a recipe, a YAML file or a mapping.

    ``overrides`` is a mapping of dotted keys, or a list of such mappings and of ``KEY=VALUE``.
    ``out`` must be new or empty. Ctrl-C raises ``Interrupted`` once the run is checkpointed; a stop
    that a component requests returns, with the status ``stopped``. Under ``torchrun``, every
    rank makes the same call.

    ``on_validation(run, metrics)`` is called on rank 0 after each validation, with the metrics that
    it recorded. It is no part of the config, and may stop the run with ``run.request``.
    """
    config = structure(read(source, overrides), trust=True)
    check_batches(config)
    with join_ranks(config) as (ranks, device):
        if ranks.rank:
            return RunDirectory(train_worker(config, device, ranks))
        existed = out is not None and Path(out).exists()
        path = new_folder(config.name) if out is None else Path(out)
        writer = RunWriter.create(path, config.name, to_yaml(config))
        runner = Runner(config, device, ranks, writer, path, Display(quiet=quiet), on_validation)
        try:
            with writer:
                return runner.run()
        except InputError:
            # Nothing was trained and all here is ours, so free the folder for the next command.
            if runner.step == 0:
                for entry in list(writer.path.iterdir()) if existed else [writer.path]:
                    remove(entry)
            raise


def resume(
    directory: Folder,
    overrides: Overrides = (),
    *,
    trust: bool = False,
    quiet: bool = False,
    on_validation: OnValidation | None = None,
) -> RunDirectory:
    """Resume from the last checkpoint, or extend a finished run with a later ``stop``."""
    file = _config_file(directory, trust)
    config = structure(read(file, overrides), trust=trust)
    # Only what cannot change is read twice: an override may remove a term that no longer loads.
    stored = structure(read(file, dict.fromkeys(["rewards", "losses", "observers"])), trust=trust)
    check_resumable(stored, config)
    check_batches(config)
    found, display = RunDirectory(Path(directory)), Display(quiet=quiet or rank_from_env()[0] > 0)
    if found.status() == "finished" and to_yaml(config) == file.read_text("utf-8-sig"):
        display.say("This run has finished. To extend it, raise a limit: stop.updates=N")
        advice = command(EVALUATE, found.path, trust=trust_of(config).needed)
        return RunDirectory(found.path, advice=advice)
    check_nothing_is_lost(found, config)
    with join_ranks(config) as (ranks, device):
        if ranks.rank:
            return RunDirectory(train_worker(config, device, ranks))
        with RunWriter.open(found.path) as writer:
            return Runner(config, device, ranks, writer, found.path, display, on_validation).run()


def evaluate(
    directory: Folder,
    overrides: Overrides = (),
    *,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
) -> list[Result]:
    """Evaluate a run's model on the test set, beside the untrained one. The headline is first."""
    return evaluate_checkpoint(directory, overrides, checkpoint, trust)[0]


def evaluate_checkpoint(
    directory: Folder, overrides: Overrides, checkpoint: CheckpointChoice, trust: bool
) -> tuple[list[Result], int]:
    """Return the results of ``evaluate``, and the update of the checkpoint that it loaded."""
    with _opened(directory, overrides, checkpoint, trust) as components:
        return components.evaluate(), components.run.step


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
    with _opened(directory, overrides, checkpoint, trust, trained_by) as components:
        yield components.trainer


def load_config(directory: Folder, overrides: Overrides = (), *, trust: bool = False) -> Config:
    """Return a run's config with its components built, and neither start them nor load a model."""
    return structure(read(_config_file(directory, trust), overrides), trust=trust)


@contextlib.contextmanager
def _opened(
    directory: Folder,
    overrides: Overrides,
    choice: CheckpointChoice,
    trust: bool,
    trained_by: type = object,
) -> Iterator[Components]:
    file = _config_file(directory, trust)
    tree = read(file, overrides)
    tree.pop("observers", None)
    config = structure(tree, trust=trust)
    check_batches(config)
    if not isinstance(config.trainer.instance, trained_by):
        raise InputError(f"{directory} is another kind of run: its trainer is {config.trainer.use}")
    state = EngineState(config, file.parent.absolute(), choose_device(config.device))
    say = Display(quiet=False).say
    state.counters = state.checkpoints.choose(choice, lambda problem: say(f"Warning: {problem}"))
    with (
        rng.fixed(config.seed),
        event_log(None, say, lambda: state.counters.step) as state.log,
        Components.start(state) as components,
    ):
        Checkpointer(components).load()
        yield components


def _config_file(directory: Folder, trust: bool) -> Path:
    found = RunDirectory(Path(directory))
    if not trust:
        found._require_contained()
    file = found.path / CONFIG
    if not file.is_file():
        raise InputError(f"{file.parent} holds metrics alone: it has no {CONFIG}, and no model")
    return file
