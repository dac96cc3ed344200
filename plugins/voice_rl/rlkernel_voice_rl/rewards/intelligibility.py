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
_GAIN_STEP = 1.1


@attrs.frozen
class Intelligibility:
    """Each frame's intelligibility in noise: its envelope's correlation with the reference's.

    After ESTOI (Jensen and Taal, 2016). Loudness is fixed first, so shouting gains nothing.
    """

    snr: tuple[float, float] = (-5.0, 3.0)
    """The range of signal-to-noise ratios to train at, in dB."""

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
        wanted = _normalised_envelopes(_bands(reference, batch)[0], segment)
        masker = self._masker(batch, len(clip))
        plain, louder = (
            (_normalised_envelopes(gain * speech + masker, segment) * wanted).sum(-1).mean(0)
            for gain in (1, _GAIN_STEP)
        )
        # At a fixed loudness, a loud frame makes all the others quieter. Charge it for that.
        level_gradient = (louder - plain).mean() / np.log(_GAIN_STEP)
        return np.asarray(plain - level_gradient * (loudness - loudness.mean()))

    def _masker(self, batch: AudioBatch, samples: int) -> Array:
        """Draw the noise's band powers, ``(draws, frames, bands)``, alike for every clip."""
        if batch.noise is None:
            return np.zeros((1, 1, 1))
        rng = np.random.default_rng(batch.seed)
        return np.stack(
            [
                _bands(noise.excerpt(batch.noise, samples, rng), batch)[0] / 10 ** (snr / 10)
                for snr in rng.uniform(min(self.snr), max(self.snr), _DRAWS)
            ]
        )


def _bands(audio: Array, batch: AudioBatch) -> tuple[Array, Array]:
    """Return each frame's band powers and loudness, with the clip's mean loudness scaled to one."""
    power = spectra.power(audio, batch.hop)
    loudness = power @ spectra.loudness_weights(batch.sample_rate, batch.hop)
    level = loudness.mean() + spectra.EPSILON
    members = np.digitize(batch.frequencies, _EDGES)[:, None] == np.arange(1, len(_EDGES))
    return (power @ members).astype(float) / level, loudness / level


def _normalised_envelopes(bands: Array, segment: int) -> Array:
    """Standardise each band's envelope over a segment, then make each frame a unit vector."""
    envelope = np.sqrt(bands)
    mean, square = (scipy.ndimage.uniform_filter1d(x, segment, axis=-2) for x in (envelope, bands))
    rows = (envelope - mean) / np.sqrt(np.maximum(square - mean**2, 1e-6))
    rows -= rows.mean(-1, keepdims=True)
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6))
