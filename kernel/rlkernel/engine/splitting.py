"""``run.split``: drawing a run's split once, storing it, and saying what was left out."""

from collections.abc import Callable
from pathlib import Path

import attrs
import numpy as np

from rlkernel.data.splits import NO_GROUPS, Cases, Hashes, Indices, Share, Splits
from rlkernel.engine.state import EngineState
from rlkernel.errors import InputError
from rlkernel.store.directory import RECORD, SPLITS, RunDirectory
from rlkernel.store.migrations import split_of_format_1
from rlkernel.store.splits import StoredSplit


def split(
    state: EngineState,
    key: str,
    cases: Cases,
    validation: Share,
    test: Share,
    former: Callable[[], Splits[Indices]] | None,
) -> Splits[Indices]:
    run, pin = RunDirectory(state.directory), f"{key}.split"
    file = run.file(f"{SPLITS}/{key}.npz")
    if pin in state.counters.pins and state.counters.generators:
        stored = StoredSplit.read(file)
        parts = cases.assign(stored.train, stored.validation, stored.inherited)
    elif former and state.counters.generators:
        parts = split_of_format_1(former(), cases, key, run.path, run.config(), state.config)
        if cases.test_set is not None:
            _report_test(state, key, cases, parts, wanted=True)
        _report_leak(state, key, cases, parts)
        return parts
    else:
        inherited = _inherited(state)
        drawn = cases.draw(validation, test, inherited)
        stored = StoredSplit(*drawn, np.union1d(inherited, cases.within(*drawn)), NO_GROUPS)
        parts = cases.assign(*drawn, stored.inherited)
        _report_training(state, key, cases, parts)
    _report_test(state, key, cases, parts, wanted=bool(test[0]))
    state.counters.pins[pin] = "stored"
    if state.journal:  # On a resume too, since the test set may be another.
        attrs.evolve(stored, test=cases.testable[parts.test]).write(file)
    return parts


def _inherited(state: EngineState) -> Hashes:
    """The groups that the run of ``trainer.initial_weights`` has seen, if that is in a run."""
    weights = getattr(state.config.trainer.instance, "initial_weights", None)
    places = [weights, *weights.parents][:5] if isinstance(weights, Path) else []
    folder = next((place for place in places if (place / RECORD).is_file()), None)
    splits = RunDirectory(folder)._splits().values() if folder else []
    return np.unique(np.concatenate([NO_GROUPS, *(each.seen for each in splits)]))


def _report_training(state: EngineState, key: str, cases: Cases, parts: Splits[Indices]) -> None:
    used = np.zeros(len(cases.groups), bool)
    used[parts.train] = used[parts.validation] = True
    used[parts.test if cases.test_set is None else []] = True
    removed = int(np.count_nonzero(~used & ~cases.marked_test))
    if removed and not len(parts.train):
        raise InputError(f"{key}: every case is also held out, so none is left to train on")
    if removed:
        message = f"{key}: {_cases(removed)} left out of training, for matching a held-out case"
        state.log.info("held_out", message=message, removed=removed)


def _report_test(
    state: EngineState, key: str, cases: Cases, parts: Splits[Indices], *, wanted: bool
) -> None:
    given = int(cases.marked_test.sum()) if cases.test_set is None else len(cases.test_set)
    if given > len(parts.test):
        seen = given - len(parts.test)
        message = f"{key}: {_cases(seen)} left out of the test, for matching one that training saw"
        state.log.warning("seen_in_training", message=message, removed=seen)
    elif wanted and not cases.has_test and len(cases.groups) and not len(parts.test):
        cause = "has too few distinct cases"
        if len(parts.validation) and not cases.marked_validation.any():
            cause = "has no case that the model has not been trained on"
        state.log.warning("nothing_held_out", message=f"{key} {cause}, so nothing is held out")


def _report_leak(state: EngineState, key: str, cases: Cases, parts: Splits[Indices]) -> None:
    if leaked := int(cases.seen_in(parts)[parts.test].sum()):
        state.test_set_leaked = True
        message = f"{key}: this run keeps its own split, in which training saw {leaked} test cases"
        state.log.warning("test_set_leaked", message=message)


def _cases(count: int) -> str:
    return "1 case is" if count == 1 else f"{count:,} cases are"
