"""Where an env's clips come from. Nothing is read or spoken until it is needed."""

import functools
from collections.abc import Sequence

import attrs

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.digests import digest
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.clips import Clip, Mixtures, Source
from rlkernel_voice_rl.enhancing.folders import Folder
from rlkernel_voice_rl.enhancing.options import Recordings
from rlkernel_voice_rl.splits import Splits
from rlkernel_voice_rl.voices.options import Piper
from rlkernel_voice_rl.voices.piper_files import PiperFiles

_MOST_SENTENCES = 1000


@attrs.frozen(slots=False)
class Corpus:
    options: Recordings

    @functools.cached_property
    def training(self) -> Source:
        if self._folder:
            return self._folder.source(self._folder_splits.training)
        return self._made

    @functools.cached_property
    def supervised(self) -> Source:
        """Clips with references. For recordings that have none, Piper's speech stands in."""
        return self._made if self._needs_speech else self.training

    @functools.cached_property
    def validation(self) -> list[Clip]:
        if self._folder:
            return self._folder.source(self._folder_splits.validation).cases()
        return Mixtures(_spoken(self._sentences.validation, self.options.voices)).cases()

    def test(self) -> list[Clip]:
        if self._test_folder:
            return self._test_folder.source(list(self._test_folder.stretches)).cases()
        if self._folder:
            return self._folder.source(self._folder_splits.test).cases()
        return Mixtures(_spoken(self._sentences.test, [self.options.test_voice])).cases()

    def pin(self, run: rlkernel.Run) -> None:
        """Pin all that training reads. That checks every input, and loads no model."""
        options = self.options
        self.pin_test(run)
        for folder in filter(None, (options.data, options.test_data)):
            files.warn_of_skipped(folder, run)
        if not (self._test_folder or self._folder):
            PiperFiles.find(options.test_voice)
        if self._needs_speech:
            self._pin_sentences(run)
            voices = (PiperFiles.find(name).digest() for name in options.voices)
            run.pin("env.voices", digest(voices), ", ".join(options.voices))

    def pin_test(self, run: rlkernel.Run) -> None:
        """Pin what decides which clips are held out."""
        options = self.options
        run.pin("env.data", self._folder.digest() if self._folder else "", options.data)
        run.pin("env.test_share", str(options.test_share), options.test_share)
        if not self._folder:
            self._pin_sentences(run)

    def _pin_sentences(self, run: rlkernel.Run) -> None:
        said = self._sentences.training + self._sentences.validation
        run.pin("env.sentences", digest(said), self.options.sentences)

    @property
    def _needs_speech(self) -> bool:
        return self._folder is None or self._folder.kind == "noisy"

    @functools.cached_property
    def _folder(self) -> Folder | None:
        return Folder.read(self.options.data) if self.options.data else None

    @functools.cached_property
    def _test_folder(self) -> Folder | None:
        return Folder.read(self.options.test_data) if self.options.test_data else None

    @functools.cached_property
    def _folder_splits(self) -> Splits:
        options = self.options
        assert self._folder
        assert options.data
        return Splits.of(
            self._folder.stretches, options.validation_share, options.test_share, options.data
        )

    @functools.cached_property
    def _sentences(self) -> Splits:
        options, file = self.options, self.options.sentences or sentences.SAMPLE
        return Splits.of(sentences.read(file), options.validation_share, options.test_share, file)

    @functools.cached_property
    def _made(self) -> Source:
        return Mixtures(_spoken(self._sentences.training[:_MOST_SENTENCES], self.options.voices))


def _spoken(texts: Sequence[str], names: Sequence[str]) -> list[Array]:
    clips = []
    for turn, name in enumerate(names):
        voice = Piper().load(name, None)
        speech = voice.speak(texts[turn :: len(names)])
        clips += [spectra.resample(clip, voice.sample_rate, RATE) for clip in speech]
    return clips
