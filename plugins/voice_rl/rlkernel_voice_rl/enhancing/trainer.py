"""The enhancer's trainer where there is no base: a supervised warm start, and then RL."""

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
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.enhancing import evaluation, summary, supervised
from rlkernel_voice_rl.enhancing.bands import RATE, Spectrogram
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.enhancing.env import recordings_of
from rlkernel_voice_rl.enhancing.muon import Muon
from rlkernel_voice_rl.enhancing.network import SIZES, Mask, Network
from rlkernel_voice_rl.enhancing.options import EnhancerOptions
from rlkernel_voice_rl.rewards.speech_quality import SpeechQuality
from rlkernel_voice_rl.rl.actor import Choice
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient, RewardFunction

_SUPERVISED_CLIPS = 4


class Models(torch.nn.Module):
    """The networks in a checkpoint. Their attribute names are its keys."""

    micro_batch: torch.Tensor
    has_control: torch.Tensor

    def __init__(self, agent: PolicyGradient, *, has_control: bool) -> None:
        super().__init__()
        self.agent = agent
        self.learner = Network()
        self.control = copy.deepcopy(self.learner)  # An EMA of the learner's weights.
        self.warm_start = copy.deepcopy(self.learner)  # The control, as it was when RL began.
        self.register_buffer("micro_batch", torch.tensor(_SUPERVISED_CLIPS))
        self.register_buffer("has_control", torch.tensor(has_control))


class EnhancerTrainer:
    """Trains a mask network by supervision, and then an actor that adjusts its mask by RL."""

    next_command = "rlkernel voice enhance {directory} noisy.wav --out clean.wav"

    def __init__(self, options: EnhancerOptions, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        self.env = recordings_of(run)
        self.corpus = self.env.corpus
        if self.corpus.options.transcripts:
            raise rlkernel.InputError(
                "env.transcripts needs trainer.base: without one, training hears only excerpts"
            )
        if run.training:
            self.corpus.pin()
            _ = self.corpus.supervised  # In the first update, synthesis would skew the time left.
        agent = PolicyGradient(options, run, SIZES)
        self.models = Models(agent, has_control=options.supervised_control)
        self.muon = rlkernel.torch.ScheduledOptimizer(
            Muon(self.models.learner.parameters()),
            options.supervised_learning_rate,
            max_grad_norm=options.max_grad_norm,
            prefix="supervised/",
        )

    def update(self) -> int:
        run, start = self.run, time.process_time()
        if run.step <= self.options.warm_start_updates:
            clips = self._supervised_update()
            self.models.warm_start.load_state_dict(self.models.control.state_dict())
            return clips
        if self.models.has_control:
            self._supervised_update()
            run.record("time/control_cpu_seconds", time.process_time() - start)
        start = time.process_time()
        clips = self._rl_update()
        run.record("time/rl_cpu_seconds", time.process_time() - start)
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
        weights = rlkernel.torch.load_snapshot(directory, self._optimizers)
        # Release 0.1.0 always trained the control.
        self.models.load_state_dict({"has_control": torch.tensor(True)} | weights)

    def export(self, directory: Path) -> None:
        summary.write(self.run, directory / "summary.json")
        summary.report_times(self.run, self.options.supervised_steps)
        evaluation.write_clips(self.corpus.test, {"after": self.enhanced}, directory / "clips")

    def evaluate(self) -> list[rlkernel.Result]:
        clips, models = self.corpus.test, self.models

        def outputs(enhancer: evaluation.Enhancer) -> list[Array]:
            return [enhancer(c.noisy) for c in rlkernel.track(clips, "Enhancing the test clips")]

        systems = {
            "untrained": [clip.noisy for clip in clips],
            "spectral gating": outputs(evaluation.spectral_gating),
            "warm start": outputs(functools.partial(_without_rl, models.warm_start)),
        }
        if models.has_control:
            systems["supervised"] = outputs(functools.partial(_without_rl, models.control))
        best, trained = systems.get("supervised", systems["warm start"]), outputs(self.enhanced)
        systems |= {"matched equaliser": spectra.equalised(best, like=trained), "trained": trained}
        if clips[0].clean is None:
            pairs = zip(clips, systems["warm start"], strict=True)
            clips = [attrs.evolve(clip, estimate=each) for clip, each in pairs]
        results = evaluation.results(self.run, clips, systems, (SpeechQuality,))
        return self.corpus.split.labelled(results)

    def enhanced(self, audio: Array, rate: int = RATE) -> Array:
        """Enhance a few seconds of one channel."""
        noisy = Spectrogram.of(torch.from_numpy(audio), rate)
        mask = self.models.warm_start.mask(noisy)
        return np.asarray(noisy.audio(mask.gains(self.models.agent.act(mask.choice))).numpy())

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
