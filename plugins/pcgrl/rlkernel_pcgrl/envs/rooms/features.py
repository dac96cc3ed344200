"""The policy's inputs: what each candidate would change, and how the floor stands."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats
from rlkernel_pcgrl.envs.rooms import edits
from rlkernel_pcgrl.envs.rooms.forecasts import Survey
from rlkernel_pcgrl.rules.game import Stats

_KINDS = np.eye(len(edits.OFFERED)).repeat([*edits.OFFERED.values()], 0)


def observe(
    survey: Survey, stats: Stats, forecast: Stats, gains: Floats, allowed: Flags, progress: Floats
) -> tuple[Floats, Floats]:
    """Return the inputs of ``(B, COUNT)`` candidates, and of ``B`` floors.

    ``survey`` is of the floors and then their candidates, and ``forecast`` of the candidates.
    """
    count, goals = len(progress), len(stats)
    facts = _facts(survey).reshape(1 + edits.COUNT, count, -1)
    values, gaps = (
        (after[:goals].reshape(goals, edits.COUNT, count) - before[:goals, None]).transpose(1, 2, 0)
        for after, before in [(forecast.table, stats.table), (forecast.gaps, stats.gaps)]
    )
    changes = _squashed(np.concatenate([gains[..., None], values, gaps, facts[1:] - facts[0]], 2))
    kinds = np.broadcast_to(_KINDS[:, None], (edits.COUNT, count, _KINDS.shape[1]))
    parts = [~allowed[..., None], kinds, changes * allowed[..., None]]
    candidates = np.concatenate(parts, 2, dtype=np.float32)
    offsets = stats.table[:goals] - stats.table[:goals].clip(*stats.bounds)
    floors = np.c_[_squashed(np.c_[offsets.T, facts[0]]), stats.playable, progress]
    return candidates.swapaxes(0, 1), floors


def _facts(survey: Survey) -> Floats:
    """Describe ``N`` drafts in terms that a user's reward may depend on."""
    drafts, lattice = survey.drafts, survey.drafts.lattice
    rows, columns = np.divmod(np.arange(lattice.cells), lattice.columns)
    depths = survey.depths.clip(max=lattice.cells) * drafts.rooms
    places = np.stack(np.broadcast_arrays(rows, columns, depths, survey.exits), 2, dtype=np.float32)
    things = np.concatenate([drafts.rooms[..., None], drafts.items], 2, dtype=np.float32)
    counts = things.sum(1)
    means = things.swapaxes(1, 2) @ places / counts.clip(1)[..., None]
    by_exits = (survey.exits[..., None] == np.arange(1, 5)).sum(1)
    doors = (drafts.links[..., None] == survey.library.doors).sum(1)
    spread = [means.reshape(len(drafts), -1), np.count_nonzero(drafts.items, axis=1)]
    return np.column_stack([counts, *spread, by_exits, doors, survey.terrain, survey.locked_out])


def _squashed(values: Floats) -> Floats:
    squashed: Floats = np.arcsinh(values, dtype=np.float32)
    return squashed
