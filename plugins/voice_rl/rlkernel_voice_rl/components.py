"""The trainers and the env that a config can name. Each imports its models only when it is used."""

from typing import Any, ClassVar

import attrs

import rlkernel
from rlkernel_voice_rl import migrations
from rlkernel_voice_rl.enhancing.options import EnhancerOptions, RecordingsOptions
from rlkernel_voice_rl.tuning.options import VoiceOptions


@attrs.define(kw_only=True)
class Tune(VoiceOptions):
    """Tune a text-to-speech voice against rewards on its audio."""

    migrations: ClassVar = migrations.VOICE

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_voice_rl.tuning.trainer import VoiceTrainer

        return VoiceTrainer(self, run)


@attrs.define(kw_only=True)
class Enhance(EnhancerOptions):
    """Adapt a pretrained speech enhancer by RL, or train one from a supervised warm start."""

    migrations: ClassVar = migrations.ENHANCER

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_voice_rl.enhancing.trainer import EnhancerTrainer

        return EnhancerTrainer(self, run)


@attrs.define(kw_only=True)
class Recordings(RecordingsOptions):
    """Noisy speech to clean: your recordings, or speech that Piper makes."""

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run) -> Any:
        from rlkernel_voice_rl.enhancing.data.corpus import Corpus
        from rlkernel_voice_rl.enhancing.env import EnhanceEnv

        return EnhanceEnv(Corpus(self, run), run.reward)
