"""The protocols that a text-to-speech model implements to be tuned."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import attrs

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio.alignment import Phoneme
from rlkernel_voice_rl.rl.actor import Choice, Shift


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


class Voice(Protocol):
    """A voice that samples from a Gaussian. Tuning adds a linear function to its mean.

    It may also have ``references(texts, file=None)``, which returns the original voice at the
    timing of ``speak(texts, file)``. Without it, a test clip's reference is the original's speech,
    cut or padded to the same length.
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

    def prepare(self, text: str) -> Line:
        """Encode a sentence. The same text must give the same line."""

    def export(self, shift: Shift, file: Path, texts: Sequence[str]) -> None:
        """Write the voice with ``shift`` built in, in the format that it came in.

        ``texts`` are some of the training sentences, for any setting that must be fitted.
        """

    def speak(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        """Speak repeatably, as the original or as the voice that ``export`` wrote to ``file``."""

    def rivals(self, texts: Sequence[str]) -> Iterator[list[Array]]:
        """Yield baselines: the original's speech at other inference settings, at the same pace."""


@attrs.frozen
class Knobs:
    """Factors on a voice's inference settings: its latent noise, and its durations."""

    noise: float = 1.0
    length: float = 1.0


@runtime_checkable
class StagedVoice(Voice, Protocol):
    """A voice whose durations and sound are tuned in one run, as ``tuning/stages.py`` describes."""

    stages: Mapping[str, tuple[int, int]]
    """The ``sizes`` of each stage, in the order in which they act."""
    tuned: Sequence[str]
    """The stages that any reward trains. The first is that of ``prepare`` and ``export``."""
    sources: Sequence[Path]
    """The files that the original was read from."""
    raw_phonemes: Collection[str]
    """The symbols that a text may have between ``[[`` and ``]]``, if the voice reads those."""

    def restage(
        self, line: Line, stage: str, shifts: Mapping[str, Shift], *, with_reference: bool = True
    ) -> Line:
        """Make a line from ``prepare`` into one for a stage, amid the other stages' ``shifts``."""

    def export_stages(self, shifts: Mapping[str, Shift], file: Path, texts: Sequence[str]) -> None:
        """Write the voice as ``export`` does, with these stages' shifts built in."""

    def speak(
        self, texts: Sequence[str], file: Path | None = None, knobs: Knobs | None = None
    ) -> list[Array]:
        """Speak as any voice does, or at other settings."""

    def align(
        self, texts: Sequence[str], file: Path | None = None, knobs: Knobs | None = None
    ) -> list[list[Phoneme]]:
        """Return the timing of the phonemes in what ``speak`` gives for the same arguments."""

    def symbols(self, text: str) -> list[str]:
        """Return a text's phonemes, spaces and marks."""


@runtime_checkable
class VoiceModel(Protocol):
    """A component in the group ``rlkernel.voices``: one family of voices."""

    def load(self, name: str, speaker: int | str | None) -> Voice:
        """The voice that ``trainer.voice`` and ``trainer.speaker`` name."""
