import attrs
import numpy as np
import scipy.ndimage

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.batch import AudioBatch

_EDGES = 150 * 2 ** ((np.arange(18) - 0.5) / 3)  # Of 17 third-octave bands, in Hz.
_SEGMENT_SECONDS = 0.384
_DRAWS = 4
_NUDGE = 1.1


@attrs.frozen
class Intelligibility:
    """How much of the reference's pattern in time and pitch survives noise, frame by frame.

    After ESTOI (Jensen and Taal, 2016). Loudness is fixed first, so shouting gains nothing.
    """

    snr: tuple[float, float] = (-5.0, 3.0)
    """The range of the speech's level above the noise's, in dB."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        scores = np.zeros(batch.shape)
        for row, (clip, reference) in zip(scores, batch.pairs(), strict=True):
            frames = self._score(clip, reference, batch)
            row[: len(frames)] = frames
        return scores

    def _score(self, clip: Array, reference: Array, batch: AudioBatch) -> Array:
        speech, loudness = _bands(clip, batch)
        segment = round(_SEGMENT_SECONDS * batch.sample_rate / batch.hop) | 1
        wanted = _pattern(_bands(reference, batch)[0], segment)
        masker = self._masker(batch, len(clip))
        plain, louder = (
            (_pattern(gain * speech + masker, segment) * wanted).sum(-1).mean(0)
            for gain in (1, _NUDGE)
        )
        # At a fixed loudness, a loud frame makes all the others quieter. Charge it for that.
        price = (louder - plain).mean() / np.log(_NUDGE)
        return np.asarray(plain - price * (loudness - loudness.mean()))

    def _masker(self, batch: AudioBatch, samples: int) -> Array:
        """``(draws, frames, bands)``, the same for every clip in the batch."""
        if batch.noise is None:
            return np.zeros((1, 1, 1))
        generator = np.random.default_rng(batch.seed)
        return np.stack(
            [
                _bands(noise.excerpt(batch.noise, samples, generator), batch)[0] / 10 ** (snr / 10)
                for snr in generator.uniform(min(self.snr), max(self.snr), _DRAWS)
            ]
        )


def _bands(audio: Array, batch: AudioBatch) -> tuple[Array, Array]:
    """Each frame's band powers and loudness, once the clip's mean loudness is one."""
    power = spectra.power(audio, batch.hop)
    loudness = power @ spectra.loudness_weights(batch.sample_rate, batch.hop)
    level = loudness.mean() + spectra.TINY
    members = np.digitize(batch.frequencies, _EDGES)[:, None] == np.arange(1, len(_EDGES))
    return (power @ members).astype(float) / level, loudness / level


def _pattern(bands: Array, segment: int) -> Array:
    """Standardise each band's envelope over a segment, then make each frame a unit vector."""
    envelope = np.sqrt(bands)
    mean, square = (scipy.ndimage.uniform_filter1d(x, segment, axis=-2) for x in (envelope, bands))
    rows = (envelope - mean) / np.sqrt(np.maximum(square - mean**2, 1e-6))
    rows -= rows.mean(-1, keepdims=True)
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6))
