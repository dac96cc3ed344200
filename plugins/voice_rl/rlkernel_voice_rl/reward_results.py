"""The config's rewards on the test cases, as rows of the closing table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch

Terms: TypeAlias = Sequence[rlkernel.Component[Any]]


def with_rewards(
    results: Sequence[rlkernel.Result],
    run: rlkernel.Run,
    systems: Mapping[str, Sequence[AudioBatch]],
    headline_rewards: tuple[type, ...],
) -> list[rlkernel.Result]:
    """Add each reward's rows to ``results``. Each system has a batch of one clip for each case.

    The verdict is on the first measure, so the rewards go first unless the config has one of
    ``headline_rewards``, whose aim the first of ``results`` measures.
    """
    rows = reward_rows(run, systems, list(run.config.rewards.values()))
    if any(isinstance(term.instance, headline_rewards) for term in run.config.rewards.values()):
        return [*results, *rows]
    # The table lists systems as they first appear, and the baselines belong above "trained".
    order = [result.system for result in [*results, *rows]]
    return sorted([*rows, *results], key=lambda result: order.index(result.system))


def reward_rows(
    run: rlkernel.Run, systems: Mapping[str, Sequence[AudioBatch]], terms: Terms
) -> list[rlkernel.Result]:
    """Compare the systems by each of ``terms``, and by their weighted total."""
    weights = {term.label: term.weight for term in terms}
    with rlkernel.progress("Scoring the rewards", sum(map(len, systems.values()))) as phase:
        by_system = {name: _score(run, terms, each, phase) for name, each in systems.items()}
    labels = list(weights)
    for label in labels:
        unscored = [system for system, scores in by_system.items() if np.isnan(scores[label]).all()]
        if 0 < len(unscored) < len(systems):
            raise rlkernel.RunError(
                f"rewards.{label} gave None or NaN for every test clip of {unscored[0]!r}, so it "
                "cannot compare that system with the others"
            )
    if len(labels) > 1:
        labels.insert(0, "total")
        for scores in by_system.values():
            weighted = np.array([w * scores[label] for label, w in weights.items()])
            scores["total"] = np.where(np.isnan(weighted).all(0), np.nan, np.nansum(weighted, 0))
    rows = []
    for label in labels:
        if np.isnan(by_system["trained"][label]).all():
            message = f"The table leaves out the reward {label}: it gave None for every test clip"
            run.log.warning("reward_not_evaluated", message=message)
            continue
        means = {
            system: rlkernel.Score.of_mean(
                np.nan_to_num(scores[label]),
                ~np.isnan(scores[label]),
                better="lower" if weights.get(label, 1) < 0 else "higher",
            )
            for system, scores in by_system.items()
        }
        others = [system for system in systems if system != "trained"]
        rows += rlkernel.compare(f"reward {label}", means, against=others)
    return rows


def _score(
    run: rlkernel.Run, terms: Terms, batches: Iterable[AudioBatch], phase: rlkernel.Phase
) -> dict[str, Array]:
    """Return each reward's unweighted mean for each clip, ``(cases,)``; NaN if it gave ``None``."""
    with run.recording_rewards() as calls:
        for batch in batches:
            run.reward(batch, None if len(terms) == len(run.config.rewards) else terms)
            phase.advance()
    return {term.label: np.array([call[term.label].mean() for call in calls]) for term in terms}
