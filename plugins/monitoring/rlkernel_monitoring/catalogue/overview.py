"""Finding runs, and what their small files say. A run may be a stranger's, so all is checked."""

import datetime
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import attrs

import rlkernel
from rlkernel_monitoring.metrics.following import Follower, select
from rlkernel_monitoring.metrics.statistics import Statistics

_HEADLINE_METRICS = ["validation/score", "reward", "loss"]


@attrs.frozen
class Event:
    time: str
    step: str
    level: str
    name: str
    text: str
    notable: bool
    """Meant for a person, as a validation or a checkpoint is not."""

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        rest = {key: str(value) for key, value in fields.items() if value is not None}
        time, step, level, name = (rest.pop(k, "") for k in ("timestamp", "step", "level", "event"))
        rest.pop("exception", None)
        text = rest.get("message") or ", ".join(f"{key} {value}" for key, value in rest.items())
        notable = "message" in rest or level != "info" or name == "end"
        return cls(time[:19].replace("T", " "), step, level, name, text, notable)


@attrs.frozen(eq=False)
class Overview:
    directory: rlkernel.RunDirectory
    name: str
    status: str
    reason: str
    """Why a component stopped the run, or why it failed."""
    created: datetime.datetime
    updates: int | None
    """Known once the run has finished."""
    results: list[rlkernel.Result]
    settings: dict[str, Any]
    """The config, by dotted keys."""

    @classmethod
    def read(cls, path: Path) -> Self:
        directory = rlkernel.RunDirectory(path)
        record = directory.record()
        try:
            updates = record.get("summary", {}).get("updates")
            return cls(
                directory,
                name=str(record["name"]),
                status=directory.status(),
                reason=str(record.get("reason") or ""),
                created=datetime.datetime.fromisoformat(record["created"]).astimezone(),
                updates=None if updates is None else int(updates),
                results=[
                    attrs.evolve(row, system=str(row.system), measure=str(row.measure))
                    for row in directory.results()
                ],
                # In a tracker's folder, a config.yaml is its owner's and may be of any kind.
                settings=dict(_flatten(directory.config())) if "versions" in record else {},
            )
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise rlkernel.InputError(f"{path / 'run.json'} is damaged: {error!r}") from None

    @property
    def path(self) -> Path:
        return self.directory.path

    @property
    def seed(self) -> int | None:
        seed = self.settings.get("seed")
        return seed if isinstance(seed, int) else None

    @property
    def headline(self) -> rlkernel.Result | None:
        """The trained model's figure on the first measure."""
        rows = [row for row in self.results if row.measure == self.results[0].measure]
        return next((row for row in rows if row.system == "trained"), rows[0] if rows else None)

    def standing(self) -> tuple[int | None, rlkernel.Result | None]:
        """The last update and the headline, or without results, the chief metric's latest value."""
        if self.results:
            return self.updates, self.headline
        metrics = Follower(self.directory.journal(), Statistics).update()
        if not metrics:
            return None, None
        name = next(name for name in [*_HEADLINE_METRICS, *select(metrics)] if name in metrics)
        update = max(each.highest_step for each in metrics.values())
        return update, rlkernel.Result("latest", name, metrics[name].latest)

    def events(self) -> list[Event]:
        return [Event.parse(each) for each in self.directory.events() if isinstance(each, dict)]


def find(folder: Path) -> Iterator[Path]:
    """Every run directory at or under a folder."""
    for parent, folders, files in os.walk(folder):
        if "run.json" in files:
            yield Path(parent)
            folders.clear()
        folders[:] = sorted(name for name in folders if not name.startswith("."))


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None and (value != {} or prefix):
            yield f"{prefix}{key}", value
