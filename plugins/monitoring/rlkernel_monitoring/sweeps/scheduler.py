"""Choosing which of a sweep's runs to start next, beside any other process in the same folder.

The run directories say what is done, and the study holds the trials' settings. A lock on each run
says who is working on it, so a run whose owner has died is free to be resumed at once.
"""

import collections
import contextlib
import statistics
from collections.abc import Callable, Iterator

import attrs
import filelock

import rlkernel
from rlkernel_monitoring.formatting import format_number, say
from rlkernel_monitoring.runs.summary import RunSummary
from rlkernel_monitoring.sweeps import worker
from rlkernel_monitoring.sweeps.folder import Plan, SweepFolder
from rlkernel_monitoring.sweeps.outcome import Outcome, TrialResult, rank_trials
from rlkernel_monitoring.sweeps.planning import require_same_config
from rlkernel_monitoring.sweeps.pool import Exit, Pool
from rlkernel_monitoring.sweeps.space import Settings, Space, format_settings
from rlkernel_monitoring.sweeps.study import Study
from rlkernel_monitoring.sweeps.worker import Job

_DEATHS_IN_A_ROW = 3
"""A run fails if its process is killed this often with no new checkpoint, as by the OOM killer."""


@attrs.define
class Scheduler:
    folder: SweepFolder
    space: Space
    plan: Plan
    study: Study
    pool: Pool
    trials: int
    """How many trials a search is to have."""
    prune: bool

    failures: dict[str, str] = attrs.field(init=False, factory=dict)
    """Only this process remembers these, so the same command tries each again."""
    _outcomes: dict[str, Outcome] = attrs.field(init=False, factory=dict)
    _deaths: collections.Counter[object] = attrs.field(init=False, factory=collections.Counter)
    _phase: rlkernel.Phase | None = attrs.field(init=False, default=None)
    _counted: set[int] = attrs.field(init=False, factory=set)

    def train(self) -> list[TrialResult]:
        """Bring every run to its end, here or elsewhere, and return the trials in rank order."""
        self._settle()
        total = max(self.trials, len(self.study.trials())) - len(self._counted)
        with rlkernel.progress("Sweeping", total) as self._phase:
            self._work(self._training_jobs)
        trials = {}
        for name, settings in self._distinct_trials().items():
            outcomes = [self._outcome(job) for job in self._jobs_of(name, settings)]
            if ended := [each for each in outcomes if each]:  # Another process may have added more.
                trials[name] = settings, ended
        return rank_trials(trials, self.plan)

    def evaluate(self, winner: TrialResult) -> None:
        """Score each of the winner's finished seeds on the test set."""

        def jobs() -> Iterator[Job]:
            for job in self._jobs_of(winner.name, winner.settings):
                if job.name not in self.failures and not _is_evaluated(job):
                    yield attrs.evolve(job, evaluate=True, report_to=None)

        with rlkernel.progress("Testing the winner"):
            self._work(jobs)

    def _work(self, jobs: Callable[[], Iterator[Job]]) -> None:
        with self.pool:
            while self._start(jobs()):
                for ending in self.pool.wait():
                    self._handle(ending)

    def _start(self, jobs: Iterator[Job]) -> bool:
        """Fill the pool. Return whether any work is left, in it or in another process's hands."""
        pending, waiting = (job for job in jobs if job.name not in self.pool.running), False
        while not self.pool.is_full and (job := next(pending, None)):
            waiting = True
            with contextlib.suppress(filelock.Timeout), contextlib.ExitStack() as claim:
                claim.enter_context(self.folder.lock(job.name).acquire(blocking=False))
                if _is_evaluated(job) if job.evaluate else self._outcome(job):
                    continue  # Its owner finished it just now.
                require_same_config(self.space, self.plan, self.folder.path)
                updates = self.space.resolve(job.settings).get("stop.updates")
                self.pool.start(job, claim.pop_all(), updates)
        return waiting or bool(self.pool.running)

    def _training_jobs(self) -> Iterator[Job]:
        """Yield the runs that have not ended, and then new trials for as long as any is wanted."""
        offered = set()
        while True:
            self._settle()
            count = len(self.study.trials())
            for name, settings in self._distinct_trials().items():
                for job in self._jobs_of(name, settings):
                    if job.name not in offered and not self._outcome(job):
                        offered.add(job.name)
                        yield job
            if count >= self.trials:
                return
            with self.folder.lock("trials"):
                if len(self.study.trials()) == count:
                    config = self.plan.first_config
                    self.study.ask(self.space, rlkernel.derive_seed(config["seed"], config["name"]))

    def _distinct_trials(self) -> dict[str, Settings]:
        """Name the trials. If the sampler repeats itself, the first trial's runs serve for both."""
        firsts: dict[object, tuple[str, Settings]] = {}
        for trial in self.study.trials():
            if trial.settings in self.space:  # Another process may have added to the grid.
                settings = {key: trial.settings[key] for key in self.space.dimensions}
                firsts.setdefault(_key(settings), (f"trial-{trial.number:03}", settings))
        return dict(firsts.values())

    def _jobs_of(self, name: str, settings: Settings) -> list[Job]:
        """Return a trial's runs. One that may be pruned gets more seeds only if it finishes."""
        first = self.plan.first_config["seed"]
        jobs = [
            Job(
                folder=str(self.folder.path),
                name=f"{name}-seed-{seed}",
                source=str(self.space.source),
                overrides=[*self.space.overrides_for(settings), f"seed={seed}"],
                settings=settings,
                metric=self.plan.metric,
            )
            for seed in range(first, first + self.plan.seeds)
        ]
        if not self.space.is_search:
            return jobs
        if self.prune:
            jobs[0] = attrs.evolve(jobs[0], report_to=int(name.removeprefix("trial-")))
        outcome = self._outcome(jobs[0])
        return jobs if outcome and outcome.status == "finished" else jobs[:1]

    def _outcome(self, job: Job) -> Outcome | None:
        # Kept, since a winner does not look finished while another process is testing it.
        if job.name not in self._outcomes:
            try:
                if outcome := Outcome.read(job.path, self.plan.metric):
                    self._outcomes[job.name] = outcome
            except rlkernel.InputError as error:
                self._fail(job, str(error))
        return self._outcomes.get(job.name)

    def _settle(self) -> None:
        """Tell the sampler of each trial whose runs have all ended."""
        names = {_key(each): name for name, each in self._distinct_trials().items()}
        for trial in self.study.trials():
            name = names.get(_key(trial.settings))
            if name is None or trial.number in self._counted:
                continue
            outcomes = [self._outcome(job) for job in self._jobs_of(name, trial.settings)]
            if not all(outcomes):
                continue
            scores = [each.score for each in outcomes if each and each.status == "finished"]
            known = [score for score in scores if score is not None]
            if trial.is_open:
                complete = len(known) == len(outcomes)
                self.study.tell(trial.number, statistics.fmean(known) if complete else None)
            self._counted.add(trial.number)
            if self._phase:
                self._phase.advance()

    def _handle(self, ending: Exit) -> None:
        job = ending.job
        if ending.code == worker.EXIT_NO_METRIC:
            while self.pool.running:  # They will find the same, and remove their directories.
                list(self.pool.wait())
            raise rlkernel.InputError(ending.error)
        if job.evaluate and _is_evaluated(job):
            return
        if not job.evaluate and (outcome := self._outcome(job)):
            score = "" if outcome.score is None else f" at {format_number(outcome.score)}"
            say(f"{job.name} {outcome.status}{score}: {format_settings(job.settings)}")
        elif ending.was_killed and self._count_death(job) < _DEATHS_IN_A_ROW:
            say(f"{job.name} is to be resumed: {ending.error}")
        else:
            self._fail(job, ending.error)

    def _count_death(self, job: Job) -> int:
        place = job.name, max(job.path.glob("checkpoints/[0-9]*"), default=None)
        self._deaths[place] += 1
        return self._deaths[place]

    def _fail(self, job: Job, error: str) -> None:
        run = None
        with contextlib.suppress(rlkernel.InputError):
            run = RunSummary.read(job.path)
        if run and run.status == "stopped":  # By a component, such as the guard.
            error = f"it was stopped: {run.reason}"
        self.failures[job.name] = error
        self._outcomes.setdefault(job.name, Outcome("failed", run))
        say(f"{job.name} failed: {error}")


def _key(settings: Settings) -> object:
    return frozenset(settings.items())


def _is_evaluated(job: Job) -> bool:
    run = RunSummary.read(job.path)
    return run.status == "finished" and not run.skipped_evaluation
