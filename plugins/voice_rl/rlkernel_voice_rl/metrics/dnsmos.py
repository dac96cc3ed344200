"""DNSMOS: Microsoft's two models that predict a clip's mean opinion score, from 1 to 5."""

import functools

import numpy as np
import onnx

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.metrics.pretrained import HOP, RATE, mel_power, weights

WINDOW_SECONDS = 9

_WINDOW = WINDOW_SECONDS * RATE + HOP
_FRAMES = "mos_estimator_logpow/concat:0"


def overall(clip: Array, rate: int) -> float:
    """Return the P.835 model's raw overall score (Reddy et al., 2022).

    Its makers repeat a clip until it fills nine seconds. The model keeps only each feature's
    maximum over time, so hearing the clip once gives nearly that score, for much less work.
    """
    scores = []
    for window in _windows(clip, rate):
        frames = np.lib.stride_tricks.sliding_window_view(window, 2 * HOP)[::HOP]
        scores.append(_p835()({_FRAMES: frames[None].copy()})[0][0, 2])
    return float(np.mean(scores))


def p808(clip: Array, rate: int) -> float:
    """Return the P.808 model's score (Reddy et al., 2021), which no built-in reward uses."""
    scores = []
    for window in _windows(clip, rate):
        power = mel_power(np.resize(window, _WINDOW - HOP), 321, 120) + spectra.EPSILON
        decibels = np.maximum(10 * np.log10(power / power.max()), -80)
        scores.append(_p808()({"input_1": decibels[None] / 40 + 1})[0].item())
    return float(np.mean(scores))


def _windows(clip: Array, rate: int) -> list[Array]:
    """Cut a clip into equal pieces of one to nine seconds, at one loudness: level matters."""
    audio = spectra.normalise_loudness(spectra.resample(clip, rate, RATE), RATE, noise.SPEECH_LEVEL)
    return np.array_split(np.resize(audio, max(RATE, len(audio))), -(-len(audio) // _WINDOW))


@functools.cache
def _p835() -> onnx_graphs.Session:
    model = onnx.load(weights("speechmos", "dnsmos_models/sig_bak_ovr.onnx"))
    return onnx_graphs.Session(onnx_graphs.subgraph(model, [_FRAMES], [model.graph.output[0].name]))


@functools.cache
def _p808() -> onnx_graphs.Session:
    return onnx_graphs.Session(onnx.load(weights("speechmos", "dnsmos_models/model_v8.onnx")))
