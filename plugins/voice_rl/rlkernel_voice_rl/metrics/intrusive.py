"""Intrusive metrics, which compare a clip with its clean reference."""

import warnings
from typing import Any

import numpy as np
import pystoi

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra

_PESQ_RATE = 16_000
_PESQ_BLOCK = 10 * _PESQ_RATE  # Its C code has room for only so many utterances.


def pesq(clip: Array, clean: Array, rate: int) -> float:
    """Wide-band PESQ (ITU-T P.862.2), from 1 to 4.6. It is 1 where it finds no speech."""
    pair = np.stack([spectra.resample(each, rate, _PESQ_RATE) for each in (clean, clip)])
    pieces = np.array_split(pair, -(-pair.shape[1] // _PESQ_BLOCK), axis=1)
    return float(np.mean([_pesq(*piece) for piece in pieces]))


def require_pesq() -> Any:
    try:
        import pesq
    except ImportError as error:
        raise rlkernel.InputError(
            "PESQ is built from source with a C compiler, and so is not installed by default: "
            "pip install pesq"
        ) from error
    return pesq


def stoi(clip: Array, clean: Array, rate: int) -> float:
    """Short-time objective intelligibility (Taal et al., 2011). It is 0 where speech is scant."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(pystoi.stoi(clean, clip, rate))


def explained_energy(clip: Array, clean: Array) -> float:
    """The share of a clip's energy that is its reference, at whatever gain fits best."""
    clip, clean = clip.astype(float), clean.astype(float)
    return float((clip @ clean) ** 2 / ((clip @ clip) * (clean @ clean) + spectra.EPSILON))


def si_sdr(clip: Array, clean: Array) -> float:
    """The scale-invariant signal-to-distortion ratio (Le Roux et al., 2019), within ±60 dB."""
    share = np.clip(explained_energy(clip, clean), 1e-6, 1 - 1e-6)
    return float(10 * np.log10(share / (1 - share)))


def _pesq(clean: Array, clip: Array) -> float:
    p862 = require_pesq()
    if not (clean.any() and clip.any()):
        return 1.0
    try:
        return float(p862.pesq(_PESQ_RATE, clean, clip, "wb"))
    except (p862.BufferTooShortError, p862.NoUtterancesError):
        return 1.0
