"""The enhancer's parts of a config: its env and its trainer."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

import attrs
from attrs.validators import ge, gt, lt, min_len

import rlkernel
from rlkernel_voice_rl.batch import AudioBatch, PolicyBatch
from rlkernel_voice_rl.rl.agent import AgentOptions
from rlkernel_voice_rl.rl.algorithm import Algorithm


@attrs.define(kw_only=True)
class Recordings:
    """Noisy speech to clean: your recordings, or speech that Piper makes."""

    reward_batch: ClassVar = AudioBatch

    data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """A folder of noisy recordings; or one that holds noisy/ and clean/, or clean/ alone."""
    test_data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Evaluate on this folder instead."""
    validation_share: float = attrs.field(default=0.1, validator=[gt(0), lt(0.5)])
    """Held out to choose the best checkpoint, up to 24 clips."""
    test_share: float = attrs.field(default=0.4, validator=[gt(0), lt(0.5)])
    """Held out to evaluate on, up to 120 clips."""

    voices: list[rlkernel.NameOrPath] = attrs.field(
        factory=lambda: ["en_US-ljspeech-medium"],
        validator=min_len(1),
        metadata=rlkernel.ADJUSTABLE,
    )
    """Piper voices that take turns to speak, where the folder has no clean speech."""
    test_voice: rlkernel.NameOrPath = attrs.field(default=rlkernel.NameOrPath("en_US-john-medium"))
    """The voice that speaks the test sentences, where there is no folder."""
    sentences: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """What they say, a sentence on each line. By default, 250 model-written English ones."""

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run) -> Any:
        from rlkernel_voice_rl.enhancing.corpus import Corpus
        from rlkernel_voice_rl.enhancing.env import EnhanceEnv

        return EnhanceEnv(Corpus(self), run.reward)


@attrs.define(kw_only=True)
class Enhance(AgentOptions):
    """Train a speech enhancer: a supervised warm start, and then RL."""

    loss_batch: ClassVar = PolicyBatch
    distributed: ClassVar = True

    algorithm: Annotated[rlkernel.Component[Algorithm], rlkernel.Kind("algorithms")] = (
        attrs.Factory(lambda: rlkernel.resolve("algorithms", "actor_critic"))
    )
    """actor_critic, grpo, or one of your own."""
    warm_start_updates: int = attrs.field(default=240, validator=ge(0))
    """The first updates, which are supervised alone."""
    supervised_steps: int = attrs.field(default=16, validator=gt(0))
    """In each update. After the warm start they train the control that RL is compared with."""
    supervised_learning_rate: float = attrs.field(
        default=6e-3, validator=gt(0), metadata=rlkernel.ADJUSTABLE
    )
    """Muon's, for those steps."""

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_voice_rl.enhancing.trainer import Enhancing

        return Enhancing(self, run)
