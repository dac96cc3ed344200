"""A folder of recordings, read a stretch at a time, so that its size costs no memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.digests import digest
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import SAMPLES, Clip, Mixtures, Source

_LEAST_SECONDS, _MOST_SECONDS = 0.25, 8.0
_SLACK_SECONDS = 0.1  # By which the two files of a pair may differ.


@attrs.frozen
class Stretch:
    """A part of a recording, and of its clean twin if it has one."""

    files: tuple[Path, ...]
    start: float
    seconds: float

    def read(self) -> list[Array]:
        """From each file: mono, at the enhancer's rate, and of one length."""
        clips = []
        for file in self.files:
            with files.opened(file) as sound:
                rate = sound.samplerate
                audio = files.read(sound, round(self.seconds * rate), round(self.start * rate))
            clips.append(spectra.resample(audio.mean(1), rate, RATE))
        return [clip[: min(map(len, clips))] for clip in clips]


@attrs.frozen
class Folder:
    kind: Literal["noisy", "paired", "clean"]
    stretches: dict[str, Stretch]
    """Long recordings are cut up, so that even a single one can be split three ways."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        noisy, clean = folder / "noisy", folder / "clean"
        if not clean.is_dir():
            return cls("noisy", _cut({name: (folder / name,) for name in files.find(folder)}))
        if not noisy.is_dir():
            return cls("clean", _cut({name: (clean / name,) for name in files.find(clean)}))
        twins = {name.with_suffix(""): clean / name for name in files.find(clean)}
        pairs: dict[Path, tuple[Path, ...]] = {}
        for name in files.find(noisy):
            if (twin := twins.get(name.with_suffix(""))) is None:
                raise rlkernel.InputError(f"{noisy / name} has no file of the same name in {clean}")
            pairs[name] = noisy / name, twin
        return cls("paired", _cut(pairs))

    def source(self, names: Sequence[str]) -> Source:
        stretches = [self.stretches[name] for name in names]
        return Mixtures(_Speech(stretches)) if self.kind == "clean" else _Recorded(stretches)

    def digest(self) -> str:
        every = dict.fromkeys(file for each in self.stretches.values() for file in each.files)
        return digest([*self.stretches, *every])


@attrs.frozen
class _Recorded:
    stretches: Sequence[Stretch]

    def draw(self, generator: np.random.Generator) -> Clip:
        whole = self.stretches[int(generator.integers(len(self.stretches)))]
        seconds = min(whole.seconds, SAMPLES / RATE)
        start = whole.start + generator.uniform(0, whole.seconds - seconds)
        return Clip(*(clip[:SAMPLES] for clip in Stretch(whole.files, start, seconds).read()))

    def cases(self) -> list[Clip]:
        return [Clip(*stretch.read()) for stretch in self.stretches]


@attrs.frozen
class _Speech:
    stretches: Sequence[Stretch]

    def __len__(self) -> int:
        return len(self.stretches)

    def __getitem__(self, index: int, /) -> Array:
        return self.stretches[index].read()[0]


def _cut(recordings: dict[Path, tuple[Path, ...]]) -> dict[str, Stretch]:
    stretches: dict[str, Stretch] = {}
    for name, twins in recordings.items():
        lengths = [_seconds(file) for file in twins]
        if max(lengths) - min(lengths) > _SLACK_SECONDS:
            raise rlkernel.InputError(f"{twins[0]} and {twins[1]} must be equally long")
        count = int(np.ceil(min(lengths) / _MOST_SECONDS))
        seconds = min(lengths) / count
        stretches |= {
            f"{name.as_posix()} {n}": Stretch(twins, n * seconds, seconds) for n in range(count)
        }
    return stretches


def _seconds(file: Path) -> float:
    with files.opened(file) as sound:
        seconds = float(sound.frames / sound.samplerate)
    if seconds < _LEAST_SECONDS:
        raise rlkernel.InputError(f"{file} is shorter than {_LEAST_SECONDS} seconds; remove it")
    return seconds
