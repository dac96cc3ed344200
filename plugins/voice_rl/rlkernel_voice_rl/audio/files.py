"""Reading and writing audio files."""

import contextlib
import io
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import soundfile

import rlkernel
from rlkernel_voice_rl.arrays import Array

_FORMATS = {
    ".aif": "AIFF",
    ".aiff": "AIFF",
    ".flac": "FLAC",
    ".mp3": "MP3",
    ".ogg": "OGG",
    ".opus": "OGG",
    ".wav": "WAV",
}
SUFFIXES = tuple(_FORMATS)
_NAMES = "WAV, FLAC, Ogg, MP3 or AIFF"
# Block codecs such as ADPCM are not kept: they pad the audio, and some cannot be written.
_KEPT_ENCODINGS = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW", "OPUS")
_DEEP_ENCODINGS = ("PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAC_20", "ALAC_24", "ALAC_32")
_MAX_VORBIS_RATE = 200_000  # Above it, libsndfile crashes the process.
_BLOCK = 2**15
_SHOWN_NAMES = 3


class _Reader(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Stop soundfile from seeking after every read, which garbles an MP3's next frames."""
        return False


@contextlib.contextmanager
def open_audio(file: Path) -> Iterator[soundfile.SoundFile]:
    """Open an audio file that is not empty. A decoding error, now or later, names the file."""
    if not file.is_file():
        raise rlkernel.InputError(f"there is no file {file}")
    try:
        sound = _Reader(file)
    except (soundfile.LibsndfileError, TypeError) as error:
        raise _unreadable(file, error) from error
    with sound:
        if not sound.frames:
            raise rlkernel.InputError(f"{file} holds no audio")
        yield sound


def read(sound: soundfile.SoundFile, samples: int, start: int | None = None) -> Array:
    """Read ``(samples, channels)``, or fewer samples at the end of the file."""
    try:
        if start is not None:
            # An MP3 frame borrows bits from those before it, so decoding starts a second early.
            lead = min(start, sound.samplerate) if sound.format == "MP3" else 0
            sound.seek(start - lead)
            sound.read(lead)
        audio: Array = sound.read(samples, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise _unreadable(sound.name, error) from error
    if not np.isfinite(audio).all():
        raise rlkernel.InputError(f"{sound.name} holds samples that are NaN or infinite")
    return audio


def find(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """List the audio files in and below a folder, relative to it. Hidden ones are left out."""
    if found := [name for name in _listing(folder) if name.suffix.lower() in suffixes]:
        return found
    raise rlkernel.InputError(f"{folder} holds no {_NAMES} file")


def warn_of_skipped(
    folder: Path, run: rlkernel.Run, suffixes: Collection[str] = SUFFIXES, used: Path | None = None
) -> None:
    """Name the files that ``find`` leaves out, since some may be audio in another format."""
    others = [name for name in _listing(folder) if name.suffix.lower() not in suffixes]
    if skipped := [name for name in others if folder / name != used]:
        names = ", ".join(map(rlkernel.printable, skipped[:_SHOWN_NAMES]))
        more = f" and {len(skipped) - _SHOWN_NAMES} more" if len(skipped) > _SHOWN_NAMES else ""
        message = f"Only {', '.join(suffixes)} files in {folder} are read, and not {names}{more}"
        run.log.warning("skipped_files", message=message)


@contextlib.contextmanager
def create_audio(
    file: Path, rate: int, channels: int = 1, subtype: str = ""
) -> Iterator[soundfile.SoundFile]:
    """Write a file in the format that its suffix names.

    ``subtype`` is the source's encoding, which is kept as far as the format allows.
    """
    require_writable(file, rate, channels, subtype)
    kind, encoding = _format_for(file, subtype)
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with soundfile.SoundFile(file, "w", rate, channels, encoding, format=kind) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        raise OSError(error.error_string) from error


def write(file: Path, audio: Array, rate: int) -> None:
    with create_audio(file, rate) as sound:
        append(sound, audio)


def append(sound: soundfile.SoundFile, audio: Array) -> None:
    # In pieces, since the Vorbis encoder keeps all that it is given on the stack.
    for start in range(0, len(audio), _BLOCK):
        sound.write(np.clip(audio[start : start + _BLOCK], -1, 1))


def require_suffix(file: Path) -> None:
    if file.suffix.lower() not in _FORMATS:
        raise rlkernel.InputError(f"{file} must end in one of {', '.join(_FORMATS)}")


def require_writable(file: Path, rate: int, channels: int, subtype: str) -> None:
    """Refuse a format that cannot hold such audio. Nothing is written."""
    require_suffix(file)
    kind, encoding = _format_for(file, subtype)
    if encoding != "VORBIS" or rate <= _MAX_VORBIS_RATE:
        with (
            contextlib.suppress(soundfile.LibsndfileError),
            soundfile.SoundFile(io.BytesIO(), "w", rate, channels, encoding, format=kind),
        ):
            return
    raise rlkernel.InputError(
        f"{file}: {file.suffix} files cannot hold {channels}-channel audio at {rate:,} Hz; "
        "write a .wav"
    )


def _format_for(file: Path, subtype: str) -> tuple[str, str]:
    """Choose libsndfile's format and subtype for ``file``, whose source has ``subtype``."""
    suffix = file.suffix.lower()
    kind = _FORMATS[suffix]
    if suffix == ".opus":
        return kind, "OPUS"
    if subtype.startswith(_KEPT_ENCODINGS) and soundfile.check_format(kind, subtype):
        return kind, subtype
    if subtype in _DEEP_ENCODINGS and soundfile.check_format(kind, "PCM_24"):
        return kind, "PCM_24"
    return kind, soundfile.default_subtype(kind)


def _listing(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise rlkernel.InputError(f"there is no folder {folder}")
    names = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    shown = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    # Not by Path, which ignores case on Windows: a run's digest depends on this order.
    return sorted(shown, key=lambda name: name.parts)


def _unreadable(file: Path, error: Exception) -> rlkernel.InputError:
    return rlkernel.InputError(f"{file} cannot be read as {_NAMES}: {error}")
