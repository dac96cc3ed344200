"""The options of the enhancer's env and trainer."""

from pathlib import Path
from typing import Annotated, ClassVar, Protocol

import attrs
from attrs.validators import ge, gt, lt, min_len

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch, PolicyBatch
from rlkernel_voice_rl.rl.policy_gradient import Algorithm, PolicyGradientOptions


class Enhancer(Protocol):
    """A pretrained enhancer: a function, or a component in the group ``rlkernel.enhancers``."""

    def __call__(self, audio: Array, /) -> Array:
        """Clean ``(samples,)`` of float32 at 16 kHz. The result must be as long, and in step."""


@attrs.define(kw_only=True)
class RecordingsOptions:
    """The options of the env ``recordings``."""

    reward_batch: ClassVar = AudioBatch

    data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A folder of noisy recordings; or one that holds noisy/ and clean/, or clean/ alone."""
    test_data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Evaluate on this folder instead. Its recordings are left out of training."""
    transcripts: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """What is said in data's recordings, as lines of ``NAME|TEXT``. This needs trainer.base."""
    test_transcripts: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """The same for test_data."""
    language: str = "en"
    """The recordings' language, as an ISO 639-1 code, for rewards that transcribe them."""
    validation_share: float = attrs.field(default=0.1, validator=[gt(0), lt(0.5)])
    """The share of recordings held out to choose the best checkpoint, up to 24 clips."""
    test_share: float = attrs.field(default=0.4, validator=[gt(0), lt(0.5)])
    """The share held out to evaluate on, up to 120 clips, unless there is test_data."""

    voices: list[rlkernel.NameOrPath] = attrs.field(
        factory=lambda: ["en_US-ljspeech-medium"],
        validator=min_len(1),
        metadata=rlkernel.ADJUSTABLE,
    )
    """Piper voices that take turns to speak, where the folder has no clean speech."""
    test_voice: rlkernel.NameOrPath = attrs.field(default=rlkernel.NameOrPath("en_US-john-medium"))
    """The voice that speaks the test sentences, where there is no folder."""
    sentences: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A text file with a sentence on each line. By default, 250 model-written English ones."""

    def __attrs_post_init__(self) -> None:
        if (self.transcripts and not self.data) or (self.test_transcripts and not self.test_data):
            raise ValueError("transcripts need the folder of their recordings: data, or test_data")
        if self.transcripts and self.test_data and not self.test_transcripts:
            raise ValueError("data has transcripts, so test_data needs test_transcripts")


@attrs.define(kw_only=True)
class EnhancerOptions(PolicyGradientOptions):
    """The options of the trainer ``enhance``."""

    loss_batch: ClassVar = PolicyBatch
    distributed: ClassVar = True

    algorithm: Annotated[rlkernel.Component[Algorithm], rlkernel.Kind("algorithms")] = (
        attrs.Factory(lambda: rlkernel.resolve("algorithms", "actor_critic"))
    )
    """actor_critic, grpo, or one of your own."""
    base: (
        Annotated[rlkernel.Component[Enhancer], rlkernel.Kind("enhancers", functions=True)] | None
    ) = None
    """A pretrained enhancer to adapt, such as ``FILE.py:FUNCTION``, from audio to audio at 16 kHz.
    Without one, a small network is trained first."""
    start_from_blend: bool = False
    """With a base, start RL from its best blend with the input, and not from the base alone."""
    judge: rlkernel.NameOrPath | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A Whisper or CTC model that no reward uses. The verdict is then on its WER."""
    equaliser_passes: int = attrs.field(default=2, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """With a base, how often the search for the best fixed blend goes over its equaliser."""
    supervised_control: bool = False
    """Also train by supervision while RL runs, as a baseline. That needs clean references."""
    warm_start_updates: int = attrs.field(default=240, validator=ge(0))
    """Without a base, the first updates, which are supervised alone."""
    supervised_steps: int = attrs.field(default=16, validator=gt(0))
    """Supervised steps in each update of the warm start, and of its supervised control."""
    supervised_learning_rate: float = attrs.field(
        default=6e-3, validator=gt(0), metadata=rlkernel.ADJUSTABLE
    )
    """Muon's learning rate, for the supervised steps."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.base and not callable(self.base.instance):
            raise ValueError(f"the base {self.base.use} lacks the method __call__")
        if self.start_from_blend and not self.base:
            raise ValueError("start_from_blend needs a base")
