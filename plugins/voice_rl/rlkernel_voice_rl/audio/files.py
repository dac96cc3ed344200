"""Reading and writing audio files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import rlkernel
from rlkernel_voice_rl.arrays import Array

SUFFIXES = (".flac", ".ogg", ".wav")
_PIECE = 2**15


@contextlib.contextmanager
def opened(file: Path) -> Iterator[soundfile.SoundFile]:
    """An audio file with something in it. A failure to decode it, now or later, names it."""
    if not file.is_file():
        raise rlkernel.InputError(f"there is no file {file}")
    try:
        sound = soundfile.SoundFile(file)
    except (soundfile.LibsndfileError, TypeError) as error:
        raise _unreadable(file, error) from error
    with sound:
        if not sound.frames:
            raise rlkernel.InputError(f"{file} holds no audio")
        yield sound


def read(sound: soundfile.SoundFile, samples: int, start: int | None = None) -> Array:
    """``(samples, channels)``, or fewer samples at the end of the file."""
    try:
        if start is not None:
            sound.seek(start)
        audio: Array = sound.read(samples, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise _unreadable(sound.name, error) from error
    if not np.isfinite(audio).all():
        raise rlkernel.InputError(f"{sound.name} holds samples that are NaN or infinite")
    return audio


def find(folder: Path) -> list[Path]:
    """The audio files in a folder and below it, but for hidden ones, relative to it."""
    if not folder.is_dir():
        raise rlkernel.InputError(f"there is no folder {folder}")
    names = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    shown = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if found := sorted(name for name in shown if name.suffix.lower() in SUFFIXES):
        return found
    raise rlkernel.InputError(f"{folder} holds no WAV, FLAC or Ogg file")


@contextlib.contextmanager
def created(
    file: Path, rate: int, channels: int = 1, subtype: str = ""
) -> Iterator[soundfile.SoundFile]:
    """A file in the format that its suffix names. It appears only once it is whole."""
    require_suffix(file)
    kind = file.suffix[1:].upper()
    encoding = subtype if subtype and soundfile.check_format(kind, subtype) else None
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with (
            rlkernel.write_aside(file) as partial,
            soundfile.SoundFile(partial, "w", rate, channels, encoding, format=kind) as sound,
        ):
            yield sound
    except (OSError, soundfile.LibsndfileError) as error:
        raise rlkernel.InputError(f"{file} cannot be written: {error}") from error


def write(file: Path, audio: Array, rate: int) -> None:
    with created(file, rate) as sound:
        append(sound, audio)


def append(sound: soundfile.SoundFile, audio: Array) -> None:
    # In pieces, since the Vorbis encoder keeps all that it is given on the stack.
    for start in range(0, len(audio), _PIECE):
        sound.write(np.clip(audio[start : start + _PIECE], -1, 1))


def require_suffix(file: Path) -> None:
    if file.suffix.lower() not in SUFFIXES:
        raise rlkernel.InputError(f"{file} must end in one of {', '.join(SUFFIXES)}")


def _unreadable(file: Path, error: Exception) -> rlkernel.InputError:
    return rlkernel.InputError(f"{file} cannot be read as WAV, FLAC or Ogg: {error}")
