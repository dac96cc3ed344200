"""The protocols that a text-to-speech model implements to be tuned."""

import abc
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio.alignment import Phoneme
from rlkernel_voice_rl.rl.actor import Choice, Shift

Phonemes: TypeAlias = tuple[str, ...]
PhonemeRules: TypeAlias = Mapping[Phonemes, Phonemes]
"""Whole words of ``phoneme_symbols``, and what is said in their place."""


@attrs.frozen(eq=False)
class Take:
    """One synthesis of a sentence: a sample from the policy, as audio."""

    audio: Array
    """The waveform, ``(frames × hop,)``."""
    reference: Array
    """The original voice at the same timing, ``(frames × hop,)``."""
    steps: Array
    """The step whose action made each frame, and is credited with its reward, ``(frames,)``."""
    phonemes: Sequence[Phoneme] | None = None
    """When each phoneme is spoken, if the model knows."""


class Line(Protocol):
    """An encoded sentence, which can be synthesised with any actions."""

    @property
    def choice(self) -> Choice:
        """The reference policy: the original voice's distribution over actions."""

    def render(self, actions: Array) -> Take:
        """Speak with these ``(steps, actions)``. The same actions must give the same audio."""


@attrs.frozen
class Knobs:
    """Factors on a voice's inference settings: its latent noise, and its durations."""

    noise: float = 1.0
    length: float = 1.0


class Voice(Protocol):
    """A voice that samples from a Gaussian. Tuning adds a linear function to its mean.

    A member with a default is optional, whether or not the voice inherits from this class. The
    defaults make it one stage, where Piper has the four that ``tuning/stages.py`` describes.
    """

    sample_rate: int
    hop: int
    """Samples in a frame."""
    language: str
    """An ISO 639-1 code, such as ``en``."""
    sizes: tuple[int, int]
    """The features in a state, and the actions in a step."""
    digest: str
    """A hash of the voice's content."""
    file_name: str
    """The tuned voice's name among a run's artifacts."""
    tuned_stages: Sequence[str] = ("speech",)
    """The stages that any reward trains. The first is that of ``prepare`` and ``export``."""
    source_files: Sequence[Path] = ()
    """The files that the original was read from, which no command may replace."""
    raw_phonemes: Collection[str] | None = None
    """The symbols that a text may have between ``[[`` and ``]]``, if those are known."""
    phoneme_rules: PhonemeRules | None = None
    """The lexicon that is built into the voice, or ``None`` if its format cannot hold one."""

    @abc.abstractmethod
    def prepare(self, text: str) -> Line:
        """Encode a sentence. The same text must give the same line."""

    @abc.abstractmethod
    def export(self, shift: Shift, file: Path, texts: Sequence[str]) -> None:
        """Write the voice with ``shift`` built in, in the format that it came in.

        ``texts`` are some of the training sentences, for any setting that must be fitted.
        """

    @abc.abstractmethod
    def speak(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        """Speak repeatably, as the original or as the voice that ``export`` wrote to ``file``."""

    def rivals(self, texts: Sequence[str]) -> Iterator[list[Array]]:
        """Yield baselines: the original's speech at other inference settings, at the same pace."""
        return iter(())

    def references(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        """Return the original at the timing of ``speak(texts, file)``; by default, at its own."""
        return self.speak(texts)

    @functools.cached_property
    def stage_sizes(self) -> Mapping[str, tuple[int, int]]:
        """The ``sizes`` of each stage, in the order in which they act."""
        return {"speech": self.sizes}

    def restage(
        self, line: Line, stage: str, shifts: Mapping[str, Shift], *, with_reference: bool = True
    ) -> Line:
        """Make a line from ``prepare`` into one for a stage, amid the other stages' ``shifts``."""
        return line

    def export_stages(self, shifts: Mapping[str, Shift], file: Path, texts: Sequence[str]) -> None:
        """Write the voice as ``export`` does, with the shifts of the stages that have learnt."""
        zeros = np.zeros(self.sizes, np.float32)
        self.export(shifts.get("speech", Shift(zeros.T, zeros[0])), file, texts)

    def speak_timed(
        self, texts: Sequence[str], file: Path | None = None, knobs: Knobs | None = None
    ) -> tuple[list[Array], list[list[Phoneme]] | None]:
        """Speak as ``speak`` does, perhaps at other inference settings, and time the phonemes."""
        return self.speak(texts, file), self.time_phonemes(texts, file, knobs)

    def time_phonemes(
        self, texts: Sequence[str], file: Path | None = None, knobs: Knobs | None = None
    ) -> list[list[Phoneme]] | None:
        """Return the timing of the phonemes in what ``speak_timed`` gives, with no audio."""
        return None

    def phoneme_symbols(self, text: str) -> list[str]:
        """Return a text's phonemes, spaces and marks."""
        return []

    def with_phoneme_rules(self, rules: PhonemeRules) -> "Voice":
        """Return a copy that speaks and exports with these as its ``phoneme_rules``."""
        return self


def with_defaults(voice: Voice) -> Voice:
    """Return the voice as a subclass of ``Voice``, so that it has every optional member."""
    names = [name for name in [*Voice.__annotations__, *vars(Voice)] if not name.startswith("_")]
    own = {name: staticmethod(getattr(voice, name)) for name in names if hasattr(voice, name)}
    complete: Voice = type(type(voice).__name__, (Voice,), own)()
    return complete


@runtime_checkable
class VoiceModel(Protocol):
    """A component in the group ``rlkernel.voices``: one family of voices."""

    def load(self, name: str, speaker: int | str | None) -> Voice:
        """The voice that ``trainer.voice`` and ``trainer.speaker`` name."""
