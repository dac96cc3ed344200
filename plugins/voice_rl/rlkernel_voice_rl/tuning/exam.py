"""The evaluation: a recogniser listens to the exported voice, and to what it must beat."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array, generator_of
from rlkernel_voice_rl.audio import files, noise, spectra
from rlkernel_voice_rl.judges import dnsmos, speaker, transcripts
from rlkernel_voice_rl.judges.recogniser import WINDOW_SECONDS, Recogniser
from rlkernel_voice_rl.voices.voice import Voice

Speech: TypeAlias = Sequence[Array]
"""A clip of each of the exam's sentences."""

_GAP = 0.3  # Seconds between the sentences that share a window.
_KEPT_SENTENCES = 3
_RESAMPLES = 2000


@attrs.frozen(eq=False)
class Exam:
    voice: Voice
    texts: Sequence[str]
    noise: Array
    snr: float

    def write_clips(self, tuned: Path, folder: Path) -> None:
        """A few sentences before and after, in quiet and in the same noise."""
        for name, file in [("before", None), ("after", tuned)]:
            clips = self.voice.speak(self.texts[:_KEPT_SENTENCES], file)
            for ending, noisy in [("", False), ("-in-noise", True)]:
                audio = self._window(clips, 0, noisy=noisy)
                files.write(folder / f"{name}{ending}.wav", audio, self.voice.sample_rate)

    def results(self, tuned: Path, judge: Recogniser) -> list[rlkernel.Result]:
        untrained, trained = (self.voice.speak(self.texts, file) for file in (None, tuned))
        settings = [untrained, *self.voice.rivals(self.texts)]
        windows = list(self._pack([*settings, trained], WINDOW_SECONDS))

        def errors(speech: Speech, *, noisy: bool = True) -> Array:
            return self._errors(speech, windows, judge, noisy=noisy)

        # The best knobs are chosen on the test itself, which favours them over the tuned voice.
        by_setting = [errors(speech) for speech in settings]
        best = int(np.argmin([each[:, 0].sum() for each in by_setting]))
        equalised = errors(spectra.equalised(settings[best], like=trained))
        name = f"{transcripts.unit(self.voice.language)} errors"
        controls = {"best knobs": by_setting[best], "matched equaliser": equalised}
        in_noise = {"untrained": by_setting[0], **controls, "trained": errors(trained)}
        in_noise |= {
            f"change from {system}": in_noise["trained"] - counts * [1, 0]
            for system, counts in controls.items()
        }
        both = {"untrained": untrained, "trained": trained}
        return [
            *(
                _rate(system, f"{name} at {self.snr:g} dB", each)
                for system, each in in_noise.items()
            ),
            *(
                _rate(system, f"{name} in quiet", errors(each, noisy=False))
                for system, each in both.items()
            ),
            *self._guards(both),
        ]

    def _guards(self, systems: Mapping[str, Speech]) -> Iterator[rlkernel.Result]:
        """On passages of the length that DNSMOS was made for: a short clip scores much lower."""
        rate, mean = self.voice.sample_rate, rlkernel.Result.of_mean
        runs = list(self._pack(list(systems.values()), dnsmos.WINDOW_SECONDS))
        passages = []
        for system, speech in systems.items():
            passages.append([noise.in_a_row(speech[each], rate, _GAP) for each in runs])
            yield mean(system, "DNSMOS", [dnsmos.overall(each, rate) for each in passages[-1]])
            yield rlkernel.Result(system, "seconds", sum(map(len, speech)) / rate)
        pairs = zip(*passages, strict=True)
        yield mean("trained", "speaker cosine", [speaker.similarity(a, b, rate) for a, b in pairs])

    def _pack(self, systems: Sequence[Speech], limit: float) -> Iterator[slice]:
        """Runs of sentences that fit in ``limit`` seconds, whichever system speaks them."""
        seconds = np.array([[*map(len, speech)] for speech in systems]) / self.voice.sample_rate
        start = 0
        for index in range(1, len(self.texts)):
            if (seconds[:, start : index + 1] + _GAP).sum(1).max() + _GAP > limit:
                yield slice(start, index)
                start = index
        yield slice(start, None)

    def _window(self, clips: Speech, number: int, *, noisy: bool) -> Array:
        rate = self.voice.sample_rate
        speech = noise.in_a_row(clips, rate, _GAP)
        generator = generator_of(f"window {number}")
        return noise.with_noise(speech, self.noise, rate, self.snr, generator) if noisy else speech

    def _errors(
        self, speech: Speech, windows: Sequence[slice], judge: Recogniser, *, noisy: bool
    ) -> Array:
        """``(windows, 2)``: the mistakes, and the words or characters said."""
        language = self.voice.language
        audio = [self._window(speech[each], n, noisy=noisy) for n, each in enumerate(windows)]
        said = [" ".join(self.texts[each]) for each in windows]
        pairs = zip(
            said, judge.transcribe(audio, self.voice.sample_rate, language, said), strict=True
        )
        return np.array([transcripts.mistakes(*pair, language) for pair in pairs])


def _rate(system: str, measure: str, counts: Array) -> rlkernel.Result:
    """Whole windows are resampled, since the mistakes within one are not independent."""
    bounds = []
    if len(counts) > 1:
        picks = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
        bounds = list(np.quantile(np.divide(*counts[picks].sum(1).T), [0.025, 0.975]))
    return rlkernel.Result(system, measure, np.divide(*counts.sum(0)), *bounds, percent=True)
