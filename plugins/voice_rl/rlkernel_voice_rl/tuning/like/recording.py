"""Reading a recording of speech, and cutting it into passages that Whisper can hear whole."""

from pathlib import Path
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.metrics import silence

MIN_SECONDS, MAX_SECONDS = 20, 120

_READ_SECONDS = 300
_PASSAGE_SECONDS = 15, 28
_LONGEST_PAUSE = 2.0  # A longer silence is a break in the recording, and is cut to this.
_QUIETEST = 1e-8  # The power of -80 dB.
_LEAST_CONTRAST = 10 ** (15 / 10)  # Of the loud frames' power to the quiet ones'.
_ABOVE_NOISE = 10 ** (6 / 10)


@attrs.frozen(eq=False)
class Recording:
    file: Path
    passages: list[Array]
    """Each but the last ends with the pause before the next."""
    rate: int
    noise: float
    """The power below which a frame is only the background."""

    @classmethod
    def read(cls, file: Path, rate: int) -> Self:
        """Read a file at a voice's sample rate, or refuse one that cannot be enough speech."""
        with files.open_audio(file) as sound:
            channels = files.read(sound, _READ_SECONDS * sound.samplerate)
            loudest = np.ascontiguousarray(channels[:, channels.var(0).argmax()])
            audio = spectra.resample(loudest - loudest.mean(), sound.samplerate, rate)
        require_enough(file, len(audio) / rate, "audio")
        power = silence.frame_powers(audio, rate)
        if power.max() < _QUIETEST:
            raise refusal(file, "is silent")
        quiet, loud = np.percentile(power[power > 0], [3, 97])
        if loud < _LEAST_CONTRAST * quiet:
            raise refusal(file, "never falls quiet as speech does, so is mostly music or noise")
        noise = float(_ABOVE_NOISE * quiet)
        audio = _without_breaks(audio, rate, noise)[: MAX_SECONDS * rate]
        require_enough(file, len(audio) / rate, "sound")
        return cls(file, _passages(audio, rate, noise), rate, noise)


def require_enough(file: Path, seconds: float, of: str) -> None:
    if seconds < MIN_SECONDS:
        raise refusal(file, f"has {int(seconds)} seconds of {of}, where {MIN_SECONDS} are needed")


def refusal(file: Path, fault: str) -> rlkernel.InputError:
    return rlkernel.InputError(
        f"trainer.like: {file} {fault}; give a minute of one person speaking in a quiet room"
    )


def _without_breaks(audio: Array, rate: int, noise: float) -> Array:
    kept = np.ones(len(audio), bool)
    for start, end in (silence.spans(audio, rate, noise) * rate).round().astype(int):
        inside = start > 0 and end < len(audio)
        kept[start + round(_LONGEST_PAUSE * rate) * inside : end] = False
    return audio[kept]


def _passages(audio: Array, rate: int, noise: float) -> list[Array]:
    """Cut at the longest pause in each stretch, which is likely to end a sentence."""
    (least, most), cuts = _PASSAGE_SECONDS, [0.0]
    starts, ends = silence.spans(audio, rate, noise).T
    while len(audio) / rate - cuts[-1] > most:
        lengths = (ends - starts) * (cuts[-1] + least < ends) * (ends < cuts[-1] + most)
        cuts.append(ends[lengths.argmax()] if lengths.any() else cuts[-1] + most)
    return np.split(audio, [round(cut * rate) for cut in cuts[1:]])
