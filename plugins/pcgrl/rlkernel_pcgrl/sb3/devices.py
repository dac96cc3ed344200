"""The device on which a policy trains."""

import itertools
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

import rlkernel
from rlkernel_pcgrl.sb3.models import parts
from rlkernel_pcgrl.sb3.options import Sb3

_LARGE = 1_000_000  # Multiplications for one observation, by the hidden layers.


def reason_for_cpu(wanted: str, found: str, options: Sb3, space: spaces.Space[Any]) -> str | None:
    """Why ``device: auto`` should pass over the accelerator that was ``found``, if it should."""
    if found == "cpu":
        return None
    is_auto, inputs = wanted.lower() == "auto", parts(space).values()
    if found == "mps" and any(part.dtype == np.float64 for part in inputs):
        if is_auto:
            return "the observations are float64, which MPS lacks"
        raise rlkernel.InputError(
            "device: MPS has no float64, which this env's observations are; use device=cpu, or "
            "add {name: DtypeObservation, kwargs: {dtype: float32}} to env.wrappers"
        )
    if not is_auto or any(map(is_image_space, inputs)):
        return None
    widths = [spaces.flatdim(space), *(options.hidden or _default_hidden(options))]
    if sum(before * after for before, after in itertools.pairwise(widths)) >= _LARGE:
        return None
    return "a small MLP takes longer to feed on a GPU than to run on the CPU"


def _default_hidden(options: Sb3) -> list[int]:
    """Stable-Baselines3's. Our own policies are of much the same size."""
    return [256, 256] if options.algorithm == "sac" else [64, 64]
