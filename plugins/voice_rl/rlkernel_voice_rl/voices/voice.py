"""What the trainer asks of a text-to-speech model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import attrs

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.rl.actor import Choice, Shift


@attrs.frozen(eq=False)
class Take:
    """One rendering of a sentence."""

    audio: Array
    """``(frames × hop,)``"""
    reference: Array
    """``(frames × hop,)``: the original voice at the same timing."""
    steps: Array
    """``(frames,)``: the step whose action made each frame, and is credited with its reward."""


class Line(Protocol):
    """A sentence, ready to be spoken in many ways."""

    @property
    def choice(self) -> Choice:
        """What the original voice would do."""

    def render(self, actions: Array) -> Take:
        """Speak with these ``(steps, actions)``. The same actions must give the same audio."""


class Voice(Protocol):
    """A voice that samples from a Gaussian. Tuning adds a linear function to its mean."""

    sample_rate: int
    hop: int
    """Samples in a frame."""
    language: str
    """An ISO 639-1 code, such as ``en``."""
    sizes: tuple[int, int]
    """The features in a state, and the actions in a step."""
    digest: str
    """Changes when the voice does."""
    file_name: str
    """For the tuned voice, among a run's artifacts."""

    def prepare(self, text: str) -> Line:
        """The same text must give the same line."""

    def export(self, shift: Shift, file: Path, texts: Sequence[str]) -> None:
        """Write the voice with ``shift`` built in, in the format that it came in.

        ``texts`` are some of the training sentences, for any setting that must be fitted.
        """

    def speak(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        """Speak repeatably, as the original or as the voice that ``export`` wrote to ``file``."""

    def rivals(self, texts: Sequence[str]) -> Iterator[list[Array]]:
        """The original's speech at each other setting of its knobs, at the same total length."""


@runtime_checkable
class VoiceModel(Protocol):
    """A component in the group ``rlkernel.voices``: one family of voices."""

    def load(self, name: str, speaker: int | str | None) -> Voice:
        """The voice that ``trainer.voice`` and ``trainer.speaker`` name."""
