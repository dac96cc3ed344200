"""How a speaker differs from a voice.

An ASR model transcribes each passage, the voice reads the same words, and the two readings are
aligned. So nothing that is measured depends on what the speaker happened to say.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Self

import attrs
import numpy as np
import scipy.special
import scipy.stats

from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import alignment, colour, warping
from rlkernel_voice_rl.metrics import pitch, silence
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.tuning.like.recording import Recording, refusal, require_enough
from rlkernel_voice_rl.voices.voice import Voice

_STRIDE = 2  # The frames of ``colour.levels`` that are aligned.
_CEPSTRA, _TELEPHONE_HERTZ = 10, 3600
_BACKGROUND = 5  # The percentile of each band's level in speech below which all is alike.
_MAX_CHARACTERS = 800  # More than anyone says in a passage. An ASR model may loop.
_MAX_STRETCH = 2.5
_LEAST_AGREEMENT = 0.5  # The same words correlate at about 0.7, and others at 0.4.
_LOUD = 3.5  # A frame within 30 dB of the loud ones is speech.
_SLACK = 0.05  # In seconds: by how much the alignment may miss a pause.
_LEAST_PAUSES = 3
_TRIM = 0.2  # The share of sentences left out at each end, where a tracker's octave errors are.


@attrs.frozen(eq=False)
class Pair:
    """A passage as the voice reads it and as it was recorded. The voice's comes first."""

    clips: tuple[Array, Array]
    phonemes: Sequence[alignment.Phoneme]
    """The timing of the voice's reading."""
    rate: int

    @property
    def is_matched(self) -> bool:
        """Whether both say the same. An ASR model invents words for music, and may skip some."""
        if not 1 / _MAX_STRETCH < len(self.clips[0]) / len(self.clips[1]) < _MAX_STRETCH:
            return False
        both = self._spoken(self._cepstra).reshape(2, -1)
        return both.size > 0 and np.corrcoef(both)[0, 1] > _LEAST_AGREEMENT

    def frames(self) -> Array:
        """Return the band levels of the frames where both are speaking, ``(2, pairs, bands)``."""
        return self._spoken(self._levels)

    def pauses(self, kind: str, noise: float) -> list[float]:
        """Return the speaker's seconds of silence at each mark of a kind, but for a last one."""
        clip, found = self.clips[1], []
        for span in alignment.pauses(self.phonemes, kind):
            start, end = self._recorded(span)
            seconds = silence.seconds_at(clip, self.rate, start - _SLACK, end + _SLACK, noise)
            if seconds > _SLACK or span[1] < self.phonemes[-1].end:
                found.append(seconds)
        return found

    def contours(self) -> Iterator[list[Array]]:
        """Yield each sentence's pitch contour in both readings."""
        ends = [0, *(end for _, end in alignment.pauses(self.phonemes, "sentence"))]
        own = np.union1d(ends, self.phonemes[-1].end)
        cuts = (np.array([own, self._recorded(own)]) * self.rate).astype(int)
        for pieces in zip(*map(np.split, self.clips, cuts[:, 1:-1]), strict=True):
            yield [_contour(each, self.rate) for each in pieces]

    def _spoken(self, features: Sequence[Array]) -> Array:
        """Pair the readings' frames where both are speaking, ``(2, pairs, features)``."""
        own, recorded = self._path
        kept = self._is_loud[0][own] & self._is_loud[1][recorded]
        return np.stack([features[0][own[kept]], features[1][recorded[kept]]])

    def _recorded(self, times: Sequence[float] | Array) -> Array:
        """Convert times in the voice's reading to times in the recording."""
        own, recorded = self._path * _STRIDE * colour.HOP / self.rate
        return np.asarray(np.interp(times, own, recorded))

    @functools.cached_property
    def _levels(self) -> list[Array]:
        return [colour.levels(clip, self.rate)[::_STRIDE] for clip in self.clips]

    @functools.cached_property
    def _is_loud(self) -> list[Array]:
        totals = (scipy.special.logsumexp(2 * each, axis=1) / 2 for each in self._levels)
        return [each > np.percentile(each, 95) - _LOUD for each in totals]

    @functools.cached_property
    def _cepstra(self) -> list[Array]:
        """Each reading's, in the bands that any recording has, less its background and its mean."""
        bands = colour.bands_below(_TELEPHONE_HERTZ, self.rate)
        found = []
        for levels, is_loud in zip(self._levels, self._is_loud, strict=True):
            floored = np.maximum(levels, np.percentile(levels[is_loud], _BACKGROUND, axis=0))
            cepstra = floored[:, :bands] @ colour.cepstra(bands, _CEPSTRA).T
            found.append((cepstra - cepstra[is_loud].mean(0)) / cepstra[is_loud].std(0) ** 0.5)
        return found

    @functools.cached_property
    def _path(self) -> Array:
        return warping.align(*self._cepstra)


@attrs.frozen(eq=False)
class Manner:
    semitones: float
    """The speaker's median pitch, from the voice's."""
    range: float
    """The speaker's pitch range, as a multiple of the voice's."""
    pauses: dict[str, float]
    """The silence at each kind of mark that the recording has enough of."""
    length: float
    """The time that the speaker takes between marks, as a multiple of the voice's."""
    colour: Shift

    @classmethod
    def measure(
        cls, recording: Recording, voice: Voice, asr: ASRModel, texts: Sequence[str]
    ) -> Self:
        """The voice reads ``texts`` too, since its pitch varies too much for a minute to fix it."""
        pairs = [each for each in _read_aloud(recording, voice, asr) if each.is_matched]
        seconds = sum(len(each.clips[1]) for each in pairs) / recording.rate
        require_enough(recording.file, seconds, f"clear speech in the language {voice.language!r}")
        contours = [each for pair in pairs for each in pair.contours()]
        spans = np.array([[pitch.level_and_range(each)[1] for each in both] for both in contours])
        if not len(spans := spans[(spans > 0).all(1)]):
            raise refusal(recording.file, "has no pitch, as if it were whispered")
        own_span, span = scipy.stats.trim_mean(spans, _TRIM)
        own, recorded = map(list, zip(*contours, strict=True))
        own += [_contour(clip, recording.rate) for clip in voice.speak(texts)]
        pauses = {
            kind: [each for pair in pairs for each in pair.pauses(kind, recording.noise)]
            for kind in alignment.MARKS
        }
        spoken = seconds - sum(map(sum, pauses.values()))
        return cls(
            float(np.nanmedian(np.concatenate(recorded)) - np.nanmedian(np.concatenate(own))),
            float(span / own_span),
            {k: _typical(k, each) for k, each in pauses.items() if len(each) >= _LEAST_PAUSES},
            spoken / sum(_speaking_seconds(pair.phonemes) for pair in pairs),
            Shift(*colour.fit(*np.concatenate([pair.frames() for pair in pairs], axis=1))),
        )

    def words_per_minute(
        self, voice: Voice, texts: Sequence[str], spoken: Sequence[str], pauses: dict[str, float]
    ) -> float:
        """Return the pace at which the speaker would read ``texts``, if they paused as given."""
        seconds = 0.0
        for phonemes in voice.time_phonemes(spoken) or ():
            seconds += self.length * _speaking_seconds(phonemes)
            for kind in alignment.MARKS:
                spans = alignment.pauses(phonemes, kind)
                seconds += sum(pauses.get(kind, self.length * (b - a)) for a, b in spans)
        return 60 * sum(map(sentences.count_words, texts)) / seconds


def _read_aloud(recording: Recording, voice: Voice, asr: ASRModel) -> Iterator[Pair]:
    transcripts = asr.transcribe(recording.passages, recording.rate, voice.language)
    for passage, text in zip(recording.passages, transcripts, strict=True):
        if any(map(str.isalnum, text)):
            (clip,), timed = voice.speak_timed([text[:_MAX_CHARACTERS]])
            assert timed is not None
            yield Pair((clip, passage), timed[0], recording.rate)


def _contour(clip: Array, rate: int) -> Array:
    return pitch.semitones(pitch.track_with_praat(clip, rate))


def _typical(kind: str, pauses: Sequence[float]) -> float:
    """Average the pauses; between sentences by the median, since some full stops are misheard."""
    return float(np.median(pauses) if kind == "sentence" else np.mean(pauses))


def _speaking_seconds(phonemes: Sequence[alignment.Phoneme]) -> float:
    spans = [each for kind in alignment.MARKS for each in alignment.pauses(phonemes, kind)]
    return phonemes[-1].end - sum(end - start for start, end in spans)
