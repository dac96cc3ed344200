"""``sweep``: the function behind ``rlkernel sweep``."""

import os
from collections.abc import Sequence
from pathlib import Path

import rlkernel
from rlkernel_monitoring.runs.ranking import describe_lead
from rlkernel_monitoring.sweeps.folder import MAX_SEEDS, Plan, SweepFolder
from rlkernel_monitoring.sweeps.outcome import SweepResult, TrialResult
from rlkernel_monitoring.sweeps.planning import continue_plan, make_plan, require_same_config
from rlkernel_monitoring.sweeps.pool import Pool
from rlkernel_monitoring.sweeps.scheduler import Scheduler
from rlkernel_monitoring.sweeps.space import Space, format_settings
from rlkernel_monitoring.sweeps.study import Study

DEFAULT_TRIALS = 20
MAX_JOBS, MAX_RUNS = 1024, 100_000


def sweep(
    source: str | Path,
    overrides: Sequence[str] = (),
    *,
    tries: Sequence[str],
    out: str | os.PathLike[str],
    seeds: int = 1,
    trials: int | None = None,
    jobs: int = 1,
    by: str | None = None,
    minimize: bool = False,
    prune: bool = True,
) -> SweepResult:
    """Train a recipe or file with each of several settings, and rank them by validation.

    Each of ``tries`` is ``KEY=A,B,C`` or ``KEY=LOW..HIGH``. Lists make a grid; with any range,
    Optuna searches for ``trials`` trials. The same call goes on after a kill, or joins in from
    another machine. It raises ``RunError`` if no trial finishes.
    """
    counts = [("seeds", seeds, MAX_SEEDS), ("trials", trials, MAX_RUNS), ("jobs", jobs, MAX_JOBS)]
    for name, count, most in counts:
        if count is not None and not 1 <= count <= most:
            raise rlkernel.InputError(
                f"--{name} must be at least 1 and at most {most:,}; got {count:,}"
            )
    space = Space.parse(source, list(overrides), tries)
    if trials and not space.is_search:
        raise rlkernel.InputError(
            f"--trials is for ranges, as in KEY=LOW..HIGH; these lists make a grid of "
            f"{len(space.points())} trials"
        )
    wanted = (trials or DEFAULT_TRIALS) if space.is_search else 0
    if (runs := seeds * (wanted or len(space.points()))) > MAX_RUNS:
        raise rlkernel.InputError(f"that would be {runs:,} runs, and the limit is {MAX_RUNS:,}")
    folder = SweepFolder(Path(out))
    asked = make_plan(space, folder.path, seeds, by, minimize)
    folder.create()
    try:
        plan, study = _open(folder, space, asked)
        with folder.cleared_if_unused():
            return _run(Scheduler(folder, space, plan, study, Pool(folder, jobs), wanted, prune))
    except OSError as error:
        raise rlkernel.RunError(f"{error}. To go on, run the same command again") from error
    except KeyboardInterrupt:
        raise rlkernel.Interrupted("Interrupted. To go on, run the same command again.") from None


def _run(scheduler: Scheduler) -> SweepResult:
    folder, space, plan = scheduler.folder, scheduler.space, scheduler.plan
    ranked = scheduler.train()
    if not (ranked and ranked[0]._standing.rank):
        cause = next(iter(scheduler.failures.values()), f"none recorded {plan.metric}")
        raise rlkernel.RunError(f"no trial finished: {cause}")
    winner = ranked[0]
    _write_best(folder, space, winner, plan)
    if space.resolve(winner.settings)["evaluate"]:
        scheduler.evaluate(winner)
    lead = describe_lead([each._standing for each in ranked], minimize=plan.minimize)
    return SweepResult(folder.path, plan.metric, ranked, lead, scheduler.failures)


def _open(folder: SweepFolder, space: Space, asked: Plan) -> tuple[Plan, Study]:
    """Start the sweep or join it, and give the study any point of the grid that it lacks."""
    with folder.lock("trials"):
        folder.require_unedited_best()
        stored = Plan.read(folder.path)
        plan = continue_plan(stored, asked, space, folder.path) if stored else asked
        plan.write(folder.path)
        study = Study(folder, minimize=plan.minimize)
        if not space.is_search:
            known = {frozenset(trial.settings.items()) for trial in study.trials()}
            study.add(space, (new for new in space.points() if frozenset(new.items()) not in known))
    return plan, study


def _write_best(folder: SweepFolder, space: Space, winner: TrialResult, plan: Plan) -> None:
    heading = f"# The best of a sweep by {plan.metric}: {format_settings(winner.settings)}"
    config = rlkernel.config(space.source, space.overrides_for(winner.settings))
    require_same_config(space, plan, folder.path)
    folder.write_best(f"{rlkernel.printable(heading)}\n{config}")
