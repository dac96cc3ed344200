"""The enhancer's trainer: a supervised warm start, and then RL beside a supervised control."""

import copy
import functools
import time
from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing import evaluation, summary, supervised
from rlkernel_voice_rl.enhancing.bands import RATE, Spectrogram
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.enhancing.env import EnhanceEnv
from rlkernel_voice_rl.enhancing.muon import Muon
from rlkernel_voice_rl.enhancing.network import SIZES, Mask, Network
from rlkernel_voice_rl.enhancing.options import EnhancerOptions
from rlkernel_voice_rl.rl.actor import Choice
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient, RewardFunction

_SUPERVISED_CLIPS = 4


class Models(torch.nn.Module):
    """The networks in a checkpoint. Their attribute names are its keys."""

    micro_batch: torch.Tensor

    def __init__(self, agent: PolicyGradient) -> None:
        super().__init__()
        self.agent = agent
        self.learner = Network()
        self.control = copy.deepcopy(self.learner)  # An EMA of the learner's weights.
        self.warm_start = copy.deepcopy(self.learner)  # The control, as it was when RL began.
        self.register_buffer("micro_batch", torch.tensor(_SUPERVISED_CLIPS))


class EnhancerTrainer:
    """Trains a mask network by supervision, and then an actor that adjusts its mask by RL."""

    next_command = "rlkernel voice enhance {directory} noisy.wav --out clean.wav"

    def __init__(self, options: EnhancerOptions, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        env = run.make_env(1)
        if not isinstance(env, EnhanceEnv):
            raise rlkernel.InputError("env: the trainer enhance needs env.use=recordings")
        self.env, self.corpus = env, env.corpus
        if run.training:
            self.corpus.pin(run)
            _ = self.corpus.supervised  # In the first update, synthesis would skew the time left.
        self.models = Models(PolicyGradient(options, run, SIZES))
        self.muon = rlkernel.torch.ScheduledOptimizer(
            Muon(self.models.learner.parameters()),
            options.supervised_learning_rate,
            max_grad_norm=options.max_grad_norm,
            prefix="supervised/",
        )

    def update(self) -> int:
        run, start = self.run, time.process_time()
        clips = self._supervised_update()
        if run.step <= self.options.warm_start_updates:
            self.models.warm_start.load_state_dict(self.models.control.state_dict())
            return clips
        middle = time.process_time()
        clips = self._rl_update()
        run.record("time/control_cpu_seconds", middle - start)
        run.record("time/rl_cpu_seconds", time.process_time() - middle)
        return clips

    def validate(self) -> float:
        """Return the mean reward of the policy's mean actions, less the weighted losses."""
        agent, scores = self.models.agent, []
        for seed, clip in enumerate(rlkernel.track(self.corpus.validation, "Validating")):
            mask = self._mask(clip)
            reward = self._score(clip, mask, seed, agent.act(mask.choice)[None]).item()
            scores.append(reward - agent.penalty(mask.choice))
        return float(np.mean(scores))

    def shrink(self) -> bool:
        """Halve the supervised micro-batch. RL already holds only one clip at a time."""
        if self.models.micro_batch == 1:
            return False
        self.models.micro_batch //= 2
        return True

    def save(self, directory: Path) -> None:
        rlkernel.torch.save_snapshot(directory, self.models.state_dict(), self._optimizers)

    def load(self, directory: Path) -> None:
        self.models.load_state_dict(rlkernel.torch.load_snapshot(directory, self._optimizers))

    def export(self, directory: Path) -> None:
        summary.write(self.run, self.options.supervised_steps, directory / "summary.json")
        evaluation.write_clips(self._test, self.enhanced, directory / "clips")

    def evaluate(self) -> list[rlkernel.Result]:
        warm_start, control = (
            functools.partial(_without_rl, each)
            for each in (self.models.warm_start, self.models.control)
        )
        return evaluation.results(self.run, self._test, warm_start, control, self.enhanced)

    def enhanced(self, audio: Array, rate: int = RATE) -> Array:
        """Enhance a few seconds of one channel."""
        noisy = Spectrogram.of(torch.from_numpy(audio), rate)
        mask = self.models.warm_start.mask(noisy)
        return np.asarray(noisy.audio(mask.gains(self.models.agent.act(mask.choice))).numpy())

    @functools.cached_property
    def _test(self) -> list[Clip]:
        if not (self.run.training or self.corpus.options.test_data):
            self.corpus.pin_test(self.run)
        return self.corpus.test()

    @property
    def _optimizers(self) -> list[torch.optim.Optimizer]:
        return [self.muon.optimizer, self.models.agent.adam.optimizer]

    def _supervised_update(self) -> int:
        run, options, models = self.run, self.options, self.models
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, "supervised")
        size, losses = int(models.micro_batch), []
        for step in range(1, options.supervised_steps + 1):
            for _ in range(_SUPERVISED_CLIPS // size):
                clips = [self.corpus.supervised.draw(rng) for _ in range(size)]
                loss = supervised.loss(models.learner, clips)
                run.record("supervised/loss", loss)
                losses.append(loss.item())
                torch.autograd.backward(loss * size / _SUPERVISED_CLIPS)
            self.muon.step(run, share=1 / run.ranks)
            taken = (run.step - 1) * options.supervised_steps + step
            supervised.update_ema(models.control, models.learner, taken)
        run.show("loss", f"supervised loss {np.mean(losses):.4g}")
        return options.supervised_steps * _SUPERVISED_CLIPS

    def _rl_update(self) -> int:
        run, options, agent = self.run, self.options, self.models.agent
        if run.step == options.warm_start_updates + 1:
            agent.actor.calibrate([self._mask(clip).choice for clip in self.corpus.validation])
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, "rl")
        # The part of the run that the warm start took, if progress goes at an even pace.
        warm = run.progress * options.warm_start_updates / max(1, run.step - 1)
        clips = (self._draw(rng) for _ in range(options.batch_size))
        return agent.update(clips, rng, (run.progress - warm) / (1 - warm))

    def _draw(self, rng: np.random.Generator) -> tuple[Choice, RewardFunction]:
        clip = self.corpus.training.draw(rng)
        mask = self._mask(clip)
        return mask.choice, functools.partial(self._score, clip, mask, int(rng.integers(2**32)))

    def _mask(self, clip: Clip) -> Mask:
        return self.models.warm_start.mask(Spectrogram.of(torch.from_numpy(clip.noisy)))

    def _score(self, clip: Clip, mask: Mask, seed: int, actions: Array) -> Array:
        """Return the reward of an episode for each action, all on one clip."""
        if clip.clean is None:
            noisy = Spectrogram.of(torch.from_numpy(clip.noisy))
            clip = attrs.evolve(clip, estimate=noisy.audio(mask.gains()).numpy())
        rewards = []
        for action in actions:
            self.env.reset(seed=seed, options={"clip": clip})
            rewards.append([self.env.step(mask.gains(action).numpy())[1]])
        return np.array(rewards)


def _without_rl(network: Network, audio: Array) -> Array:
    noisy = Spectrogram.of(torch.from_numpy(audio))
    return np.asarray(noisy.audio(network.mask(noisy).gains()).numpy())
