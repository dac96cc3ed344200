"""Using a voice or an enhancer: what the ``rlkernel voice`` commands do."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.audio import files, noise
from rlkernel_voice_rl.components import Enhance, Tune
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.pronunciation import Checker, Misheard
from rlkernel_voice_rl.voices.piper.component import Piper

PathLike: TypeAlias = str | os.PathLike[str]
CheckpointChoice: TypeAlias = int | Literal["best", "last"]


def say(
    directory: PathLike,
    text: str,
    overrides: Sequence[str] = (),
    *,
    out: PathLike,
    original: bool = False,
    lexicon: PathLike | None = None,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
) -> list[Path]:
    """Speak into ``out``, and with ``original`` as the untuned voice into ``NAME-original``.

    A ``lexicon`` takes the place of the run's own.
    """
    file = Path(out)
    files.require_suffix(file)
    if not text.strip():
        raise rlkernel.InputError("there is no text to say")
    given = Lexicon.read(Path(lexicon)) if lexicon else None
    with _load(Tune, directory, overrides, checkpoint, trust) as trainer:
        voice, text = trainer.voice, (given or trainer.lexicon).apply(text)
        with trainer.exported() as tuned:
            clips = {file: voice.speak([text], tuned)[0]}
        if original:
            clips[file.with_stem(f"{file.stem}-original")] = voice.speak([text])[0]
    level = {
        name: noise.concatenate([clip], voice.sample_rate, gap=0) for name, clip in clips.items()
    }
    peak = max(np.abs(clip).max() for clip in level.values()) or 1  # One gain keeps them as loud.
    for name, clip in level.items():
        files.write(name, clip * (0.95 / peak), voice.sample_rate)
    return list(clips)


def check(
    voice: PathLike,
    texts: PathLike,
    *,
    out: PathLike = "misheard",
    lexicon: PathLike | None = None,
    speaker: int | str | None = None,
    judge: str = "openai/whisper-base",
    takes: int = 3,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
) -> list[Misheard]:
    """List the words of a file of sentences that an ASR model keeps mishearing.

    ``voice`` is a Piper voice's name or file, or a run. A clip of each word goes into ``out``.
    """
    lines, asr = sentences.read(Path(texts)), ASRModel(judge, "cpu")
    given = Lexicon.read(Path(lexicon)) if lexicon else None
    if takes < 1:
        raise rlkernel.InputError(f"takes must be 1 or more, and is {takes}")
    if Path(out).is_file():
        raise rlkernel.InputError(f"{out} is a file; name a folder for the clips")
    with contextlib.ExitStack() as stack:
        if not Path(voice).is_dir():
            checker = Checker(
                Piper().load(os.fspath(voice), speaker), None, given or Lexicon(), asr
            )
        elif speaker is not None:
            raise rlkernel.InputError(
                f"{voice} is a run, which speaks as the speaker that it tuned"
            )
        else:
            trainer = stack.enter_context(_load(Tune, voice, (), checkpoint, trust))
            tuned = stack.enter_context(trainer.exported())
            checker = Checker(trainer.voice, tuned, given or trainer.lexicon, asr)
        asr.require_language(checker.voice.language)
        return checker.check(lines, takes, Path(out))


def export(
    directory: PathLike,
    overrides: Sequence[str] = (),
    *,
    out: PathLike,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
) -> None:
    """Write the tuned voice in the format that it came in: for Piper, ONNX and its JSON."""
    file = Path(out)
    with _load(Tune, directory, overrides, checkpoint, trust) as trainer:
        if file.suffix != (suffix := Path(trainer.voice.file_name).suffix):
            raise rlkernel.InputError(f"{out} must end in {suffix}")
        if file.resolve() == Path(trainer.options.voice).resolve():
            raise rlkernel.InputError(f"{out} is the original voice, which the run still needs")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            trainer.write_voice(file)
        except OSError as error:
            raise rlkernel.InputError(f"{out} cannot be written: {error}") from error
        trainer.warn_of_lexicon()


def enhance(
    directory: PathLike,
    source: PathLike,
    overrides: Sequence[str] = (),
    *,
    out: PathLike,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
) -> list[Path]:
    """Clean a file, or every audio file in a folder, keeping its rate, length and channels."""
    from rlkernel_voice_rl.enhancing.streaming import enhance_file

    given, target = Path(source), Path(out)
    if target.resolve().is_relative_to(given.resolve()):
        raise rlkernel.InputError(f"{out} is the input, or inside it; choose another place")
    jobs = {given / n: target / n for n in files.find(given)} if given.is_dir() else {given: target}
    samples = 0
    for noisy, clean in rlkernel.track(jobs.items(), "Checking files"):
        with files.open_audio(noisy) as sound:
            files.require_writable(clean, sound.samplerate, sound.channels, sound.subtype)
            samples += sound.frames * sound.channels
    with _load(Enhance, directory, overrides, checkpoint, trust) as trainer:
        if given.is_dir():
            files.warn_of_skipped(given, trainer.run)
        with rlkernel.progress("Enhancing", samples) as phase:
            for noisy, clean in jobs.items():
                enhance_file(noisy, clean, trainer.enhanced, phase.advance)
    return list(jobs.values())


def _load(
    trainer: type,
    directory: PathLike,
    overrides: Sequence[str],
    checkpoint: CheckpointChoice,
    trust: bool,
) -> AbstractContextManager[Any]:
    """Open a run without its rewards and losses, so that the user's code for them is not needed."""
    given = [overrides] if isinstance(overrides, Mapping | str) else overrides
    changes = [*given, "rewards=null", "losses=null"]
    return rlkernel.load(directory, changes, checkpoint=checkpoint, trust=trust, trained_by=trainer)
