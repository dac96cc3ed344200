"""RL's control for a pretrained base: the best fixed blend with the input, under a fixed equaliser.

Adding some of the input back is the usual cure for what an enhancer does to an ASR model (Iwamoto
et al., 2022), and an equaliser alone can raise PESQ. RL must beat both to have been worth running.
"""

import functools
from collections.abc import Callable, Iterable

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing.bases.enhancer import KNOTS, fixed_action

_BLENDS = 0.0, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0
_STEP = 0.35  # In log gain: 3 dB.


def search(score: Callable[[Array], float], hint: Array, passes: int) -> tuple[float, Array]:
    """Return the blend and the equaliser that maximise an action's score, by coordinate ascent.

    The equaliser starts flat or at ``hint``, ``(KNOTS,)``, whichever is better. In each of the
    ``passes``, each of its knots is tried higher and lower, by half as much as in the last.
    """
    trials = 2 * len(_BLENDS) + 2 * KNOTS * passes
    with rlkernel.progress("Searching for the best fixed blend", trials) as phase:

        @functools.cache
        def value(setting: tuple[float, ...]) -> float:
            phase.advance()
            return score(fixed_action(setting[0], np.array(setting[1:])))

        def best_of(settings: Iterable[Iterable[float]]) -> Array:
            return np.array(max(map(tuple, settings), key=value))

        best = best_of([blend, *np.zeros(KNOTS)] for blend in _BLENDS)
        best = best_of([best, [best[0], *hint]])
        for number in range(passes):
            for step in np.eye(1 + KNOTS)[1:] * _STEP / 2**number:
                best = best_of([best, best + step, best - step])
        best = best_of([blend, *best[1:]] for blend in _BLENDS)
    return float(best[0]), best[1:]
