"""A folder of recordings, read a segment at a time so that its size costs no memory."""

import functools
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Literal, Self

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.data import transcripts
from rlkernel_voice_rl.enhancing.data.clips import SAMPLES, Clip, Mixtures, Source

_MIN_SECONDS, _MAX_SECONDS = 0.25, 8.0
_MAX_TRANSCRIBED_SECONDS = 30
_TOLERANCE_SECONDS = 0.1  # By which the two files of a pair may differ.


@attrs.frozen
class Segment:
    """A part of a recording, and of its clean reference if it has one."""

    files: tuple[Path, ...]
    start: float
    seconds: float
    text: str | None = None

    def read(self) -> list[Array]:
        """Read the segment from each file: mono, at the enhancer's rate, and of one length."""
        clips = []
        for file in self.files:
            with files.open_audio(file) as sound:
                rate = sound.samplerate
                audio = files.read(sound, round(self.seconds * rate), round(self.start * rate))
            clips.append(spectra.resample(audio.mean(1), rate, RATE))
        return [clip[: min(map(len, clips))] for clip in clips]


@attrs.frozen
class Folder:
    kind: Literal["noisy", "paired", "clean"]
    segments: dict[str, Segment]
    """The recordings cut into segments, by their names."""

    @classmethod
    def read(
        cls, folder: Path, suffixes: Collection[str] = files.SUFFIXES, texts: Path | None = None
    ) -> Self:
        """``texts`` is a file of transcripts. A recording that has one is not cut."""
        noisy, clean = folder / "noisy", folder / "clean"
        find = functools.partial(files.find, suffixes=suffixes)
        if not clean.is_dir():
            return cls("noisy", _segments({name: (folder / name,) for name in find(folder)}, texts))
        if not noisy.is_dir():
            return cls("clean", _segments({name: (clean / name,) for name in find(clean)}, texts))
        references = {name.with_suffix(""): clean / name for name in find(clean)}
        pairs: dict[Path, tuple[Path, ...]] = {}
        for name in find(noisy):
            if (reference := references.get(name.with_suffix(""))) is None:
                raise rlkernel.InputError(f"{noisy / name} has no file of the same name in {clean}")
            pairs[name] = noisy / name, reference
        return cls("paired", _segments(pairs, texts))

    def source(self, segments: Sequence[Segment], language: str) -> Source:
        if self.kind == "clean":
            return Mixtures(_CleanClips(segments), [each.text for each in segments], language)
        return _RecordedClips(segments, language)

    def digest(self) -> str:
        every = dict.fromkeys(file for each in self.segments.values() for file in each.files)
        return rlkernel.digest(chain(self.segments, rlkernel.track(every, "Hashing recordings")))


@attrs.frozen
class _RecordedClips:
    segments: Sequence[Segment]
    language: str

    def draw(self, rng: np.random.Generator) -> Clip:
        whole = self.segments[int(rng.integers(len(self.segments)))]
        seconds = min(whole.seconds, SAMPLES / RATE)
        start = whole.start + rng.uniform(0, whole.seconds - seconds)
        return self._clip(Segment(whole.files, start, seconds), SAMPLES)

    @property
    def examples(self) -> int:
        return len(self.segments)

    def example(self, number: int) -> Clip:
        return self._clip(self.segments[number])

    def cases(self) -> list[Clip]:
        return [*map(self._clip, rlkernel.track(self.segments, "Reading recordings"))]

    def _clip(self, segment: Segment, limit: int | None = None) -> Clip:
        noisy, *clean = (audio[:limit] for audio in segment.read())
        return Clip(noisy, clean[0] if clean else None, text=segment.text, language=self.language)


@attrs.frozen
class _CleanClips:
    segments: Sequence[Segment]

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int, /) -> Array:
        return self.segments[index].read()[0]


def _segments(recordings: dict[Path, tuple[Path, ...]], file: Path | None) -> dict[str, Segment]:
    texts = transcripts.read(file, recordings) if file else {}
    segments: dict[str, Segment] = {}
    for name, pair in rlkernel.track(recordings.items(), "Checking recordings"):
        lengths = [*map(_seconds, pair)]
        if max(lengths) - min(lengths) > _TOLERANCE_SECONDS:
            raise rlkernel.InputError(f"{pair[0]} and {pair[1]} must be equally long")
        if texts and min(lengths) > _MAX_TRANSCRIBED_SECONDS:
            raise rlkernel.InputError(
                f"{pair[0]} is over {_MAX_TRANSCRIBED_SECONDS} seconds long; split it, and its "
                "transcript"
            )
        count = 1 if texts else int(np.ceil(min(lengths) / _MAX_SECONDS))
        seconds = min(lengths) / count
        segments |= {
            f"{name.as_posix()} {n}": Segment(pair, n * seconds, seconds, texts.get(name))
            for n in range(count)
        }
    return segments


def _seconds(file: Path) -> float:
    with files.open_audio(file) as sound:
        seconds = float(sound.frames / sound.samplerate)
    if seconds < _MIN_SECONDS:
        raise rlkernel.InputError(f"{file} is shorter than {_MIN_SECONDS} seconds; remove it")
    return seconds
