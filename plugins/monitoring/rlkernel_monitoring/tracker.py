"""Logging metrics from your own training loop into a run directory."""

import contextlib
import math
import operator
import os
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, Self, SupportsFloat, SupportsIndex

import rlkernel
from rlkernel_monitoring.metrics import export
from rlkernel_monitoring.metrics.statistics import Statistics, Window
from rlkernel_monitoring.metrics.streaming import MetricStream

_OPEN: weakref.WeakValueDictionary[Path, "MetricsTracker"] = weakref.WeakValueDictionary()


class MetricsTracker:
    """A metric logger that writes to ``log_dir``, after any points that are already there.

    A point reaches the file within a quarter of a second, and none is kept in memory. The tracker
    closes with ``close``, at the end of a ``with`` block or of the program, or when this process
    opens another on the same folder, as a notebook's cell does when it is run again.
    """

    def __init__(self, log_dir: str | os.PathLike[str]) -> None:
        self.log_dir = Path(log_dir).expanduser().resolve()
        if earlier := _OPEN.get(self.log_dir):
            earlier.close()
        self._writer = _open_writer(self.log_dir)
        self._write: Callable[[str, float, int], None] = self._writer.journal.write
        self._finish = weakref.finalize(self, _finish_at_exit, self._writer, _last_error())
        self._warned: set[str] = set()
        self._start_reading()
        self.step = max((each.highest_step for each in self._read().values()), default=-1) + 1
        """The step that points get when none is given."""
        _OPEN[self.log_dir] = self

    def log_metric(
        self, name: str, value: SupportsFloat, step: SupportsIndex | None = None
    ) -> None:
        """Add a number, a NumPy scalar or a one-element tensor. The step counter stays."""
        if type(value) is not float:
            value = _number(name, value)
        try:
            self._write(name, value, self.step if step is None else operator.index(step))
        except (TypeError, ValueError) as error:
            raise rlkernel.InputError(f"cannot log {name!r} at step {step!r}: {error}") from None
        if not math.isfinite(value):
            self._warn_once(name, f"the metric {name!r} is {value}; it is kept, and flagged")

    def log_metrics(
        self, metrics: Mapping[str, SupportsFloat], step: SupportsIndex | None = None
    ) -> None:
        """Add a point to each metric, and move the step counter past this step."""
        for name, value in metrics.items():
            self.log_metric(name, value, step)
        self.step = self.step + 1 if step is None else max(self.step, operator.index(step) + 1)

    def log_training_metrics(
        self,
        episode: SupportsIndex,
        reward: SupportsFloat,
        loss: SupportsFloat,
        learning_rate: SupportsFloat,
        **more: SupportsFloat,
    ) -> None:
        """Log each value under its argument's name, with the episode as the step."""
        values = {"reward": reward, "loss": loss, "learning_rate": learning_rate}
        self.log_metrics(values | more, episode)

    def log_gpu_memory(self, step: SupportsIndex | None = None) -> None:
        """Log the GPU's use under ``system/``, with torch's share. Without a GPU, warn once."""
        from rlkernel_monitoring.resources.gpu import NoGpuError, open_gpu, torch_metrics

        values = torch_metrics(None)
        try:
            with open_gpu("cuda" if values else None) as gpu:
                values |= gpu.metrics()
        except NoGpuError as error:
            self._warn_once("system/gpu", str(error))
        for name, value in values.items():
            self.log_metric(f"system/{name}", value, step)

    def get_metric(self, name: str) -> list[dict[str, float]]:
        """Return a metric's points, if any, as ``[{"step": s, "value": v}, …]``."""
        chunks = self._journal().chunks()
        return [point for chunk in chunks if name in chunk for point in _as_dicts(chunk[name])]

    def get_all_metrics(self) -> dict[str, list[dict[str, float]]]:
        return {name: _as_dicts(series) for name, series in self._journal().read().items()}

    def get_metric_names(self) -> list[str]:
        return list(self._read())

    def get_latest_value(self, name: str) -> float | None:
        statistics = self._read().get(name)
        return statistics.latest if statistics else None

    def get_metric_statistics(self, name: str) -> dict[str, float]:
        """Return ``count``, ``mean``, population ``std``, ``min`` and ``max``; zeros if unknown.

        NaN and infinity are left out of all but ``count``, and add the key ``non_finite``.
        """
        if statistics := self._read().get(name):
            return {key: value for key, value in statistics.as_dict().items() if key != "latest"}
        return {"count": 0} | dict.fromkeys(["mean", "std", "min", "max"], 0.0)

    def aggregate_metrics(self, window_size: int = 10) -> dict[str, float]:
        """Return the mean of the last ``window_size`` points of each metric that has as many."""
        if window_size < 1:
            raise rlkernel.InputError(f"window_size must be 1 or more, got {window_size}")
        journal = self._journal()
        if window_size not in self._windows:
            self._windows[window_size] = MetricStream(journal, lambda: Window(window_size))
        latest = self._windows[window_size].update()
        windows = {name: Statistics.of(window.series()) for name, window in latest.items()}
        return {name: each.mean for name, each in windows.items() if each.count == window_size}

    def summary(self) -> dict[str, Any]:
        """Return ``total_steps`` (the step counter), ``num_metrics`` and the statistics."""
        metrics = {name: self.get_metric_statistics(name) for name in self.get_metric_names()}
        return {"total_steps": self.step, "num_metrics": len(metrics), "metrics": metrics}

    def save_metrics(
        self, filename: str | os.PathLike[str] = "metrics.json", *, force: bool = False
    ) -> Path:
        """Write every point as JSON, and return the path. A relative one is in ``log_dir``.

        An earlier save of these points is brought up to date. Any other file needs ``force``.
        """
        path, metrics = self.log_dir / filename, self._journal().read()
        force = force or (path.is_file() and export.is_earlier_export(path, metrics))
        run = rlkernel.RunDirectory(self.log_dir)
        with (
            rlkernel.write_outputs([path], inputs=[run], force=force) as staged,
            staged[path].open("w", encoding="utf-8") as file,
        ):
            export.write_points_json(metrics, file)
        return path

    def load_metrics(self, filename: str | os.PathLike[str] = "metrics.json") -> None:
        """Replace all points with a saved file's. The step counter goes on from its last step."""
        path = self.log_dir / filename
        saved = export.read_points_json(path)
        points = [(name, value, step) for name in saved for step, value in saved[name]]
        # A dry run first, so that an invalid name or step does not cost the existing points.
        with (
            tempfile.TemporaryDirectory() as folder,
            rlkernel.JournalWriter(Path(folder, "journal")) as dry_run,
        ):
            try:
                for point in points:
                    dry_run.write(*point)
            except ValueError as error:
                raise rlkernel.InputError(f"{path}: {error}") from None
        self.reset()
        for point in points:
            self._write(*point)
        self.step = max((step for *_, step in points), default=-1) + 1

    def reset(self) -> None:
        """Delete every point, from the disk too, and set the step counter to 0."""
        if not self._finish.alive:
            _raise_closed()
        self._writer.journal.cut(0)
        self._start_reading()
        self.step = 0

    def close(self) -> None:
        """Write ``metrics.h5`` and mark the run as finished. The points can still be read."""
        self._end("finished")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._end(_status(error))

    def _end(self, status: str) -> None:
        self._write = _raise_closed
        if self._finish.detach():
            _finish(self._writer, status)

    def _start_reading(self) -> None:
        self._statistics = MetricStream(self._journal(), Statistics)
        self._windows: dict[int, MetricStream[Window]] = {}

    def _journal(self) -> rlkernel.JournalReader:
        self._writer.journal.flush()
        return rlkernel.JournalReader(self._writer.journal.path)

    def _read(self) -> dict[str, Statistics]:
        self._writer.journal.flush()
        return self._statistics.update()

    def _warn_once(self, key: str, message: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def _open_writer(path: Path) -> rlkernel.RunWriter:
    if not (path / "run.json").exists():
        return rlkernel.RunWriter.create(path, path.name, shared=True)
    if "versions" in rlkernel.RunDirectory(path).record():
        raise rlkernel.InputError(f"{path} holds a run that rlkernel trains; log to another folder")
    writer = rlkernel.RunWriter.open(path)
    writer.update(status="running")
    return writer


def _finish(writer: rlkernel.RunWriter, status: str) -> None:
    with writer, contextlib.suppress(FileNotFoundError):  # A temporary folder may have gone.
        writer.rebuild_hdf5()
        writer.update(status=status)


def _finish_at_exit(writer: rlkernel.RunWriter, earlier_error: BaseException | None) -> None:
    error = _last_error()
    _finish(writer, _status(None if error is earlier_error else error))


def _last_error() -> BaseException | None:
    """The last exception that reached the top of the program."""
    return getattr(sys, "last_value", None)


def _status(error: BaseException | None) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    return "failed" if isinstance(error, Exception) else "finished"


def _raise_closed(*_: object) -> NoReturn:
    raise rlkernel.InputError("this tracker is closed; open a new MetricsTracker on its folder")


def _number(name: str, value: Any) -> float:
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise rlkernel.InputError(f"the metric {name!r} needs one number: {error}") from None


def _as_dicts(series: rlkernel.Series) -> list[dict[str, float]]:
    points = zip(series.step.tolist(), series.value.tolist(), strict=True)
    return [{"step": step, "value": value} for step, value in points]
