"""The enhancer's trainer: RL on an actor that adjusts the output of a frozen base, clip by clip."""

import functools
import time
from pathlib import Path

import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing import evaluation, summary
from rlkernel_voice_rl.enhancing.bands import RATE
from rlkernel_voice_rl.enhancing.bases.base import Base
from rlkernel_voice_rl.enhancing.bases.pretrained import Pretrained
from rlkernel_voice_rl.enhancing.bases.warm_start import WarmStart
from rlkernel_voice_rl.enhancing.env import EnhanceEnv
from rlkernel_voice_rl.enhancing.options import EnhancerOptions
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.metrics.intrusive import require_pesq
from rlkernel_voice_rl.rewards.word_errors import require_other_model
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient


class EnhancerTrainer:
    next_command = "rlkernel voice enhance {directory} noisy.wav --out clean.wav"

    def __init__(self, options: EnhancerOptions, run: rlkernel.Run) -> None:
        if not isinstance(env := run.make_env(1), EnhanceEnv):
            raise rlkernel.InputError("env: the trainer enhance needs env.use=recordings")
        self.options, self.run, self.corpus = options, run, env.corpus
        if run.training:
            _ = self._judge
            if self.corpus.test_has_references:
                require_pesq()
        kind = Pretrained if options.base else WarmStart
        self.agent = PolicyGradient(options, run, kind.sizes)
        self.base: Base = kind(options, env, self.agent)
        self._models = torch.nn.ModuleDict({"agent": self.agent, "base": self.base})
        self._optimizers = [self.agent.adam.optimizer, self.base.optimizer.optimizer]

    def update(self) -> int:
        run, base, start = self.run, self.base, time.process_time()
        if run.step <= base.warm_start_updates:
            return base.supervise()
        if base.has_control:
            base.supervise()
            run.record("time/control_cpu_seconds", time.process_time() - start)
        start = time.process_time()
        if run.step == base.warm_start_updates + 1:
            self.agent.actor.calibrate([base.episode(c).choice for c in self.corpus.validation])
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, "rl")
        clips = (
            (each.choice, functools.partial(each.rewards, seed=int(rng.integers(2**32))))
            for each in base.draw(rng)
        )
        # The part of the run that the warm start took, if progress goes at an even pace.
        warm = run.progress * base.warm_start_updates / max(1, run.step - 1)
        steps = self.agent.update(clips, rng, (run.progress - warm) / (1 - warm))
        run.record("time/rl_cpu_seconds", time.process_time() - start)
        return steps

    def validate(self) -> float:
        """Return the mean reward of the policy's mean actions, less the weighted losses."""
        episodes = map(self.base.episode, rlkernel.track(self.corpus.validation, "Validating"))
        scores = [
            each.reward(self.agent.actor.act(each.choice), seed) - self.agent.penalty(each.choice)
            for seed, each in enumerate(episodes)
        ]
        return float(np.mean(scores))

    def shrink(self) -> bool:
        return self.base.shrink()

    def save(self, directory: Path) -> None:
        rlkernel.torch.save_snapshot(directory, self._models.state_dict(), self._optimizers)

    def load(self, directory: Path) -> None:
        self._models.load_state_dict(rlkernel.torch.load_snapshot(directory, self._optimizers))

    def export(self, directory: Path) -> None:
        summary.write(self.run, directory / "summary.json")
        evaluation.write_clips(self.corpus.test, np.copy, directory / "clips/before.wav")
        evaluation.write_clips(self.corpus.test, self.enhanced, directory / "clips/after.wav")
        self.base.export(directory)

    def evaluate(self) -> list[rlkernel.Result]:
        judge = self._judge
        test = [*map(self.base.episode, rlkernel.track(self.corpus.test, "Running the base"))]
        trained = [each.audio(self.agent.actor.act(each.choice)) for each in test]
        systems = self.base.baselines(test, trained) | {"trained": trained}
        clips = [each.clip for each in test]
        results = evaluation.results(self.run, clips, systems, self.base.headline_rewards, judge)
        return self.corpus.split.labelled(results)

    def enhanced(self, audio: Array, rate: int = RATE) -> Array:
        """Enhance a few seconds of one channel."""
        return self.base.enhance(audio, rate)

    @functools.cached_property
    def _judge(self) -> ASRModel | None:
        env, name = self.corpus.options, self.options.judge
        if name is None:
            return None
        if not (env.test_transcripts if env.test_data else env.transcripts):
            option = "test_transcripts" if env.test_data else "transcripts"
            raise rlkernel.InputError(
                f"trainer.judge needs to know what is said: env.{option}=FILE"
            )
        require_other_model(self.run, name, env.language)
        judge = ASRModel(name, self.run.device)
        judge.require_language(env.language)
        return judge
