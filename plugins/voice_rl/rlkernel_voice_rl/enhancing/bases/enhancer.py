"""Calling a pretrained enhancer, and the actions by which RL adapts its output."""

from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np
import torch

import rlkernel
from rlkernel_voice_rl.arrays import Array, fix_length
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.enhancing.bands import BANDS, HOP, RATE, Spectrogram, curves
from rlkernel_voice_rl.enhancing.options import Enhancer
from rlkernel_voice_rl.rl.actor import Choice

KNOTS = 8
# The blend in pauses, the blend in speech, the mask's sharpness, compression, and the equaliser.
_ACTION_STD = np.repeat([0.05, 0.1, 0.15, 0.05, 0.25], KNOTS).astype(np.float32)
SIZES = 3 * KNOTS, len(_ACTION_STD)
"""The features in a state, and the actions in a step."""

_MASK_FLOOR = 0.05
_SPEECH_FRAMES = 5  # Over which the presence of speech is smoothed.
_MAX_LOG_GAIN = 2.0
_TOP_BANDS = 4


def spectral_gating(audio: Array) -> Array:
    """Spectral gating by noisereduce, at the best of five settings on the validation clips."""
    import noisereduce

    with np.errstate(invalid="ignore"):  # It divides silence by silence.
        gated: Array = noisereduce.reduce_noise(audio, RATE, stationary=True, prop_decrease=0.7)
    return np.nan_to_num(gated)


def run_base(base: rlkernel.Component[Enhancer], audio: Array) -> Array:
    """Call the base, and check its output. Up to two hops too many or too few are forgiven."""
    with base.blamed("enhancing"), torch.no_grad():
        returned: Any = base.instance(audio.copy())
        output = np.atleast_1d(np.asarray(returned, np.float32).squeeze())
    if returned is None or output.ndim > 1 or abs(len(output) - len(audio)) > 2 * HOP:
        got = "nothing" if returned is None else f"the shape {output.shape}"
        raise rlkernel.InputError(
            f"trainer.base returned {got} for {len(audio):,} samples; it must return as many, "
            "mono and at 16 kHz"
        )
    if not np.isfinite(output).all():
        raise rlkernel.InputError("trainer.base returned samples that are NaN or infinite")
    return fix_length(output, len(audio))


def delay(noisy: Array, output: Array) -> int:
    """Return the samples by which the base's output lags its input."""
    import scipy.signal  # It takes a second, and this module is imported to read a config.

    return int(scipy.signal.correlate(output, noisy).argmax()) - (len(noisy) - 1)


@attrs.frozen(eq=False)
class BaseOutput:
    """What the base made of a clip. To RL, the clip is one step with one action.

    The action sets five curves over frequency. Two blend the input back in, one in pauses and one
    in speech. One raises the base's own mask to a power, one compresses or expands each band's
    level, and one is an equaliser. With an action of zeros, the output is the base's.
    """

    noisy: Spectrogram
    enhanced: Spectrogram

    @classmethod
    def of(cls, noisy: Array, enhanced: Array) -> Self:
        return cls(*(Spectrogram.of(torch.from_numpy(each)) for each in (noisy, enhanced)))

    @property
    def choice(self) -> Choice:
        """The state is how much the base removed, how unevenly, and the spectrum that it left."""
        log_mask, power = self._mask().log(), self.enhanced.band_power().mean(0)
        shape = torch.log10(power / (power.mean() + spectra.EPSILON) + 1e-4)
        features = torch.stack([log_mask.mean(0), log_mask.std(0, correction=0), shape])
        states = features.view(-1, BANDS // KNOTS).mean(-1).numpy()
        return Choice(states[None], np.zeros_like(_ACTION_STD[None]), _ACTION_STD[None])

    def adapted(self, action: torch.Tensor) -> Spectrogram:
        """Apply a ``(1, actions)``. The result is differentiable in it."""
        in_pauses, in_speech, sharpness, compression, level = curves(action, KNOTS)
        power = self.enhanced.band_power()
        frames = torch.nn.functional.avg_pool1d(
            power.sum(-1)[None], _SPEECH_FRAMES, 1, _SPEECH_FRAMES // 2
        ).T
        speech = frames / (frames + frames.mean() / 10 + spectra.EPSILON)  # From 0 to 1.
        blend = in_pauses + speech * (in_speech - in_pauses)
        loudness = torch.log(power / (power.mean(0) + spectra.EPSILON) + 1e-2) / 2
        log_gains = sharpness * self._mask().log() + compression * loudness
        gains, equaliser = (x.clamp(max=_MAX_LOG_GAIN).exp() for x in (log_gains, level))
        to_bins, removed = self.noisy.to_bins, self.noisy.values - self.enhanced.values
        values = self.enhanced.values * to_bins(gains) + removed * to_bins(blend)
        return attrs.evolve(self.noisy, values=values * to_bins(equaliser))

    @torch.no_grad()
    def audio(self, action: Array) -> Array:
        return np.asarray(self.adapted(torch.from_numpy(action)).inverse().numpy())

    def _mask(self) -> torch.Tensor:
        """Return the gain that the base gave each frame and band, ``(frames, bands)``."""
        share = self.enhanced.band_power() / (self.noisy.band_power() + spectra.EPSILON)
        return share.sqrt().clamp(_MASK_FLOOR, 1)


def fixed_action(blend: float, equaliser: Array) -> Array:
    """Return the action for one blend with the input, equalised by ``(KNOTS,)`` log gains."""
    return np.array([[*[blend] * 2 * KNOTS, *[0] * 2 * KNOTS, *equaliser]], np.float32)


def at_any_rate(enhance: Callable[[Array], Array], audio: Array, rate: int) -> Array:
    """Run an enhancer for 16 kHz. Sound above 8 kHz takes the gain of the bands just below."""

    def back(low: Array) -> Array:
        return fix_length(spectra.resample(low, RATE, rate), len(audio))

    noisy = spectra.resample(audio, rate, RATE)
    if not len(noisy):
        return audio
    enhanced = enhance(noisy)
    if rate <= RATE:
        return back(enhanced)
    before, after = (
        Spectrogram.of(torch.from_numpy(each)).band_power()[:, -_TOP_BANDS:].sum(-1).numpy()
        for each in (noisy, enhanced)
    )
    gains = np.sqrt(np.minimum(1, (after + spectra.EPSILON) / (before + spectra.EPSILON)))
    frames = np.arange(len(audio)) * RATE / rate / HOP
    highs = (audio - back(noisy)) * np.interp(frames, np.arange(len(gains)), gains)
    return np.asarray(back(enhanced) + highs, np.float32)
