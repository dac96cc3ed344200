"""Scoring test clips by the config's rewards, for ``run.closing_table``."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import rlkernel
from rlkernel_voice_rl.batch import AudioBatch


def reward_scores(
    run: rlkernel.Run,
    systems: Mapping[str, Sequence[AudioBatch]],
    terms: Iterable[rlkernel.Component[Any]],
) -> dict[str, dict[str, list[float]]]:
    """Return each reward's unweighted mean on each clip. A system has a batch for each clip."""
    scores, used = {}, list(terms)
    for system, batches in systems.items():
        with run.recording_rewards() as calls:
            for batch in rlkernel.track(batches, f"Scoring the rewards: {system}"):
                run.reward(batch, used)
        scores[system] = {t.label: [call[t.label].mean() for call in calls] for t in used}
    return scores
