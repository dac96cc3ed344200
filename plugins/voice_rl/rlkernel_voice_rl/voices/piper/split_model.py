"""A Piper model split into an encoder and a decoder, so that actions can go in between them."""

import attrs
import numpy as np
import onnx

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.voices.piper.files import InferenceSettings
from rlkernel_voice_rl.voices.piper.graph import CutPoints

TOLERANCE = 1e-3
"""The most by which the halves' waveform may differ from the whole model's."""


@attrs.frozen(eq=False)
class Encoding:
    """The encoder's outputs for a sentence. Each array has a row for each token."""

    ids: Array
    states: Array
    mean: Array
    log_std: Array
    log_durations: Array


def frames(log_durations: Array, length_scale: float) -> Array:
    """Convert ``(tokens, 1)`` log durations to each token's number of frames, ``(tokens,)``."""
    return np.asarray(np.ceil(np.exp(log_durations[:, 0]) * length_scale).astype(np.int64))


class SplitModel:
    def __init__(self, model: onnx.ModelProto, speaker: int | None) -> None:
        """Split the model, or raise a ``ValueError`` if that changes its waveform."""
        cuts = self.cuts = CutPoints.find(model.graph)
        self._sid = np.array([speaker or 0], np.int64)
        encoded = [cuts.states, cuts.mean, cuts.log_std, cuts.log_durations]
        self._encoder = onnx_graphs.Session(
            onnx_graphs.subgraph(model, [cuts.duration_noise], encoded)
        )
        self._decoder = onnx_graphs.Session(
            onnx_graphs.subgraph(model, [cuts.latent, cuts.durations], [model.graph.output[0].name])
        )
        self.error, self.hop = self._compare(onnx_graphs.Session(model))
        if not self.error < TOLERANCE:
            raise ValueError(
                f"cut in two, it differs from onnxruntime's waveform by {self.error:.2g}, "
                f"where {TOLERANCE:g} is allowed"
            )

    def inputs(self, ids: Array, inference: InferenceSettings) -> dict[str, Array]:
        """Build the whole model's inputs."""
        return {
            "input": ids[None],
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(attrs.astuple(inference), np.float32),
            "sid": self._sid,
        }

    def encode(
        self, ids: Array, inference: InferenceSettings, rng: np.random.Generator
    ) -> Encoding:
        noise = rng.standard_normal((1, 2, len(ids)), np.float32)
        outputs = self._encoder(self.inputs(ids, inference) | {self.cuts.duration_noise: noise})
        return Encoding(ids, *(output[0].T for output in outputs))

    def decode(self, latent: Array) -> Array:
        """Decode ``(frames, channels)`` latents to ``(frames × hop,)`` samples."""
        # This half reads only the durations' sum, to mask the padding that one clip never has.
        total = np.full((1, 1, 1), len(latent), np.float32)
        tensors = {self.cuts.latent: latent.T[None], self.cuts.durations: total, "sid": self._sid}
        return self._decoder(tensors)[0].ravel()

    def _compare(self, whole: onnx_graphs.Session) -> tuple[float, int]:
        ids, still = np.arange(24, dtype=np.int64), InferenceSettings(0, 1, 0)
        encoding = self.encode(ids, still, np.random.default_rng(0))
        latent = encoding.mean.repeat(frames(encoding.log_durations, 1), axis=0)
        ours, theirs = self.decode(latent), whole(self.inputs(ids, still))[0].ravel()
        error = np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf
        return float(error), len(ours) // len(latent)
