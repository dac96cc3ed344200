"""Tiny jobs: real runs of each trainer that take a moment.

An entry point in ``rlkernel.tiny_jobs`` is a function that builds what the job needs in a folder,
and returns its config.
"""

import contextlib
import copy
import importlib.metadata
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import attrs

import rlkernel
from rlkernel.api import Folder
from rlkernel.configuration.checks import offered_batch
from rlkernel.configuration.source import Overrides, read
from rlkernel.configuration.structure import structure
from rlkernel.discovery import registry

B = TypeVar("B", bound=rlkernel.Batch)

SHORT = {"device": "cpu", "stop": {"updates": 4}, "validate": {"every_updates": 2}}


def tiny_config(job: str, folder: Folder) -> dict[str, Any]:
    """The config of a tiny job, with its models and data built in ``folder``.

    ``rlkernel plugins`` lists the jobs. Each makes four updates on the CPU.
    """
    build = registry.load_entry_point(registry.entry_point("tiny_jobs", job))
    Path(folder).mkdir(parents=True, exist_ok=True)
    return {"name": job, **copy.deepcopy(SHORT), **build(Path(folder).absolute())}


def tiny_run(job: str, folder: Folder, overrides: Overrides = ()) -> rlkernel.RunDirectory:
    """Run a tiny job, with all its files in ``folder``. A class may stand for a ``use``."""
    config = tiny_config(job, Path(folder, "inputs"))
    return rlkernel.run(config, overrides, out=Path(folder, "run"), quiet=True)


def repeatable_metrics(directory: Folder) -> dict[str, tuple[list[int], list[float]]]:
    """The steps and values of each metric that must repeat exactly, ready for ``==``."""
    return {
        name: (series.step.tolist(), series.value.tolist())
        for name, series in rlkernel.RunDirectory(Path(directory)).metrics().items()
        if not name.startswith(("time/", "system/"))
    }


def sample_batch(cls: type[B]) -> B:
    """A real batch of this class, from the first update of a tiny job."""
    with scratch() as folder:
        config, kind = job_offering(cls, folder, ["rewards", "losses"])
        _Spy.seen.clear()
        overrides = {f"{kind}.spy.use": _Spy, "stop.updates": 1}
        rlkernel.run(config, overrides, out=folder / "run", quiet=True)
    batch: B = _Spy.seen[0]
    return batch


def job_offering(cls: type, folder: Path, kinds: list[str]) -> tuple[dict[str, Any], str]:
    """The config of a tiny job that gives terms of one of ``kinds`` such a batch, and that kind."""
    package = cls.__module__.partition(".")[0]
    entries = importlib.metadata.entry_points(group="rlkernel.tiny_jobs")
    # A package's main job, the one that is named after it, goes first.
    for entry in sorted(entries, key=lambda entry: (entry.name not in package, entry.name)):
        if entry.module.partition(".")[0] == package:
            config = tiny_config(entry.name, folder / entry.name)
            for kind in kinds:
                offered = offered_batch(structure(read(config), trust=True), kind)
                if offered and issubclass(offered, cls):
                    return config, kind
    raise rlkernel.InputError(f"no tiny job of {package} gives {kinds[0]} a {cls.__name__}")


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@attrs.define
class _Spy:
    """A reward or loss of zero that keeps the batches of updates."""

    seen: ClassVar[list[Any]] = []

    def see(self, run: rlkernel.Run, batch: rlkernel.Batch) -> None:
        if run.step:
            self.seen.append(batch)

    @rlkernel.hookimpl
    def compute_reward(self, run: rlkernel.Run, batch: rlkernel.Batch) -> float:
        self.see(run, batch)
        return 0.0

    @rlkernel.hookimpl
    def compute_loss(self, run: rlkernel.Run, batch: rlkernel.Batch) -> Any:
        self.see(run, batch)
        return 0 * batch.entropy.mean()  # type: ignore[attr-defined]
