"""GTCRN (Rong et al., 2024) as the base of an enhancer, from its streaming ONNX file."""

import functools
from pathlib import Path

import numpy as np
import onnxruntime
import scipy.signal

_STFT = scipy.signal.ShortTimeFFT(
    np.sqrt(scipy.signal.windows.hann(512, sym=False)), hop=256, fs=16_000, phase_shift=None
)


def enhance(audio: np.ndarray, model: Path = Path("gtcrn_simple.onnx")) -> np.ndarray:
    """Clean mono audio at 16 kHz, a frame at a time."""
    session = _load(model)
    spectrum, *caches = session.get_inputs()
    state = {cache.name: np.zeros(cache.shape, np.float32) for cache in caches}
    padded = np.pad(audio, (0, _STFT.hop))  # The transform needs half a window at least.
    frames = []
    for frame in _STFT.stft(padded).T:
        parts = np.stack([frame.real, frame.imag], -1).astype(np.float32)
        cleaned, *updated = session.run(None, {spectrum.name: parts[None, :, None], **state})
        state = dict(zip(state, updated, strict=True))
        frames.append(cleaned[0, :, 0] @ [1, 1j])
    return _STFT.istft(np.transpose(frames), k1=len(padded))[: len(audio)]


@functools.cache
def _load(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A frame is too small to share out.
    return onnxruntime.InferenceSession(model.read_bytes(), options)
