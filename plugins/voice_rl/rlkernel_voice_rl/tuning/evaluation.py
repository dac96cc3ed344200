"""The evaluation of a tuned voice: WER in noise beside baselines, and guards against harm."""

import collections
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Self, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array, fix_length
from rlkernel_voice_rl.audio import alignment, files, noise, spectra
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.metrics import dnsmos, speaker, wer
from rlkernel_voice_rl.metrics.asr import WINDOW_SECONDS, ASRModel
from rlkernel_voice_rl.tuning.targets import Reading
from rlkernel_voice_rl.voices.voice import Knobs, Voice

Speech: TypeAlias = Sequence[Array]
"""A clip of each test sentence."""

_GAP = 0.3  # Seconds between the sentences that share a window.
_SAMPLE_SENTENCES = 3
_ENOUGH_MARKS = 8  # A tuned pause hardly varies.


@attrs.frozen(eq=False)
class Evaluator:
    """Measures a voice on the test sentences. Each system speaks them once, for all measures."""

    voice: Voice
    texts: Sequence[str]
    noise: Callable[[], Array]
    """Returns the test noise, which takes seconds to make and is not always needed."""
    snr: float
    lexicon: Lexicon = attrs.Factory(Lexicon)
    _readings: dict[tuple[Path | None, Knobs], Reading] = attrs.Factory(dict)
    _timings: dict[tuple[Path | None, Knobs], Reading] = attrs.Factory(dict)

    @property
    def spoken(self) -> list[str]:
        """The texts as the voice is given them. Transcripts are compared with ``texts``."""
        return [*map(self.lexicon.apply, self.texts)]

    def first(self, count: int | None) -> Self:
        """Keep the first sentences. They are spoken just as they are in the whole."""
        return attrs.evolve(self, texts=self.texts[:count])

    def enough_for(self, kinds: Collection[str]) -> Self:
        """Keep as few sentences as have enough of each kind of mark to measure its pause."""
        found: collections.Counter[str] = collections.Counter()
        chosen = []
        for text, spoken in zip(self.texts, self.spoken, strict=True):
            marks = [kind for kind, _ in alignment.marks(self.voice.phoneme_symbols(spoken))]
            if any(kind in kinds and found[kind] < _ENOUGH_MARKS for kind in marks):
                found.update(marks)
                chosen.append(text)
        return attrs.evolve(self, texts=chosen, readings={}, timings={})

    def read(self, file: Path | None = None, knobs: Knobs | None = None) -> Reading:
        """Speak the texts as the original, as the voice in ``file``, or at other settings."""
        key, rate = (file, knobs or Knobs()), self.voice.sample_rate
        if not self._covers(self._readings.get(key)):
            clips, phonemes = self.voice.speak_timed(self.spoken, file, knobs)
            self._readings[key] = Reading(self.texts, clips, rate, phonemes)
        return self._cut(self._readings[key])

    def time(self, file: Path | None = None, knobs: Knobs | None = None) -> Reading:
        """Read at a tenth of the cost: the clips have the right lengths, but may be silent."""
        key, rate = (file, knobs or Knobs()), self.voice.sample_rate
        if self._covers(self._readings.get(key)):
            return self.read(file, knobs)
        if not self._covers(self._timings.get(key)):
            phonemes = self.voice.time_phonemes(self.spoken, file, knobs)
            assert phonemes is not None
            clips = [np.zeros(round(each[-1].end * rate), np.float32) for each in phonemes]
            self._timings[key] = Reading(self.texts, clips, rate, phonemes)
        return self._cut(self._timings[key])

    def speed(self, tuned: Path) -> float:
        """Return how many times as fast as the original the tuned voice speaks."""
        return sum(map(len, self.time().clips)) / sum(map(len, self.time(tuned).clips))

    def write_clips(self, tuned: Path, folder: Path, *, in_noise: bool) -> None:
        """Write a few sentences before and after tuning, in quiet and perhaps in the same noise."""
        for name, file in [("before", None), ("after", tuned)]:
            clips = self.voice.speak(self.spoken[:_SAMPLE_SENTENCES], file)
            for noisy in {False, in_noise}:
                audio = self._window(clips, 0, noisy=noisy)
                target = folder / f"{name}{'-in-noise' * noisy}.wav"
                files.write(target, audio, self.voice.sample_rate)

    def in_noise(self, tuned: Path, asr: ASRModel) -> list[rlkernel.Result]:
        """Measure WER in noise, beside the baselines."""
        untrained, trained = self.read().clips, self.read(tuned).clips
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
        return rlkernel.compare(name, in_noise, against=baselines)

    def guards(self, tuned: Path, asr: ASRModel) -> list[rlkernel.Result]:
        """Measure WER in quiet, duration, quality, and likeness to the original."""
        rate = self.voice.sample_rate
        both = {"untrained": self.read().clips, "trained": self.read(tuned).clips}
        windows = list(self._pack([*both.values()], WINDOW_SECONDS))
        in_quiet = {k: self._error_rate(v, windows, asr, noisy=False) for k, v in both.items()}
        # Joined to the length that DNSMOS was made for: short clips score much lower.
        groups = list(self._pack([*both.values()], dnsmos.WINDOW_SECONDS))
        passages = {
            system: [noise.concatenate(speech[each], rate, _GAP) for each in groups]
            for system, speech in both.items()
        }
        quality = {
            system: rlkernel.Score.of_mean(
                [dnsmos.overall(each, rate) for each in rlkernel.track(clips, "DNSMOS")],
                better="higher",
            )
            for system, clips in passages.items()
        }
        rows = [
            *rlkernel.compare(f"{wer.unit(self.voice.language)} errors in quiet", in_quiet),
            *rlkernel.compare("DNSMOS", quality),
            *(rlkernel.Result(k, "seconds", sum(map(len, v)) / rate) for k, v in both.items()),
        ]
        if speaker.is_installed():
            pairs = rlkernel.track(list(zip(*passages.values(), strict=True)), "Speaker similarity")
            cosines = [speaker.similarity(a, b, rate) for a, b in pairs]
            rows.append(
                rlkernel.Score.of_mean(cosines, better="higher").result("trained", "speaker cosine")
            )
        return rows

    def batches(self, file: Path | None, timed: Path | None) -> list[AudioBatch]:
        """Make the rewards' input. ``timed`` is the voice in ``file`` with its sound untuned."""
        reading, original = self.read(file), self.read().clips
        references = self.voice.references(self.spoken, timed)
        return [
            AudioBatch(
                audio=clip[None],
                reference=fix_length(reference, len(clip))[None],
                lengths=np.array([len(clip)]),
                sample_rate=self.voice.sample_rate,
                hop=self.voice.hop,
                text=self.texts[index],
                language=self.voice.language,
                noise=self.noise(),
                seed=index,
                phonemes=reading.phonemes and [reading.phonemes[index]],
                original=original[index],
            )
            for index, (clip, reference) in enumerate(zip(reading.clips, references, strict=True))
        ]

    def _covers(self, reading: Reading | None) -> bool:
        return reading is not None and len(reading.texts) >= len(self.texts)

    def _cut(self, reading: Reading) -> Reading:
        count = len(self.texts)
        if count == len(reading.texts):
            return reading
        phonemes = reading.phonemes and reading.phonemes[:count]
        return Reading(self.texts, reading.clips[:count], reading.rate, phonemes)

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
        return noise.add_noise(speech, self.noise(), rate, self.snr, rng) if noisy else speech

    def _error_rate(
        self, speech: Speech, windows: Sequence[slice], asr: ASRModel, *, noisy: bool
    ) -> rlkernel.Score:
        audio = [self._window(speech[each], n, noisy=noisy) for n, each in enumerate(windows)]
        expected = [" ".join(self.texts[each]) for each in windows]
        return asr.error_rate(audio, self.voice.sample_rate, self.voice.language, expected)
