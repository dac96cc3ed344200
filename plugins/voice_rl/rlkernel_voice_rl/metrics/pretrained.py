"""Loading the weights of DNSMOS and Resemblyzer from their packages, and making their features.

Only the weights are used: those packages' own code needs modules that they do not install.
"""

import functools
import importlib.metadata
from pathlib import Path

import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array

RATE = 16_000
HOP = 160


def weights(package: str, file: str) -> Path:
    return Path(str(importlib.metadata.distribution(package).locate_file(f"{package}/{file}")))


def mel_power(audio: Array, window: int, bands: int) -> Array:
    """Compute a mel spectrogram, ``(frames, bands)``, as librosa did in the models' training."""
    spectrum = torch.stft(
        torch.from_numpy(audio),
        window,
        HOP,
        window=torch.hann_window(window),
        pad_mode="constant",
        return_complex=True,
    )
    return np.asarray(spectrum.abs().square().numpy().T @ _filters(window, bands), np.float32)


@functools.cache
def _filters(window: int, bands: int) -> Array:
    import librosa.filters

    return np.asarray(librosa.filters.mel(sr=RATE, n_fft=window, n_mels=bands).T)
