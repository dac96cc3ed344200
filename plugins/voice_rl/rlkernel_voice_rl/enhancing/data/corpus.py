"""The env's train, validation and test clips. Each is read or synthesised only when needed."""

import functools
from collections.abc import Sequence

import rlkernel
from rlkernel_voice_rl import migrations, sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files, spectra
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.data import copies
from rlkernel_voice_rl.enhancing.data.clips import Clip, Mixtures, Source
from rlkernel_voice_rl.enhancing.data.folders import Folder, Segment
from rlkernel_voice_rl.enhancing.options import RecordingsOptions
from rlkernel_voice_rl.splits import Split, split
from rlkernel_voice_rl.voices.piper.component import Piper
from rlkernel_voice_rl.voices.piper.files import PiperFiles

_MAX_SENTENCES = 1000


class Corpus:
    """The clips of each split, from ``env.data`` or from Piper."""

    def __init__(self, options: RecordingsOptions, run: rlkernel.Run) -> None:
        self.options, self._run = options, run
        if run.training:  # A run's split is drawn before its first checkpoint.
            _ = self._folder or self._sentences, self.split

    @property
    def split(self) -> Split[Segment] | Split[str]:
        """The split that the test clips come from."""
        return self._segments if self.options.data or self.options.test_data else self._sentences

    @functools.cached_property
    def training(self) -> Source:
        if self._folder:
            return self._folder.source(self._segments.train, self.options.language)
        return self._synthetic

    @functools.cached_property
    def supervised(self) -> Source:
        """The clips for supervised training. For recordings with no references, Piper's speech."""
        return self._synthetic if self._needs_speech else self.training

    @functools.cached_property
    def validation(self) -> list[Clip]:
        if self._folder:
            return self._folder.source(self._segments.validation, self.options.language).cases()
        return Mixtures(_synthesise(self._sentences.validation, self.options.voices)).cases()

    @functools.cached_property
    def test(self) -> list[Clip]:
        if folder := self._test_folder or self._folder:
            return folder.source(self._segments.test, self.options.language).cases()
        return Mixtures(_synthesise(self._sentences.test, [self.options.test_voice])).cases()

    @property
    def test_has_references(self) -> bool:
        folder = self._test_folder or self._folder
        return folder is None or folder.kind != "noisy"

    def pin(self, *, warm_start: bool) -> None:
        """Pin all that training reads. That checks every input, and loads no model."""
        options, run = self.options, self._run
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
            _ = self._sentences
            voices = (PiperFiles.find(name).digest() for name in options.voices)
            run.pin("env.voices", rlkernel.digest(voices), ", ".join(options.voices))

    @property
    def _needs_speech(self) -> bool:
        return self._folder is None or self._folder.kind == "noisy"

    @functools.cached_property
    def _suffixes(self) -> tuple[str, ...]:
        run, path = self._run, self.options.data
        former = path and migrations.former_suffixes(run, lambda s: Folder.read(path, s).digest())
        return former or files.SUFFIXES

    @functools.cached_property
    def _folder(self) -> Folder | None:
        options, path = self.options, self.options.data
        folder = Folder.read(path, self._suffixes, options.transcripts) if path else None
        self._run.pin_split("env.data", folder.digest() if folder else "", path, options.test_share)
        return folder

    @functools.cached_property
    def _test_folder(self) -> Folder | None:
        data, texts = self.options.test_data, self.options.test_transcripts
        return Folder.read(data, texts=texts) if data else None

    @functools.cached_property
    def _segments(self) -> Split[Segment]:
        options = self.options
        given = [*self._test_folder.segments.values()] if self._test_folder else None
        try:
            own = [*self._folder.segments.values()] if self._folder else []
        except rlkernel.InputError:
            if self._run.training or given is None:
                raise
            own = []  # The stored split is enough to tell which test recordings training saw.
        groups = copies.groups(each.files for each in [*own, *(given or [])])
        return split(
            self._run,
            "env.data",
            own,
            lambda segment: groups[segment.files],
            validation_share=options.validation_share,
            test_share=options.test_share,
            test_set=given,
            former=lambda: migrations.former_split(
                self._folder.segments if self._folder else [], options
            ),
        )

    @functools.cached_property
    def _sentences(self) -> Split[str]:
        """Piper's sentences. None is held out for a part that recordings fill."""
        options, run = self.options, self._run
        lines = sentences.read(options.sentences or sentences.SAMPLE)
        parts = split(
            run,
            "env.sentences",
            lines,
            sentences.group,
            validation_share=0 if options.data else options.validation_share,
            test_share=0 if options.data or options.test_data else options.test_share,
            former=lambda: migrations.former_split(lines, options),
        )
        run.pin("env.sentences", rlkernel.digest(parts.train + parts.validation), options.sentences)
        run.pin("the test part of env.sentences", rlkernel.digest(parts.test), options.sentences)
        return parts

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
