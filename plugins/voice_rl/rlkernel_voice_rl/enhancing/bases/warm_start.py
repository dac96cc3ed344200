"""A mask network as the base, trained by supervision in the run's first updates."""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel.torch import Muon
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.enhancing import summary
from rlkernel_voice_rl.enhancing.bases import supervised
from rlkernel_voice_rl.enhancing.bases.base import Base, Episode
from rlkernel_voice_rl.enhancing.bases.enhancer import spectral_gating
from rlkernel_voice_rl.enhancing.bases.network import SIZES, Network
from rlkernel_voice_rl.enhancing.data.clips import Clip
from rlkernel_voice_rl.enhancing.env import EnhanceEnv
from rlkernel_voice_rl.enhancing.options import EnhancerOptions
from rlkernel_voice_rl.rewards.speech_quality import SpeechQuality
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient

_SUPERVISED_CLIPS = 4


class WarmStart(Base):
    sizes = SIZES
    headline_rewards = (SpeechQuality,)
    micro_batch: torch.Tensor

    def __init__(self, options: EnhancerOptions, env: EnhanceEnv, agent: PolicyGradient) -> None:
        super().__init__()
        self.options, self.run, self.env, self.act = options, agent.run, env, agent.actor.act
        self.corpus, self.warm_start_updates = env.corpus, options.warm_start_updates
        if self.corpus.options.transcripts:
            raise rlkernel.InputError(
                "env.transcripts needs trainer.base: without one, training hears only excerpts"
            )
        if self.run.training:
            self.corpus.pin(warm_start=True)
            _ = self.corpus.supervised  # In the first update, synthesis would skew the time left.
        self.learner = Network()
        self.control = copy.deepcopy(self.learner)  # An EMA of the learner's weights.
        self.warm_start = copy.deepcopy(self.learner)  # The control, as it was when RL began.
        self.register_buffer("micro_batch", torch.tensor(_SUPERVISED_CLIPS))
        self.register_buffer("has_control", torch.tensor(options.supervised_control))
        self.optimizer = rlkernel.torch.ScheduledOptimizer(
            Muon(self.learner.parameters(), momentum=0.9, weight_decay=0.03),
            options.supervised_learning_rate,
            max_grad_norm=options.max_grad_norm,
            prefix="supervised/",
        )

    def supervise(self) -> int:
        run, steps = self.run, self.options.supervised_steps
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, "supervised")
        size, losses = int(self.micro_batch), []
        for step in range(1, steps + 1):
            for _ in range(_SUPERVISED_CLIPS // size):
                clips = [self.corpus.supervised.draw(rng) for _ in range(size)]
                loss = supervised.loss(self.learner, clips)
                run.record("supervised/loss", loss)
                losses.append(loss.item())
                torch.autograd.backward(loss * size / _SUPERVISED_CLIPS)
            self.optimizer.step(run, share=1 / run.ranks)
            supervised.update_ema(self.control, self.learner, (run.step - 1) * steps + step)
        if run.step <= self.warm_start_updates:
            self.warm_start.load_state_dict(self.control.state_dict())
        run.show("loss", f"supervised loss {np.mean(losses):.4g}")
        return steps * _SUPERVISED_CLIPS

    def draw(self, rng: np.random.Generator) -> Iterable[Episode]:
        source = self.corpus.training
        return (self.episode(source.draw(rng)) for _ in range(self.options.batch_size))

    def episode(self, clip: Clip) -> Episode:
        mask = self.warm_start.mask(clip.noisy)
        if clip.clean is None:
            clip = attrs.evolve(clip, estimate=mask.audio())

        def reward(action: Array, seed: int) -> float:
            self.env.reset(seed=seed, options={"clip": clip})
            return self.env.step(mask.gains(action).numpy())[1]

        return Episode(clip, mask.choice, mask.audio, reward)

    def enhance(self, audio: Array, rate: int) -> Array:
        mask = self.warm_start.mask(audio, rate)
        return mask.audio(self.act(mask.choice))

    def baselines(self, test: Sequence[Episode], trained: list[Array]) -> dict[str, list[Array]]:
        noisy = [each.clip.noisy for each in test]
        systems = {
            "untrained": noisy,
            "spectral gating": [*map(spectral_gating, rlkernel.track(noisy, "Gating"))],
            "warm start": (best := [each.audio(each.choice.mean) for each in test]),
        }
        if self.has_control:
            systems["supervised"] = best = [self.control.mask(each).audio() for each in noisy]
        return systems | {"matched equaliser": spectra.equalised(best, like=trained)}

    def export(self, directory: Path) -> None:
        summary.report_times(self.run, self.options.supervised_steps)

    def shrink(self) -> bool:
        """Halve the supervised micro-batch. RL already holds only one clip at a time."""
        if self.micro_batch == 1:
            return False
        self.micro_batch //= 2
        return True
