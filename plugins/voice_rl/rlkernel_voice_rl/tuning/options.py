"""The options of the voice trainer."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

import attrs
from attrs.validators import ge, gt, le, lt, optional

import rlkernel
from rlkernel_voice_rl.batch import AudioBatch, PolicyBatch
from rlkernel_voice_rl.rl.policy_gradient import Algorithm, PolicyGradientOptions
from rlkernel_voice_rl.voices.voice import VoiceModel


@attrs.frozen
class Pacing:
    """The RL hyperparameters for pace and pauses, whose samples need no audio and so are cheap."""

    batch_size: int = attrs.field(default=1, validator=gt(0))
    """Sentences in an update."""
    pairs: int = attrs.field(default=4, validator=gt(0))
    """Antithetic pairs of samples for each sentence."""
    learning_rate: float = attrs.field(default=0.06, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """Adam's learning rate, in log durations."""


@attrs.define(kw_only=True)
class VoiceOptions(PolicyGradientOptions):
    """The options of the trainer ``voice``."""

    reward_batch: ClassVar = AudioBatch
    loss_batch: ClassVar = PolicyBatch
    distributed: ClassVar = True

    algorithm: Annotated[rlkernel.Component[Algorithm], rlkernel.Kind("algorithms")] = (
        attrs.Factory(lambda: rlkernel.resolve("algorithms", "grpo"))
    )
    """grpo, actor_critic, or one of your own."""
    voice: rlkernel.NameOrPath = attrs.field(
        default=rlkernel.NameOrPath("en_US-ljspeech-medium"), metadata=rlkernel.ADJUSTABLE
    )
    """A name on the hub, or an .onnx file with its .onnx.json beside it."""
    speaker: int | str | None = None
    """In a voice with several, the number or the name of the one to tune."""
    model: Annotated[rlkernel.Component[VoiceModel], rlkernel.Kind("voices")] = attrs.Factory(
        lambda: rlkernel.resolve("voices", "piper")
    )
    """The family of the voice."""
    goal: Literal["noise", "style"] = "noise"
    """What the closing table measures: WER in noise, or the style's targets."""
    principal_components: bool = False
    """Whether to learn between principal components of the voice's states and actions, with
    lora.rank of the states'. This needs far fewer updates than LoRA, and a higher learning_rate."""
    pacing: Pacing = Pacing()
    like: Path | None = None
    """A minute of speech that is yours to use. It sets the style's targets that you do not."""
    tone_colour: float = attrs.field(
        default=1.0, validator=[ge(0), le(1)], metadata=rlkernel.ADJUSTABLE
    )
    """How much of that recording's tone colour the voice takes, from 0 to 1."""

    data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A text file with a sentence on each line. By default, model-written English ones."""
    lexicon: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A file of lines such as ``Siobhan = shiv-awn``, with respellings or ``[[ phonemes ]]``."""
    test_data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Evaluate on all the sentences of this file instead. They are left out of training."""
    validation_share: float = attrs.field(default=0.06, validator=[gt(0), lt(0.5)])
    """The share held out to choose the best checkpoint, up to 24 sentences."""
    test_share: float = attrs.field(default=0.4, validator=[gt(0), lt(0.5)])
    """The share held out to evaluate on, up to 120 sentences, unless there is test_data."""

    noise: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A recording of the background noise. By default, noise with the voice's own spectrum."""
    test_snr: float = attrs.field(default=0.0, metadata=rlkernel.ADJUSTABLE)
    """The signal-to-noise ratio of the evaluation, in dB."""
    guards: bool | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Whether the table has WER in quiet, DNSMOS and speaker similarity. By default it does, unless
    only pauses and pace are tuned and the voice is at most a quarter faster."""
    guard_sentences: int | None = attrs.field(
        default=None, validator=optional(gt(0)), metadata=rlkernel.ADJUSTABLE
    )
    """How many of the test sentences the guards hear. By default, all."""
    judge: rlkernel.NameOrPath = attrs.field(
        default=rlkernel.NameOrPath("openai/whisper-base"), metadata=rlkernel.ADJUSTABLE
    )
    """The ASR model that evaluates: a Whisper or a CTC model that no reward uses."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not isinstance(self.model.instance, VoiceModel):
            raise ValueError(f"the model {self.model.use} lacks the method load")
