"""The env's train, validation and test clips. Each is read or synthesised only when needed."""

import functools
from collections.abc import Sequence
from pathlib import Path

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import Clip, Mixtures, Source
from rlkernel_voice_rl.enhancing.folders import Folder
from rlkernel_voice_rl.enhancing.options import RecordingsOptions
from rlkernel_voice_rl.splits import split
from rlkernel_voice_rl.voices.piper.component import Piper
from rlkernel_voice_rl.voices.piper.files import PiperFiles

_MAX_SENTENCES = 1000
_FIRST_RELEASE_SUFFIXES = ".flac", ".ogg", ".wav"


class Corpus:
    """The clips of each split, from ``env.data`` or from Piper."""

    def __init__(self, options: RecordingsOptions) -> None:
        self.options = options
        self._suffixes: tuple[str, ...] = files.SUFFIXES  # Of the files that env.data is read from.

    @functools.cached_property
    def training(self) -> Source:
        if self._folder:
            return self._folder.source(self._folder_splits.train, self.options.language)
        return self._synthetic

    @functools.cached_property
    def supervised(self) -> Source:
        """The clips for supervised training. For recordings with no references, Piper's speech."""
        return self._synthetic if self._needs_speech else self.training

    @functools.cached_property
    def validation(self) -> list[Clip]:
        if self._folder:
            return self._folder.source(
                self._folder_splits.validation, self.options.language
            ).cases()
        return Mixtures(_synthesise(self._sentences.validation, self.options.voices)).cases()

    def test(self, run: rlkernel.Run) -> list[Clip]:
        if not (run.training or self.options.test_data):
            self.pin_test(run)
        return self._test

    @functools.cached_property
    def _test(self) -> list[Clip]:
        if self._test_folder:
            return self._test_folder.source(
                list(self._test_folder.segments), self.options.language
            ).cases()
        if self._folder:
            return self._folder.source(self._folder_splits.test, self.options.language).cases()
        return Mixtures(_synthesise(self._sentences.test, [self.options.test_voice])).cases()

    def pin(self, run: rlkernel.Run, *, warm_start: bool = True) -> None:
        """Pin all that training reads. That checks every input, and loads no model."""
        options = self.options
        self.pin_test(run)
        if options.data:
            files.warn_of_skipped(options.data, run, self._suffixes, options.transcripts)
        if options.test_data:
            files.warn_of_skipped(options.test_data, run, used=options.test_transcripts)
        if not (self._test_folder or self._folder):
            PiperFiles.find(options.test_voice)
        if self._folder and options.transcripts:
            texts = (each.text or "" for each in self._folder.segments.values())
            run.pin("env.transcripts", rlkernel.digest(texts), options.transcripts)
        if self._needs_speech if warm_start else not self._folder:
            self._pin_sentences(run)
            voices = (PiperFiles.find(name).digest() for name in options.voices)
            run.pin("env.voices", rlkernel.digest(voices), ", ".join(options.voices))

    def pin_test(self, run: rlkernel.Run) -> None:
        """Pin what decides which clips are held out."""
        if self.options.data:
            self._pin_folder(run, self.options.data)
        else:
            run.pin_split("env.data", "", None, self.options.test_share)
            self._pin_sentences(run)

    def _pin_folder(self, run: rlkernel.Run, path: Path) -> None:
        """Pin the recordings. A run of release 0.1.0 keeps to the formats that it could read."""

        def pin(folder: Folder) -> Folder:
            run.pin_split("env.data", folder.digest(), path, self.options.test_share)
            return folder

        folder = None
        try:
            self._folder = pin(folder := Folder.read(path, texts=self.options.transcripts))
        except rlkernel.InputError as error:
            if self.options.transcripts or (folder is None and run.training and run.step == 0):
                raise  # A new run has no digest yet, and would accept the shorter list of files.
            try:
                self._folder = pin(Folder.read(path, _FIRST_RELEASE_SUFFIXES))
            except rlkernel.InputError:
                raise error from None
            self._suffixes = _FIRST_RELEASE_SUFFIXES

    def _pin_sentences(self, run: rlkernel.Run) -> None:
        texts = self._sentences.train + self._sentences.validation
        run.pin("env.sentences", rlkernel.digest(texts), self.options.sentences)

    @property
    def _needs_speech(self) -> bool:
        return self._folder is None or self._folder.kind == "noisy"

    @functools.cached_property
    def _folder(self) -> Folder | None:
        data, texts = self.options.data, self.options.transcripts
        return Folder.read(data, texts=texts) if data else None

    @functools.cached_property
    def _test_folder(self) -> Folder | None:
        data, texts = self.options.test_data, self.options.test_transcripts
        return Folder.read(data, texts=texts) if data else None

    @functools.cached_property
    def _folder_splits(self) -> rlkernel.Splits[list[str]]:
        options = self.options
        assert self._folder
        assert options.data
        return split(
            self._folder.segments, options.validation_share, options.test_share, options.data
        )

    @functools.cached_property
    def _sentences(self) -> rlkernel.Splits[list[str]]:
        options, file = self.options, self.options.sentences or sentences.SAMPLE
        return split(sentences.read(file), options.validation_share, options.test_share, file)

    @functools.cached_property
    def _synthetic(self) -> Source:
        return Mixtures(_synthesise(self._sentences.train[:_MAX_SENTENCES], self.options.voices))


def _synthesise(texts: Sequence[str], names: Sequence[str]) -> list[Array]:
    clips = []
    for turn, name in enumerate(names):
        voice = Piper().load(name, None)
        speech = voice.speak(texts[turn :: len(names)])
        clips += [spectra.resample(clip, voice.sample_rate, RATE) for clip in speech]
    return clips
