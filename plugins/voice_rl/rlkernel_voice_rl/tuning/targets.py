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

SEMITONES, RANGE, SECONDS, PACE_SHARE = 0.4, 0.08, 0.06, 0.05
"""How near a result must be to meet its target."""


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
Bounds: TypeAlias = tuple[float, float]


def results(reward: Any, readings: Mapping[str, Reading]) -> Iterator[rlkernel.Result]:
    for name, measure, target in _measures(reward, readings["untrained"]):
        scores = {system: measure(each, readings["untrained"]) for system, each in readings.items()}
        for row in rlkernel.compare(name, scores):
            yield attrs.evolve(row, target=target) if row.system == "trained" else row


def pitch_change(reading: Reading, original: Reading) -> Array:
    """Return how many semitones the level has moved, and the ratio of the ranges."""
    return np.array([_level(reading, original).value, _range(reading, original).value])


def pitch_error(reward: Pitch, reading: Reading, original: Reading) -> float:
    """Return how far a reading's level and range are from their targets, in semitones."""
    level, ratio = pitch_change(reading, original)
    span = np.nanmean(original.pitches[1])
    return float(abs(level - reward.semitones) + abs(ratio - reward.range) * span)


def pause(kind: str, reading: Reading, _: Reading | None = None) -> rlkernel.Score:
    """Measure the silence in the waveform. The phonemes' timing says only where to look."""
    assert reading.phonemes is not None
    # A clip is heard twice, since its last pause lasts until a next sentence is under way.
    clips = (np.tile(clip, 2) for clip in reading.clips)
    lengths = [
        [silence.seconds_at(clip, reading.rate, *span) for span in alignment.pauses(phonemes, kind)]
        for clip, phonemes in zip(clips, reading.phonemes, strict=True)
    ]
    return rlkernel.Score.of_mean([*map(sum, lengths)], [*map(len, lengths)])


def _measures(reward: Any, original: Reading) -> Iterator[tuple[str, Measure, Bounds | None]]:
    if isinstance(reward, Pitch):
        moved, ratio = reward.semitones, reward.range
        level = f"pitch, semitones (asked {moved:+g})", _level, _about(moved, SEMITONES)
        span = f"pitch range, times (asked {ratio:g})", _range, _about(ratio, RANGE)
        yield from (level, span) if moved else (span, level)  # The headline goes first.
    elif isinstance(reward, Pauses):
        for kind, seconds in reward.targets.items():
            name = f"{kind} pause, seconds (asked {seconds:g})"
            yield name, functools.partial(pause, kind), _about(seconds, SECONDS)
        phonemes = (each for sentence in original.phonemes or () for each in sentence)
        if reward.sentence and any(each.ends_title for each in phonemes):
            yield "title pause, seconds", functools.partial(pause, alignment.TITLE), None
    elif isinstance(reward, SpeakingRate):
        words = reward.words_per_minute
        yield f"words a minute (asked {words:g})", pace, _about(words, PACE_SHARE * words)


def _about(target: float, tolerance: float) -> Bounds:
    return target - tolerance, target + tolerance


def _level(reading: Reading, original: Reading) -> rlkernel.Score:
    moved = reading.pitches[0] - original.pitches[0]
    return rlkernel.Score.of_mean(np.nan_to_num(moved), np.isfinite(moved))


def _range(reading: Reading, original: Reading) -> rlkernel.Score:
    spans = np.stack([reading.pitches[1], original.pitches[1]])
    return rlkernel.Score.of_mean(*np.where(np.isfinite(spans).all(0), spans, 0))


def pace(reading: Reading, _: Reading | None = None) -> rlkernel.Score:
    minutes = [len(clip) / reading.rate / 60 for clip in reading.clips]
    return rlkernel.Score.of_mean([*map(sentences.count_words, reading.texts)], minutes)
