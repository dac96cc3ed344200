"""Using a voice or an enhancer: what the ``rlkernel voice`` commands do."""

import contextlib
import functools
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.audio import files, noise
from rlkernel_voice_rl.components import Enhance, Tune
from rlkernel_voice_rl.lexicon import BuiltIn, Lexicon, build_in
from rlkernel_voice_rl.pronunciation import draft
from rlkernel_voice_rl.pronunciation.checking import Checker
from rlkernel_voice_rl.pronunciation.finding import Finding
from rlkernel_voice_rl.voices.piper.component import Piper
from rlkernel_voice_rl.voices.piper.files import is_voice
from rlkernel_voice_rl.voices.voice import Voice

PathLike: TypeAlias = str | os.PathLike[str]
CheckpointChoice: TypeAlias = int | Literal["best", "last"]

FORMATS = "piper", "sherpa-onnx"

_LOG = logging.getLogger(__name__)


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
    force: bool = False,
) -> list[Path]:
    """Speak into ``out``, and with ``original`` as the untuned voice into ``NAME-original``.

    A ``lexicon`` takes the place of the run's own. ``out`` may be made again without ``force``.
    """
    file = Path(out)
    files.require_suffix(file)
    if not text.strip():
        raise rlkernel.InputError("there is no text to say")
    given = Lexicon.read(Path(lexicon)) if lexicon else None
    with _load(Tune, directory, overrides, checkpoint, trust) as trainer:
        built = _built_in(given or trainer.lexicon, trainer.voice)
        voice, spoken = built.voice, Lexicon.of(built.left_out).apply(text)
        targets = [file, file.with_stem(f"{file.stem}-original")] if original else [file]
        files.require_writable(file, voice.sample_rate, 1, "")
        inputs = [lexicon, *_inputs(directory, trainer.options), *voice.source_files]
        with (
            rlkernel.write_outputs(targets, inputs=inputs, force=force, preview=file) as staged,
            trainer.exported() as tuned,
        ):
            speakers = [tuned, None] if original else [tuned]
            speech = [voice.speak([spoken], each) for each in speakers]
            clips = [noise.concatenate(each, voice.sample_rate, gap=0) for each in speech]
            peak = max(np.abs(clip).max() for clip in clips) or 1  # One gain keeps them as loud.
            for target, clip in zip(targets, clips, strict=True):
                files.write(staged[target], clip * (0.95 / peak), voice.sample_rate)
    return targets


def check(
    voice: PathLike,
    texts: PathLike,
    *,
    out: PathLike = "misheard",
    lexicon: PathLike | None = None,
    speaker: int | str | None = None,
    judge: str | None = None,
    takes: int = 3,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
    force: bool = False,
) -> list[Finding]:
    """List the words and symbols in a file of sentences that a voice is likely to say wrongly.

    ``voice`` is a Piper voice's name or file, or a run. A clip of each, and a draft lexicon, go
    into ``out``. English is judged by a dictionary, and also by ``judge``, an ASR model, if given.
    """
    lines = sentences.read(Path(texts))
    given = Lexicon.read(Path(lexicon)) if lexicon else None
    if takes < 1:
        raise rlkernel.InputError(f"takes must be 1 or more, and is {takes}")
    inputs = [Path(each) for each in (texts, lexicon) if each]
    with contextlib.ExitStack() as stack:
        if not Path(voice).is_dir():
            checker = Checker(
                Piper().load(os.fspath(voice), speaker), None, given or Lexicon(), judge, takes
            )
        elif speaker is not None:
            raise rlkernel.InputError(
                f"{voice} is a run, which speaks as the speaker that it tuned"
            )
        else:
            trainer = stack.enter_context(_load(Tune, voice, (), checkpoint, trust))
            tuned = stack.enter_context(trainer.exported())
            checker = Checker(trainer.voice, tuned, given or trainer.lexicon, judge, takes)
            inputs += _inputs(voice, trainer.options)
        checker.lexicon.require_speakable(checker.voice)
        inputs += checker.voice.source_files
        return checker.check(lines, draft.file_in(out, lexicon), inputs=inputs, force=force)


def export(
    directory: PathLike,
    overrides: Sequence[str] = (),
    *,
    out: PathLike,
    lexicon: PathLike | None = None,
    format: Literal["piper", "sherpa-onnx"] | None = None,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
    force: bool = False,
) -> dict[str, str]:
    """Write a voice with a lexicon built in, by default in the format that it came in.

    ``directory`` is a run, or a Piper voice's name or file. A ``lexicon`` takes the place of the
    run's own. Returns the words whose entries the file does not wholly hold, each with the reason.
    """
    file, given = Path(out), Lexicon.read(Path(lexicon)) if lexicon else None
    if format not in (None, *FORMATS):
        raise rlkernel.InputError(f"the format is {' or '.join(FORMATS)}, and not {format!r}")
    inputs = [Path(lexicon)] if lexicon else []
    with contextlib.ExitStack() as stack:
        write: Callable[[Path], None]
        if Path(directory).is_dir():
            trainer = stack.enter_context(_load(Tune, directory, overrides, checkpoint, trust))
            built = _built_in(given or trainer.lexicon, trainer.voice)
            write = functools.partial(trainer.write_voice, voice=built.voice)
            inputs += [Path(trainer.options.voice), *_inputs(directory, trainer.options)]
        elif not is_voice(os.fspath(directory)):
            raise rlkernel.InputError(
                f"{directory} is not a run, an .onnx file or a voice such as en_US-john-medium"
            )
        elif overrides:
            raise rlkernel.InputError(f"{directory} is not a run, and so takes no overrides")
        else:
            built = _built_in(given or Lexicon(), Piper().load(os.fspath(directory), None))
            write = functools.partial(built.voice.export_stages, {}, texts=[])
        if file.suffix != (suffix := Path(built.voice.file_name).suffix):
            raise rlkernel.InputError(f"{out} must end in {suffix}")
        try:
            # Only a trial tells which files a family of voices writes beside its model.
            model = Path(stack.enter_context(tempfile.TemporaryDirectory()), file.name)
            write(model)
            if format == "sherpa-onnx":
                from rlkernel_voice_rl.voices.piper import sherpa

                sherpa.convert(model)
            _move(model, file, [*inputs, *built.voice.source_files], force)
        except OSError as error:
            raise rlkernel.InputError(f"cannot write {out}: {error.strerror or error}") from error
    return {entry.word: reason for entry, reason in built.left_out.items()}


def enhance(
    directory: PathLike,
    source: PathLike,
    overrides: Sequence[str] = (),
    *,
    out: PathLike,
    checkpoint: CheckpointChoice = "best",
    trust: bool = False,
    force: bool = False,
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
        inputs = [given, *jobs, *_inputs(directory, trainer.options, trainer.corpus.options)]
        with (
            rlkernel.write_outputs(jobs.values(), inputs=inputs, force=force) as staged,
            rlkernel.progress("Enhancing", samples) as phase,
        ):
            for noisy, clean in jobs.items():
                enhance_file(noisy, staged[clean], trainer.enhanced, phase.advance)
    return list(jobs.values())


def _built_in(lexicon: Lexicon, voice: Voice) -> BuiltIn:
    built = build_in(lexicon, voice)
    if built.left_out:
        _LOG.warning("%s", built.warning)
    return built


def _move(model: Path, file: Path, inputs: Sequence[Path], force: bool) -> None:
    """Move a model to ``file``, with all that is beside it."""
    beside = sorted(set(model.parent.iterdir()) - {model})
    parts = {file.with_name(each.name): each for each in [model, *beside]}
    with rlkernel.write_outputs(parts, inputs=inputs, force=force) as staged:
        for target, part in parts.items():
            shutil.move(part, staged[target])


def _inputs(directory: PathLike, *options: attrs.AttrsInstance) -> list[Path]:
    """List a run's inputs, and the files in its ``options``, which overrides may have changed."""
    values = [value for each in options for value in attrs.astuple(each, recurse=False)]
    return rlkernel.RunDirectory(directory).inputs() + [v for v in values if isinstance(v, Path)]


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
