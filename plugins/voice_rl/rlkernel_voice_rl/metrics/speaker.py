"""Speaker similarity, by Resemblyzer's encoder (after Wan et al., 2018)."""

import functools
import importlib.util

import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.metrics.pretrained import RATE, mel_power, weights

_BANDS, _WIDTH = 40, 256
_SPAN, _STRIDE = 160, 40  # In frames. The encoder was trained on 1.6 seconds at a time.


def is_installed() -> bool:
    """Whether the extra ``speaker`` is. It needs a C compiler, for a module that goes unused."""
    return importlib.util.find_spec("resemblyzer") is not None


def similarity(clip: Array, other: Array, rate: int) -> float:
    """The cosine of two clips' embeddings."""
    return float(embedding(clip, rate) @ embedding(other, rate))


@torch.no_grad()
def embedding(clip: Array, rate: int) -> Array:
    """Return a unit vector that stands for the speaker."""
    audio = spectra.normalise_loudness(spectra.resample(clip, rate, RATE), RATE, noise.SPEECH_LEVEL)
    mels = torch.from_numpy(mel_power(audio, 400, _BANDS))
    encoder = _encoder()
    _, (hidden, _) = encoder["lstm"](mels.unfold(0, min(_SPAN, len(mels)), _STRIDE).mT)
    unit = torch.nn.functional.normalize
    return np.asarray(unit(unit(encoder["linear"](hidden[-1]).relu()).mean(0), dim=0).numpy())


@functools.cache
def _encoder() -> torch.nn.ModuleDict:
    with torch.device("meta"):
        lstm = torch.nn.LSTM(_BANDS, _WIDTH, 3, batch_first=True)
        encoder = torch.nn.ModuleDict({"lstm": lstm, "linear": torch.nn.Linear(_WIDTH, _WIDTH)})
    state = torch.load(weights("resemblyzer", "pretrained.pt"), "cpu", weights_only=True)
    encoder.load_state_dict({k: state["model_state"][k] for k in encoder.state_dict()}, assign=True)
    return encoder
