"""Finding runs and reading their metadata, which is validated because it may be untrusted."""

import contextlib
import datetime
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import attrs

import rlkernel
from rlkernel_monitoring.metrics.downsampling import Downsampler
from rlkernel_monitoring.metrics.statistics import Statistics
from rlkernel_monitoring.metrics.streaming import MetricStream, select
from rlkernel_monitoring.runs.configs import flatten
from rlkernel_monitoring.runs.credentials import credentials, without_credentials
from rlkernel_monitoring.runs.samples import Samples, holds_samples

SCORE = "validation/score"
PRUNED = "pruned"
"""The first word of the ``reason`` of a run that a sweep pruned."""

_HEADLINE_METRICS = [SCORE, "reward", "loss"]
NOT_EVALUATED = "Not evaluated on the test set. To do so: rlkernel resume DIR evaluate=true"
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""The exceptions raised by data of an unexpected shape or type."""

T = TypeVar("T")


@attrs.frozen
class Event:
    time: str
    step: str
    level: str
    name: str
    text: str
    notable: bool
    """Whether the event is a message to the user, unlike a routine validation or checkpoint."""

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        rest = {key: str(value) for key, value in fields.items() if value is not None}
        time, step, level, name = (rest.pop(k, "") for k in ("timestamp", "step", "level", "event"))
        rest.pop("exception", None)
        text = rest.get("message") or ", ".join(f"{key} {value}" for key, value in rest.items())
        notable = "message" in rest or level != "info" or name == "end"
        return cls(time[:19].replace("T", " "), step, level, name, text, notable)


@attrs.frozen(eq=False)
class RunSummary:
    directory: rlkernel.RunDirectory
    name: str
    status: str
    reason: str
    """Why a component stopped the run, or why it failed."""
    created: datetime.datetime
    updates: int | None
    """The number of updates, once the run has finished."""
    best_update: int | None
    """The update whose checkpoint a finished run exported. At 0, training did not help."""
    best_score: float | None
    """That checkpoint's validation score."""
    results: list[rlkernel.Result]
    verdict: str | None
    settings: dict[str, Any]
    """The config, flattened to dotted keys, with any credential hidden."""
    defaults: dict[str, Any] = attrs.Factory(dict)
    """The values that the trainer chose for options left null, from its ``settings`` event."""
    peak_memory_mb: float | None = None
    files: dict[str, str] = attrs.Factory(dict)
    """The SHA-256 of each file that the config names, as it was when the run last used it."""
    test_sets: dict[str, tuple[int, str]] = attrs.Factory(dict)
    """The size and digest of each test set that the run stored."""
    credentials: frozenset[str] = attrs.field(default=frozenset(), repr=False)
    """Those that ``settings`` hides, so that they can be hidden in the run's messages too."""

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path / "run.json"):
            directory = rlkernel.RunDirectory(path)
            record = directory.record()
            keys = ("updates", "best_step", "best_value")
            updates, best_update, best_score = map(record.get("summary", {}).get, keys)
            peak = record.get("peak_memory_mb")
            summary = cls(
                directory,
                name=str(record["name"]),
                status=directory.status(),
                reason=str(record.get("reason") or ""),
                created=datetime.datetime.fromisoformat(record["created"]).astimezone(),
                updates=None if updates is None else int(float(updates)),
                best_update=None if best_update is None else int(float(best_update)),
                best_score=None if best_score is None else float(best_score),
                results=directory.results(),
                verdict=directory.verdict(),
                settings={},
                peak_memory_mb=None if peak is None else float(peak),
            )
        if "versions" not in record:  # A tracker's, whose config.yaml may be of any kind.
            return summary
        with reading(path / "config.yaml"):
            config = directory.config()
            settings = dict(flatten(without_credentials(config)))
        with reading(path / "events.jsonl"):
            defaults = _defaults(directory, config)
        with reading(path):
            return attrs.evolve(
                summary,
                settings=settings,
                defaults=without_credentials(defaults),
                files={name: str(each) for name, each in record.get("files", {}).items()},
                test_sets=directory.test_sets(),
                credentials=frozenset(credentials([config, defaults])),
            )

    @property
    def used(self) -> dict[str, Any]:
        """The settings, with the defaults filled in."""
        return self.settings | self.defaults

    @property
    def contents(self) -> dict[str, Any]:
        """The settings, with each file's digest in place of its path."""

        def content(value: object) -> object:
            if isinstance(value, list):
                return list(map(content, value))
            if not isinstance(value, str):
                return value
            file, _, name = value.rpartition(":")
            return (
                f"{self.files[file]}:{name}" if file in self.files else self.files.get(value, value)
            )

        return {key: content(value) for key, value in self.settings.items()}

    @property
    def held_out(self) -> bool:
        """Whether training saw none of the cases that the results are on."""
        return all(row.held_out for row in self.results)

    @property
    def failures(self) -> list[str]:
        """What the model did to fail its trainer's checks, as in ``collapsed``."""
        return list(dict.fromkeys(row.failure for row in self.results if row.failure))

    @property
    def paired_cases(self) -> int | None:
        """How many cases the headline's change from the untrained model rests on."""
        rows = (row for row in self.results if row.headline)
        return next((row.cases for row in rows if isinstance(row.cases, int)), None)

    @property
    def test_cases(self) -> int | None:
        return self.paired_cases or sum(size for size, _ in self.test_sets.values()) or None

    @property
    def path(self) -> Path:
        return self.directory.path

    @property
    def seed(self) -> int | None:
        seed = self.settings.get("seed")
        return seed if isinstance(seed, int) else None

    @property
    def was_pruned(self) -> bool:
        return self.status == "stopped" and self.reason.startswith(PRUNED)

    @property
    def skipped_evaluation(self) -> bool:
        """Whether the run finished with ``evaluate: false``, and so has no test results."""
        return self.status == "finished" and self.settings.get("evaluate") is False

    @property
    def outcome(self) -> list[str]:
        """Sentences on what a finished run achieved: its verdict, or how to get one."""
        verdicts = [self.verdict] if self.verdict else []
        return verdicts + [NOT_EVALUATED] * self.skipped_evaluation

    @property
    def headline(self) -> rlkernel.Result | None:
        """The exported model's result on the headline measure."""
        rows = [row for row in self.results if row.headline]
        return next((row for row in rows if row.system == "trained"), rows[0] if rows else None)

    def latest(self) -> tuple[int | None, rlkernel.Result | None]:
        """Return the last update and the headline result, or the nearest thing to one.

        That is the exported model's validation score, or else the main metric's latest value.
        """
        if self.results:
            return self.updates, self.headline
        if self.best_score is not None:
            return self.updates, rlkernel.Result("best", SCORE, self.best_score)
        metrics = MetricStream(self.directory.journal(), Statistics).update()
        update = max((each.highest_step for each in metrics.values()), default=None)
        return update, latest_result(metrics)

    def best_validation(self) -> dict[str, float]:
        """Return each finite validation metric at the best checkpoint so far."""
        at_step: dict[int, dict[str, float]] = {}
        for chunk in self.directory.journal().chunks():
            for name in (name for name in chunk if name.startswith("validation/")):
                points = zip(chunk[name].step.tolist(), chunk[name].value.tolist(), strict=True)
                for step, value in (point for point in points if math.isfinite(point[1])):
                    at_step.setdefault(step, {})[name] = value
        scored = [(metrics[SCORE], step) for step, metrics in at_step.items() if SCORE in metrics]
        if self.best_update in at_step:
            return at_step[self.best_update]
        return at_step[max(scored)[1]] if scored else {}

    def events(self) -> tuple[list[Event], Samples | None]:
        """Return the ordinary events, and the latest ``samples`` event if there is one."""
        events, latest = [], None
        for fields in self.directory.events():
            if isinstance(fields, dict) and holds_samples(fields):
                latest = fields
            elif isinstance(fields, dict):
                events.append(Event.parse(fields))
        return events, Samples.parse(latest) if latest else None


def latest_result(metrics: Mapping[str, Statistics | Downsampler]) -> rlkernel.Result | None:
    """Return the latest value of the metric that stands for a run which has no results."""
    name = next((name for name in [*_HEADLINE_METRICS, *select(metrics)] if name in metrics), None)
    return rlkernel.Result("latest", name, metrics[name].latest) if name else None


def _defaults(directory: rlkernel.RunDirectory, config: Mapping[str, Any]) -> dict[str, Any]:
    trainer = config.get("trainer")
    unset = [k for k, v in trainer.items() if v is None] if isinstance(trainer, dict) else []
    for event in directory.events() if unset else []:
        if isinstance(event, dict) and event.get("event") == "settings":
            return {f"trainer.{key}": event[key] for key in unset if event.get(key) is not None}
    return {}


def find(folder: Path) -> Iterator[Path]:
    """Yield every run directory at or under a folder."""
    for parent, folders, files in os.walk(folder):
        if "run.json" in files:
            yield Path(parent)
            folders.clear()
        folders[:] = sorted(name for name in folders if not name.startswith("."))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn an error in reading a run into an ``InputError`` that names ``path``."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise rlkernel.InputError(f"{error.filename or path} cannot be read: {cause}") from None
    except _MALFORMED as error:
        raise rlkernel.InputError(f"{path} is damaged: {error!r}") from None


def read_each(
    paths: Iterable[Path], read: Callable[[Path], T]
) -> tuple[list[T], dict[Path, rlkernel.InputError]]:
    """Call ``read`` on each run. Return the results, and the error of each unreadable run."""
    found, broken = [], {}
    distinct = {path.resolve(): path for path in paths}
    for path in rlkernel.track(distinct.values(), "Reading runs"):
        try:
            with reading(path):
                found.append(read(path))
        except rlkernel.InputError as error:
            broken[path] = error
    return found, broken
