"""The sentences and the noise that a voice is tuned on."""

from pathlib import Path
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array, generator_of
from rlkernel_voice_rl.audio import files, noise, spectra
from rlkernel_voice_rl.digests import digest
from rlkernel_voice_rl.splits import Splits
from rlkernel_voice_rl.tuning.options import Tune
from rlkernel_voice_rl.voices.voice import Voice

_LEAST_NOISE_SECONDS, _MOST_NOISE_SECONDS = 1, 300
_MADE_NOISE_SECONDS = 120
_SPECTRUM_SENTENCES = 8
_TEST_NOISE_SHARE = 0.3


@attrs.frozen(eq=False)
class Material:
    splits: Splits
    recording: tuple[Array, int] | None
    """The user's noise, and its sample rate."""

    @classmethod
    def read(cls, options: Tune, run: rlkernel.Run) -> Self:
        file = options.data or sentences.SAMPLE
        lines = sentences.read(file)
        splits = Splits.of(lines, options.validation_share, options.test_share, file)
        if options.test_data:
            splits = attrs.evolve(splits, test=sentences.read(options.test_data))
        recording = _read_noise(options.noise) if options.noise else None
        if run.training or not options.test_data:
            run.pin("trainer.data", digest(sorted(lines)), options.data)
            run.pin("trainer.test_share", str(options.test_share), options.test_share)
        if run.training:
            heard = digest([options.noise] if options.noise else [])
            run.pin("trainer.noise", heard, options.noise)
        return cls(splits, recording)

    def noises(self, voice: Voice) -> tuple[Array, Array]:
        """Noise to train in, and other noise to test in, at the voice's sample rate."""
        if self.recording:
            whole = spectra.resample(*self.recording, voice.sample_rate)
        else:
            speech = voice.speak(self.splits.training[:_SPECTRUM_SENTENCES])
            gains = np.sqrt(spectra.long_term_spectrum(speech))
            samples = _MADE_NOISE_SECONDS * voice.sample_rate
            whole = noise.shaped(gains, samples, generator_of("noise"))
        cut = round(len(whole) * (1 - _TEST_NOISE_SHARE))
        return whole[:cut], whole[cut:]


def _read_noise(file: Path) -> tuple[Array, int]:
    with files.opened(file) as sound:
        rate = sound.samplerate
        audio = files.read(sound, _MOST_NOISE_SECONDS * rate).mean(1)
    if len(audio) < _LEAST_NOISE_SECONDS * rate:
        raise rlkernel.InputError(f"trainer.noise: {file} is shorter than a second")
    cut = round(len(audio) * (1 - _TEST_NOISE_SHARE))
    if not (audio[:cut].std() and audio[cut:].std()):
        raise rlkernel.InputError(f"trainer.noise: {file} is silent, or much of it is")
    return audio, rate
