"""The sentences and the noise that a voice is tuned on."""

from pathlib import Path
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl import migrations, sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, noise, spectra
from rlkernel_voice_rl.splits import Split, split
from rlkernel_voice_rl.tuning.options import VoiceOptions
from rlkernel_voice_rl.voices.voice import Voice

_MIN_NOISE_SECONDS, _MAX_NOISE_SECONDS = 1, 300
_SYNTHETIC_NOISE_SECONDS = 120
_SPECTRUM_SENTENCES = 8
_TEST_NOISE_SHARE = 0.3


@attrs.frozen(eq=False)
class Dataset:
    splits: Split[str]
    recording: tuple[Array, int] | None
    """The user's noise, and its sample rate."""

    @classmethod
    def read(cls, options: VoiceOptions, run: rlkernel.Run) -> Self:
        splits = _split_sentences(options, run)
        recording = _read_noise(options.noise) if options.noise else None
        if run.training:
            digest = rlkernel.digest([options.noise] if options.noise else [])
            run.pin("trainer.noise", digest, options.noise)
        return cls(splits, recording)

    def noises(self, voice: Voice) -> tuple[Array, Array]:
        """Return the training noise and the test noise, at the voice's sample rate."""
        if self.recording:
            whole = spectra.resample(*self.recording, voice.sample_rate)
        else:
            speech = voice.speak(self.splits.train[:_SPECTRUM_SENTENCES])
            gains = np.sqrt(spectra.long_term_spectrum(speech))
            samples = _SYNTHETIC_NOISE_SECONDS * voice.sample_rate
            whole = noise.shaped(gains, samples, rlkernel.derive_rng("noise"))
        cut = round(len(whole) * (1 - _TEST_NOISE_SHARE))
        return whole[:cut], whole[cut:]


def _split_sentences(options: VoiceOptions, run: rlkernel.Run) -> Split[str]:
    default = sentences.PROSE_SAMPLE if options.goal == "style" else sentences.SAMPLE
    lines = sentences.read(options.data or migrations.former_sample(run) or default)

    def pin() -> None:
        digest = rlkernel.digest(sorted(lines))
        run.pin_split("trainer.data", digest, options.data, options.test_share)

    def former() -> rlkernel.Splits[Array]:
        pin()
        return migrations.former_split(lines, options)

    if run.training or not options.test_data:
        pin()
    splits = split(
        run,
        "trainer.data",
        lines,
        sentences.group,
        validation_share=options.validation_share,
        test_share=options.test_share,
        test_set=sentences.read(options.test_data) if options.test_data else None,
        former=former,
    )
    if not splits.train:  # The evaluation's noise and baselines need some of them.
        pin()
    return splits


def _read_noise(file: Path) -> tuple[Array, int]:
    with files.open_audio(file) as sound:
        rate = sound.samplerate
        audio = files.read(sound, _MAX_NOISE_SECONDS * rate).mean(1)
    if len(audio) < _MIN_NOISE_SECONDS * rate:
        raise rlkernel.InputError(f"trainer.noise: {file} is shorter than a second")
    cut = round(len(audio) * (1 - _TEST_NOISE_SHARE))
    if not (audio[:cut].std() and audio[cut:].std()):
        raise rlkernel.InputError(f"trainer.noise: {file} is silent, or much of it is")
    return audio, rate
