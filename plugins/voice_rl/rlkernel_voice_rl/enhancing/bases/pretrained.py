"""A pretrained enhancer as the base. It may be any function, so only its output is adapted."""

import copy
import functools
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing import evaluation
from rlkernel_voice_rl.enhancing.bands import Spectrogram
from rlkernel_voice_rl.enhancing.bases import blend, enhancer, supervised
from rlkernel_voice_rl.enhancing.bases.base import Base, Episode
from rlkernel_voice_rl.enhancing.bases.enhancer import BaseOutput
from rlkernel_voice_rl.enhancing.data.clips import Clip
from rlkernel_voice_rl.enhancing.env import EnhanceEnv
from rlkernel_voice_rl.enhancing.options import EnhancerOptions
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient

_CACHED_CLIPS = 512  # Up to 800 MB. Running the base costs more than most rewards.
_MAX_DELAY = 2  # In samples.


class Pretrained(Base):
    sizes = enhancer.SIZES

    def __init__(self, options: EnhancerOptions, env: EnhanceEnv, agent: PolicyGradient) -> None:
        super().__init__()
        assert options.base
        self.options, self.run, self.corpus = options, agent.run, env.corpus
        self.act = agent.actor.act
        self._alone = functools.partial(enhancer.run_base, options.base)
        self._example = functools.lru_cache(_CACHED_CLIPS)(lambda n: env.corpus.training.example(n))
        self._estimates = weakref.WeakKeyDictionary[Clip, Array]()
        self.has_control = options.supervised_control
        self.control = copy.deepcopy(agent.actor)  # The same actor, for supervised training.
        self.optimizer = rlkernel.torch.ScheduledOptimizer(
            torch.optim.Adam(self.control.parameters()),
            options.learning_rate,
            schedule="stable_decay",
            prefix="supervised/",
        )
        if self.run.training:
            self.corpus.pin(warm_start=False)
            if self.run.step == 0:
                self._check(self.corpus.validation)
                choices = [self.episode(clip).choice for clip in self.corpus.validation]
                self.control.calibrate(choices)
                if options.start_from_blend:
                    agent.actor.calibrate(choices)
                    agent.actor.start_at(self._best_blend(passes=0)[0])

    def supervise(self) -> int:
        run = self.run
        clips = self._batch(rlkernel.derive_rng(run.seed, run.step, run.rank, "rl"))  # RL's own.
        for clip in clips:
            output = BaseOutput.of(clip.noisy, self._estimate(clip))
            clean = Spectrogram.of(torch.from_numpy(clip.reference()))
            loss = supervised.output_loss(output.adapted(self.control(output.choice)), clean)
            run.record("supervised/loss", loss)
            torch.autograd.backward(loss / len(clips))
        self.optimizer.step(run, share=1 / run.ranks)
        return len(clips)

    def draw(self, rng: np.random.Generator) -> Iterable[Episode]:
        return map(self.episode, self._batch(rng))

    def episode(self, clip: Clip) -> Episode:
        output = BaseOutput.of(clip.noisy, estimate := self._estimate(clip))
        clip = attrs.evolve(clip, estimate=estimate)

        def reward(action: Array, seed: int) -> float:
            return float(self.run.reward(clip.batch(output.audio(action), seed, action)).mean())

        return Episode(clip, output.choice, output.audio, reward)

    def enhance(self, audio: Array, rate: int) -> Array:
        def adapted(noisy: Array) -> Array:
            episode = self.episode(Clip(noisy))
            return episode.audio(self.act(episode.choice))

        return enhancer.at_any_rate(adapted, audio, rate)

    def baselines(self, test: Sequence[Episode], trained: list[Array]) -> dict[str, list[Array]]:
        fixed = self._best_blend(self.options.equaliser_passes)
        systems = {
            "input": [each.clip.noisy for each in test],
            "untrained": [*map(self._estimate, self.corpus.test)],
            "best blend": [each.audio(fixed) for each in test],
        }
        if self.has_control:
            systems["supervised"] = [each.audio(self.control.act(each.choice)) for each in test]
        return systems

    def export(self, directory: Path) -> None:
        evaluation.write_clips(self.corpus.test, self._alone, directory / "clips/base.wav")

    def shrink(self) -> bool:
        """Stop caching the base's outputs. What is learned does not change."""
        if self._example.cache_info().maxsize == 1:
            return False
        self._example = functools.lru_cache(1)(self._example.__wrapped__)
        return True

    def _batch(self, rng: np.random.Generator) -> list[Clip]:
        numbers = rng.integers(self.corpus.training.examples, size=self.options.batch_size)
        return [self._example(int(number)) for number in numbers]

    def _estimate(self, clip: Clip) -> Array:
        """Run the base on a clip, once for as long as the clip is in memory."""
        if clip not in self._estimates:
            self._estimates[clip] = self._alone(clip.noisy)
        return self._estimates[clip]

    def _best_blend(self, passes: int) -> Array:
        """Choose the control by the run's own rewards, on the validation clips."""
        cases = [*map(self.episode, self.corpus.validation)]
        share, equaliser = blend.search(
            lambda action: float(np.mean([e.reward(action, n) for n, e in enumerate(cases)])),
            np.mean([self.act(each.choice)[0, -enhancer.KNOTS :] for each in cases], 0),
            passes,
        )
        decibels = " ".join(f"{each:+.1f}" for each in equaliser * 20 / np.log(10))
        message = f"The best blend is {share:.0%} of the input, equalised by {decibels} dB"
        self.run.log.info("best_blend", message=message)
        return enhancer.fixed_action(share, equaliser)

    def _check(self, clips: Sequence[Clip]) -> None:
        if self.has_control and clips[0].clean is None:
            raise rlkernel.InputError(
                "trainer.supervised_control needs clean references, and these recordings have none"
            )
        tracked = rlkernel.track(clips, "Running the base")
        lag = int(np.median([enhancer.delay(clip.noisy, self._estimate(clip)) for clip in tracked]))
        if abs(lag) > _MAX_DELAY:
            raise rlkernel.InputError(
                f"the output of trainer.base is {abs(lag)} samples "
                f"{'behind' if lag > 0 else 'ahead of'} its input, so a blend of the two would "
                "sound hollow; shift it by that much before you return it"
            )
