"""The evaluation of a tuned voice: WER in noise beside baselines, and guards against harm."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array, fix_length
from rlkernel_voice_rl.audio import files, noise, spectra
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.metrics import dnsmos, speaker, wer
from rlkernel_voice_rl.metrics.asr import WINDOW_SECONDS, ASRModel
from rlkernel_voice_rl.tuning.targets import Reading
from rlkernel_voice_rl.voices.voice import Knobs, Voice

Speech: TypeAlias = Sequence[Array]
"""A clip of each test sentence."""
Systems: TypeAlias = Mapping[str, Speech]

_GAP = 0.3  # Seconds between the sentences that share a window.
_SAMPLE_SENTENCES = 3


@attrs.frozen(eq=False)
class Evaluator:
    voice: Voice
    texts: Sequence[str]
    noise: Array
    snr: float
    lexicon: Lexicon = attrs.Factory(Lexicon)

    @property
    def spoken(self) -> list[str]:
        """The texts as the voice is given them. Transcripts are compared with ``texts``."""
        return [*map(self.lexicon.apply, self.texts)]

    def read(self, file: Path | None = None, knobs: Knobs | None = None) -> Reading:
        """Speak the texts as the original, as the voice in ``file``, or at other settings."""
        voice, spoken = self.voice, self.spoken
        clips = voice.speak_at(spoken, knobs) if knobs else voice.speak(spoken, file)
        phonemes = voice.time_phonemes(spoken, file, knobs)
        return Reading(self.texts, clips, voice.sample_rate, phonemes)

    def write_clips(self, tuned: Path, folder: Path, *, in_noise: bool) -> None:
        """Write a few sentences before and after tuning, in quiet and perhaps in the same noise."""
        for name, file in [("before", None), ("after", tuned)]:
            clips = self.voice.speak(self.spoken[:_SAMPLE_SENTENCES], file)
            for noisy in {False, in_noise}:
                audio = self._window(clips, 0, noisy=noisy)
                target = folder / f"{name}{'-in-noise' * noisy}.wav"
                files.write(target, audio, self.voice.sample_rate)

    def results(
        self, untrained: Speech, trained: Speech, asr: ASRModel, *, guards: bool = True
    ) -> list[rlkernel.Result]:
        """Measure WER in noise, and then the guards on passages of several sentences."""
        settings = [untrained, *self.voice.rivals(self.spoken)]
        windows = list(self._pack([*settings, trained], WINDOW_SECONDS))
        # The best settings are chosen on the test set, which favours them over the tuned voice.
        tried = rlkernel.track(settings, "Measuring the error rates")
        by_setting = [self._error_rate(speech, windows, asr, noisy=True) for speech in tried]
        best = int(np.argmin([score.value for score in by_setting]))
        equalised = spectra.equalised(settings[best], like=trained)
        baselines = {
            "untrained": by_setting[0],
            "best knobs": by_setting[best],
            "matched equaliser": self._error_rate(equalised, windows, asr, noisy=True),
        }
        in_noise = baselines | {"trained": self._error_rate(trained, windows, asr, noisy=True)}
        name = f"{wer.unit(self.voice.language)} errors at {self.snr:g} dB"
        rows = rlkernel.compare(name, in_noise, against=baselines)
        if not guards:
            return rows
        both, rate = {"untrained": untrained, "trained": trained}, self.voice.sample_rate
        # Joined to the length that DNSMOS was made for: short clips score much lower.
        groups = list(self._pack([untrained, trained], dnsmos.WINDOW_SECONDS))
        passages = {
            system: [noise.concatenate(speech[each], rate, _GAP) for each in groups]
            for system, speech in both.items()
        }
        return [*rows, *self._guards(both, windows, passages, asr)]

    def sentence_guards(
        self, untrained: Speech, trained: Speech, asr: ASRModel
    ) -> list[rlkernel.Result]:
        """Measure the guards on each sentence alone, so that no neighbour hides a bad one."""
        both = {"untrained": untrained, "trained": trained}
        alone = [slice(index, index + 1) for index in range(len(self.texts))]
        return [*self._guards(both, alone, both, asr)]

    def batches(self, reading: Reading, references: Speech, original: Speech) -> list[AudioBatch]:
        """Make the rewards' input for each test sentence, with the test noise."""
        return [
            AudioBatch(
                audio=clip[None],
                reference=fix_length(reference, len(clip))[None],
                lengths=np.array([len(clip)]),
                sample_rate=self.voice.sample_rate,
                hop=self.voice.hop,
                text=self.texts[index],
                language=self.voice.language,
                noise=self.noise,
                seed=index,
                phonemes=reading.phonemes and [reading.phonemes[index]],
                original=original[index],
            )
            for index, (clip, reference) in enumerate(zip(reading.clips, references, strict=True))
        ]

    def _guards(
        self, systems: Systems, windows: Sequence[slice], cases: Systems, asr: ASRModel
    ) -> Iterator[rlkernel.Result]:
        """Measure WER in quiet and duration, and the quality and speaker similarity of cases."""
        in_quiet = {k: self._error_rate(v, windows, asr, noisy=False) for k, v in systems.items()}
        yield from rlkernel.compare(f"{wer.unit(self.voice.language)} errors in quiet", in_quiet)
        rate, quality = self.voice.sample_rate, {}
        for system, clips in cases.items():
            scores = [dnsmos.overall(each, rate) for each in rlkernel.track(clips, "DNSMOS")]
            quality[system] = rlkernel.Score.of_mean(scores, better="higher")
        yield from rlkernel.compare("DNSMOS", quality)
        for system, speech in systems.items():
            yield rlkernel.Result(system, "seconds", sum(map(len, speech)) / rate)
        pairs = rlkernel.track(list(zip(*cases.values(), strict=True)), "Speaker similarity")
        cosines = [speaker.similarity(a, b, rate) for a, b in pairs]
        yield rlkernel.Score.of_mean(cosines, better="higher").result("trained", "speaker cosine")

    def _pack(self, systems: Sequence[Speech], limit: float) -> Iterator[slice]:
        """Group sentences so that each group fits in ``limit`` seconds for every system."""
        seconds = np.array([[*map(len, speech)] for speech in systems]) / self.voice.sample_rate
        start = 0
        for index in range(1, len(self.texts)):
            if (seconds[:, start : index + 1] + _GAP).sum(1).max() + _GAP > limit:
                yield slice(start, index)
                start = index
        yield slice(start, None)

    def _window(self, clips: Speech, number: int, *, noisy: bool) -> Array:
        rate = self.voice.sample_rate
        speech = noise.concatenate(clips, rate, _GAP)
        rng = rlkernel.derive_rng(f"window {number}")
        return noise.add_noise(speech, self.noise, rate, self.snr, rng) if noisy else speech

    def _error_rate(
        self, speech: Speech, windows: Sequence[slice], asr: ASRModel, *, noisy: bool
    ) -> rlkernel.Score:
        audio = [self._window(speech[each], n, noisy=noisy) for n, each in enumerate(windows)]
        expected = [" ".join(self.texts[each]) for each in windows]
        return asr.error_rate(audio, self.voice.sample_rate, self.voice.language, expected)
