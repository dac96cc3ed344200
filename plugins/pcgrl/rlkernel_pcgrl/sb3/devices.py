"""Choosing between the CPU and an accelerator for a policy."""

import itertools
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

import rlkernel
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters
from rlkernel_pcgrl.sb3.models import subspaces

_LARGE = 1_000_000  # Multiplications for one observation, by the hidden layers.
_USUAL_HIDDEN = (64, 64)


def reason_for_cpu(
    wanted: str, found: str, options: Hyperparameters, space: spaces.Space[Any]
) -> str | None:
    """Return why ``device: auto`` should use the CPU in place of ``found``, or ``None``."""
    if found == "cpu":
        return None
    is_auto, inputs = wanted.lower() == "auto", subspaces(space).values()
    if found == "mps" and any(part.dtype == np.float64 for part in inputs):
        if is_auto:
            return "the observations are float64, which MPS lacks"
        raise rlkernel.InputError(
            "device: MPS has no float64, which this env's observations are; use device=cpu, or "
            "add {name: DtypeObservation, kwargs: {dtype: float32}} to env.wrappers"
        )
    if not is_auto or any(map(is_image_space, inputs)):
        return None
    widths = [spaces.flatdim(space), *(options.hidden or _USUAL_HIDDEN)]
    if sum(before * after for before, after in itertools.pairwise(widths)) >= _LARGE:
        return None
    return "a small MLP takes longer to feed on a GPU than to run on the CPU"
