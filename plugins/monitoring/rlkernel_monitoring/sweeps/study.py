"""The Optuna study that a sweep's processes share: its trials, sampler and pruner."""

import contextlib
from collections.abc import Iterable
from typing import Any

import attrs
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

import rlkernel
from rlkernel_monitoring.sweeps.folder import STUDY, SweepFolder
from rlkernel_monitoring.sweeps.space import Dimension, Range, Settings, Space

_NAME = "sweep"
_SETTINGS, _PRUNED = "settings", "pruned"
_RANDOM_TRIALS = 5  # Optuna's own ten would be half of a default search.
_FIRST_RUNG_PERCENT, _REDUCTION_FACTOR = 15, 2


@attrs.frozen
class Trial:
    number: int
    settings: Settings
    is_open: bool
    """Whether the sampler has yet to be told how it did."""


class Study:
    def __init__(self, folder: SweepFolder, *, minimize: bool = False) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        # Optuna's own lock is a link that outlives a killed holder, and blocks the next for 30 s.
        lock: Any = folder.lock(STUDY)
        with lock, (folder.path / STUDY).open("a+b") as journal:
            journal.seek(0)
            journal.truncate(journal.read().rfind(b"\n") + 1)  # A crash can cut a line short.
        self._storage = JournalStorage(JournalFileBackend(str(folder.path / STUDY), lock))
        self._study = optuna.create_study(
            storage=self._storage,
            study_name=_NAME,
            direction="minimize" if minimize else "maximize",
            # ASHA (Li et al., arXiv 1810.05934). A step is a percent of the run.
            pruner=optuna.pruners.SuccessiveHalvingPruner(_FIRST_RUNG_PERCENT, _REDUCTION_FACTOR),
            load_if_exists=True,
        )

    def trials(self) -> list[Trial]:
        """Return the trials that have their settings, in order."""
        return [
            Trial(each.number, each.user_attrs[_SETTINGS], not each.state.is_finished())
            for each in self._study.get_trials(deepcopy=False)
            if _SETTINGS in each.user_attrs
        ]

    def add(self, space: Space, points: Iterable[Settings]) -> None:
        """Add a trial for each point of a grid."""
        distributions: dict[str, BaseDistribution] = {
            key: CategoricalDistribution(each) for key, each in space.texts.items()
        }
        self._study.add_trials(
            optuna.trial.create_trial(
                state=TrialState.RUNNING,
                params=settings,
                distributions=distributions,
                user_attrs={_SETTINGS: settings},
            )
            for settings in points
        )

    def ask(self, space: Space, seed: int) -> None:
        """Add a trial whose settings the sampler (TPE) chooses. Hold the sweep's lock for this."""
        # Trials get their settings in order, so this is also the number of one cut short by a kill.
        number = len(self.trials())
        self._study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, seed=rlkernel.derive_seed(seed, number) % 2**32
        )
        is_new = number == len(self._study.get_trials(deepcopy=False))
        trial = self._study.ask() if is_new else self._trial(number)
        settings = {key: _suggest(trial, key, each) for key, each in space.dimensions.items()}
        trial.set_user_attr(_SETTINGS, settings)

    def should_prune(self, number: int, percent: int, score: float) -> bool:
        """Report a score from part way through a trial, and return whether to give the trial up."""
        with contextlib.suppress(optuna.exceptions.UpdateFinishedTrialError):  # Tried again.
            trial = self._trial(number)
            if percent not in self._study.get_trials(deepcopy=False)[number].intermediate_values:
                trial.report(score, percent)
            # Kept, since the run may be interrupted before it can act on the answer.
            if _PRUNED not in trial.user_attrs and trial.should_prune():
                trial.set_user_attr(_PRUNED, True)
            return _PRUNED in trial.user_attrs
        return False

    def tell(self, number: int, score: float | None) -> None:
        """Give the sampler a trial's score, or ``None`` if it was pruned or failed.

        TPE ignores a trial in the state FAIL, and would keep trying settings that diverge.
        """
        state = TrialState.PRUNED if score is None else TrialState.COMPLETE
        self._study.tell(number, score, state, skip_if_finished=True)

    def _trial(self, number: int) -> optuna.Trial:
        study = self._storage.get_study_id_from_name(_NAME)
        trial = self._storage.get_trial_id_from_study_id_trial_number(study, number)
        return optuna.Trial(self._study, trial)


def _suggest(trial: optuna.Trial, key: str, dimension: Dimension) -> str:
    if not isinstance(dimension, Range):
        return trial.suggest_categorical(key, dimension)
    low, high, log = dimension.low, dimension.high, dimension.log
    if dimension.integer:
        return str(trial.suggest_int(key, int(low), int(high), log=log))
    return dimension.format(trial.suggest_float(key, low, high, log=log))
