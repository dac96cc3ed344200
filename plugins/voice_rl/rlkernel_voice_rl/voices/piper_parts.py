"""A Piper model in two halves, between which actions go in."""

import attrs
import numpy as np
import onnx

from rlkernel_voice_rl import graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.voices.piper_files import Knobs
from rlkernel_voice_rl.voices.piper_graph import Cuts

PARITY = 1e-3
"""The most by which the halves' waveform may differ from the whole model's."""


@attrs.frozen(eq=False)
class Encoding:
    """What the first half makes of a sentence. Each array has a row for each token."""

    states: Array
    mean: Array
    log_std: Array
    log_durations: Array


def frames(log_durations: Array, length_scale: float) -> Array:
    """``(tokens, 1)`` to ``(tokens,)``: how many frames each token lasts."""
    return np.asarray(np.ceil(np.exp(log_durations[:, 0]) * length_scale).astype(np.int64))


class Halves:
    def __init__(self, model: onnx.ModelProto, speaker: int | None) -> None:
        """Raises a ``ValueError`` if the halves do not speak as the whole model does."""
        cuts = self.cuts = Cuts.find(model.graph)
        self._sid = np.array([speaker or 0], np.int64)
        encoded = [cuts.states, cuts.mean, cuts.log_std, cuts.log_durations]
        self._encoder = graphs.Session(graphs.part(model, [cuts.duration_noise], encoded))
        self._decoder = graphs.Session(
            graphs.part(model, [cuts.latent, cuts.durations], [model.graph.output[0].name])
        )
        self.parity, self.hop = self._compare(graphs.Session(model))
        if not self.parity < PARITY:
            raise ValueError(
                f"cut in two, it differs from onnxruntime's waveform by {self.parity:.2g}, "
                f"where {PARITY:g} is allowed"
            )

    def inputs(self, ids: Array, knobs: Knobs) -> dict[str, Array]:
        """What the whole model takes."""
        return {
            "input": ids[None],
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(attrs.astuple(knobs), np.float32),
            "sid": self._sid,
        }

    def encode(self, ids: Array, knobs: Knobs, generator: np.random.Generator) -> Encoding:
        noise = generator.standard_normal((1, 2, len(ids)), np.float32)
        outputs = self._encoder(self.inputs(ids, knobs) | {self.cuts.duration_noise: noise})
        return Encoding(*(output[0].T for output in outputs))

    def decode(self, latent: Array) -> Array:
        """``(frames, channels)`` to ``(frames × hop,)``."""
        # This half reads only the durations' sum, to mask the padding that one clip never has.
        total = np.full((1, 1, 1), len(latent), np.float32)
        tensors = {self.cuts.latent: latent.T[None], self.cuts.durations: total, "sid": self._sid}
        return self._decoder(tensors)[0].ravel()

    def _compare(self, whole: graphs.Session) -> tuple[float, int]:
        ids, still = np.arange(24, dtype=np.int64), Knobs(0, 1, 0)
        encoding = self.encode(ids, still, np.random.default_rng(0))
        latent = encoding.mean.repeat(frames(encoding.log_durations, 1), axis=0)
        ours, theirs = self.decode(latent), whole(self.inputs(ids, still))[0].ravel()
        error = np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf
        return float(error), len(ours) // len(latent)
