"""The process of one run of a sweep. It reads its job from stdin, and stops with its sweep."""

import json
import signal
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

import attrs
import filelock

import rlkernel
from rlkernel_monitoring.runs.configs import hyperparameters
from rlkernel_monitoring.runs.summary import PRUNED
from rlkernel_monitoring.sweeps.folder import SweepFolder

ERROR = "Error: "
"""The start of the line that says why a worker failed."""
EXIT_FAILED, EXIT_NO_METRIC, EXIT_INTERRUPTED = 1, 3, 130
_POLL_SECONDS = 0.2


@attrs.frozen(kw_only=True)
class Job:
    """One run to start or resume."""

    folder: str
    name: str
    source: str
    overrides: list[str]
    settings: dict[str, str]
    """The trial's own part of ``overrides``."""
    metric: str
    report_to: int | None = None
    """The number of the trial to report validation scores to, if the run may be pruned."""
    evaluate: bool = False
    """Score the finished run on the test set."""

    @property
    def path(self) -> Path:
        return Path(self.folder, self.name)


class _NoMetricError(rlkernel.InputError):
    pass


class _Validations:
    """Checks that a run has the sweep's metric, and stops the run if the pruner says so."""

    def __init__(self, job: Job) -> None:
        self._job = job
        if job.report_to is not None:
            from rlkernel_monitoring.sweeps.study import Study  # A grid's runs need no Optuna.

            self._study = Study(SweepFolder(Path(job.folder)))

    def __call__(self, run: rlkernel.Run, metrics: Mapping[str, float]) -> None:
        metric, trial = self._job.metric, self._job.report_to
        if run.step == 0 and metric not in metrics:
            raise _NoMetricError(
                f"--by: validation records no {metric}; choose from {', '.join(sorted(metrics))}"
            )
        if run.step == 0 or trial is None or metric not in metrics:
            return
        if self._study.should_prune(trial, round(100 * run.progress), metrics[metric]):
            run.request("stop", f"{PRUNED} for falling behind other trials on {metric}")


def work(job: Job) -> None:
    """Start the run or resume it, in this process."""
    # The worker of a sweep that was killed may still be saving this run's checkpoint.
    with SweepFolder(Path(job.folder)).lock(f"{job.name}.worker"):
        callback, overrides = _Validations(job), [*job.overrides, f"evaluate={job.evaluate}"]
        if not (job.path / "run.json").exists():
            rlkernel.run(job.source, overrides, out=job.path, on_validation=callback)
            return
        # The stored config is trusted only because it is the user's own, in all that names code.
        config = rlkernel.check(job.source, overrides)
        if hyperparameters(rlkernel.RunDirectory(job.path).config()) != hyperparameters(config):
            raise rlkernel.InputError(
                f"the config in {job.path} is not this trial's; move that folder away"
            )
        changes = {key: config[key] for key in ("checkpoint", "evaluate", "observers")}
        rlkernel.resume(job.path, changes, trust=True, on_validation=callback)


def _stop_when_released(lifeline: str) -> None:
    """Checkpoint and end once the sweep lets go of this lock, or dies. No run is left unseen.

    The lock is polled. On Windows, a thread that blocks on stdin instead would stall the loading
    of SciPy's libraries (https://github.com/numpy/numpy/issues/24290).
    """
    with filelock.FileLock(lifeline).acquire(poll_interval=_POLL_SECONDS):
        pass
    signal.raise_signal(signal.SIGTERM)


def main() -> int:
    if not (line := sys.stdin.readline()):
        return EXIT_INTERRUPTED
    threading.Thread(target=_stop_when_released, args=sys.argv[1:], daemon=True).start()
    try:
        work(Job(**json.loads(line)))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except (rlkernel.InputError, rlkernel.RunError) as error:
        print(f"\n{ERROR}{error}", file=sys.stderr)
        return EXIT_NO_METRIC if isinstance(error, _NoMetricError) else EXIT_FAILED
    return 0


if __name__ == "__main__":
    sys.exit(main())
