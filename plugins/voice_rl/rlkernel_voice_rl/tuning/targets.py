"""The closing table's rows for a style: each target, measured in a way that no reward uses."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.metrics import pitch, silence
from rlkernel_voice_rl.rewards.pauses import Pauses
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.speaking_rate import SpeakingRate


@attrs.frozen(eq=False)
class Reading:
    """Some sentences, as one system spoke them."""

    texts: Sequence[str]
    clips: Sequence[Array]
    rate: int
    phonemes: Sequence[Sequence[alignment.Phoneme]] | None = None

    @functools.cached_property
    def pitches(self) -> Array:
        """Each sentence's pitch level and range in semitones by Praat, ``(2, sentences)``."""
        clips = rlkernel.track(self.clips, "Tracking pitch")
        contours = (pitch.semitones(pitch.track_with_praat(clip, self.rate)) for clip in clips)
        return np.transpose([*map(pitch.level_and_range, contours)])


Measure: TypeAlias = Callable[[Reading, Reading], rlkernel.Score]
"""Scores a system's reading, given the original's."""


def results(reward: Any, readings: Mapping[str, Reading]) -> Iterator[rlkernel.Result]:
    for name, measure in _measures(reward):
        scores = {system: measure(each, readings["untrained"]) for system, each in readings.items()}
        yield from rlkernel.compare(name, scores)


def pitch_error(reward: Pitch, reading: Reading, original: Reading) -> float:
    """Return how far a reading's level and range are from their targets, in semitones."""
    level, ratio = _level(reading, original).value, _range(reading, original).value
    span = float(np.nanmean(original.pitches[1]))
    return abs(level - reward.semitones) + abs(ratio - reward.range) * span


def _measures(reward: Any) -> Iterator[tuple[str, Measure]]:
    if isinstance(reward, Pitch):
        level = f"pitch, semitones (asked {reward.semitones:+g})", _level
        span = f"pitch range, times (asked {reward.range:g})", _range
        yield from (level, span) if reward.semitones else (span, level)  # The verdict's goes first.
    elif isinstance(reward, Pauses):
        for kind, seconds in reward.targets.items():
            yield f"{kind} pause, seconds (asked {seconds:g})", functools.partial(_pause, kind)
    elif isinstance(reward, SpeakingRate):
        yield f"words a minute (asked {reward.words_per_minute:g})", _pace


def _level(reading: Reading, original: Reading) -> rlkernel.Score:
    moved = reading.pitches[0] - original.pitches[0]
    return rlkernel.Score.of_mean(np.nan_to_num(moved), np.isfinite(moved))


def _range(reading: Reading, original: Reading) -> rlkernel.Score:
    spans = np.stack([reading.pitches[1], original.pitches[1]])
    return rlkernel.Score.of_mean(*np.where(np.isfinite(spans).all(0), spans, 0))


def _pause(kind: str, reading: Reading, _: Reading) -> rlkernel.Score:
    """Measure the silence in the waveform. The phonemes' timing says only where to look."""
    assert reading.phonemes is not None
    lengths = [
        [silence.seconds_at(clip, reading.rate, *span) for span in alignment.pauses(phonemes, kind)]
        for clip, phonemes in zip(reading.clips, reading.phonemes, strict=True)
    ]
    return rlkernel.Score.of_mean([*map(sum, lengths)], [*map(len, lengths)])


def _pace(reading: Reading, _: Reading) -> rlkernel.Score:
    minutes = [len(clip) / reading.rate / 60 for clip in reading.clips]
    return rlkernel.Score.of_mean([*map(sentences.count_words, reading.texts)], minutes)
