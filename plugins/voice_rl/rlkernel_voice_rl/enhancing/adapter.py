"""The enhancer's trainer for a pretrained base, which stays frozen while RL adapts its output."""

import copy
import functools
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing import base, blend, evaluation, summary, supervised
from rlkernel_voice_rl.enhancing.bands import RATE, Spectrogram
from rlkernel_voice_rl.enhancing.base import BaseOutput
from rlkernel_voice_rl.enhancing.clips import Clip
from rlkernel_voice_rl.enhancing.env import recordings_of
from rlkernel_voice_rl.enhancing.options import EnhancerOptions
from rlkernel_voice_rl.rl.actor import Actor, Choice
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient, RewardFunction

_CACHED_CLIPS = 512  # Up to 800 MB. Running the base costs more than most rewards.
_MAX_DELAY = 2  # In samples.


class AdapterTrainer:
    """Trains an actor that adjusts a frozen enhancer's output, clip by clip."""

    next_command = "rlkernel voice enhance {directory} noisy.wav --out clean.wav"

    def __init__(self, options: EnhancerOptions, run: rlkernel.Run) -> None:
        assert options.base
        self.options, self.run, self.base = options, run, options.base
        self.corpus = recordings_of(run).corpus
        self.agent = PolicyGradient(options, run, base.SIZES)
        self.control = copy.deepcopy(self.agent.actor)  # The same actor, for supervised training.
        self.models = torch.nn.ModuleDict({"agent": self.agent, "control": self.control})
        self.adam = rlkernel.torch.ScheduledOptimizer(
            torch.optim.Adam(self.control.parameters()),
            options.learning_rate,
            schedule="stable_decay",
            prefix="supervised/",
        )
        self._example = functools.lru_cache(_CACHED_CLIPS)(self._read_example)
        if run.training:
            self.corpus.pin(warm_start=False)
            if run.step == 0:
                self._check(self._validation)
            for actor in (self.agent.actor, self.control):
                actor.calibrate([_output(clip).choice for clip in self._validation])

    def update(self) -> int:
        run = self.run
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, "rl")
        numbers = rng.integers(self.corpus.training.examples, size=self.options.batch_size)
        clips = [self._example(int(number)) for number in numbers]
        if self.options.supervised_control:
            self._supervised_update(clips)

        def episode(clip: Clip) -> tuple[Choice, RewardFunction]:
            output, seed = _output(clip), int(rng.integers(2**32))
            return output.choice, functools.partial(self._score, clip, output, seed)

        return self.agent.update(map(episode, clips), rng, run.progress)

    def validate(self) -> float:
        """Return the mean reward of the policy's mean actions, less the weighted losses."""
        scores = []
        for seed, clip in enumerate(rlkernel.track(self._validation, "Validating")):
            output = _output(clip)
            reward = self._score(clip, output, seed, self.agent.act(output.choice)[None]).item()
            scores.append(reward - self.agent.penalty(output.choice))
        return float(np.mean(scores))

    def shrink(self) -> bool:
        """Stop caching the base's outputs. What is learned does not change."""
        if self._example.cache_info().maxsize == 1:
            return False
        self._example = functools.lru_cache(1)(self._read_example)
        return True

    def save(self, directory: Path) -> None:
        rlkernel.torch.save_snapshot(directory, self.models.state_dict(), self._optimizers)

    def load(self, directory: Path) -> None:
        self.models.load_state_dict(rlkernel.torch.load_snapshot(directory, self._optimizers))

    def export(self, directory: Path) -> None:
        summary.write(self.run, directory / "summary.json")
        alone = functools.partial(base.run_base, self.base)
        enhancers: dict[str, evaluation.Enhancer] = {"base": alone, "after": self.enhanced}
        evaluation.write_clips(self.corpus.test, enhancers, directory / "clips")

    def evaluate(self) -> list[rlkernel.Result]:
        clips, fixed = self._with_base(self.corpus.test), self._best_blend()
        systems = {
            "input": [clip.noisy for clip in clips],
            "untrained": [_estimate(clip) for clip in clips],
            "best blend": [_output(clip).audio(fixed) for clip in clips],
        }
        if self.options.supervised_control:
            systems["supervised"] = [_acted(self.control, clip) for clip in clips]
        systems["trained"] = [_acted(self.agent.actor, clip) for clip in clips]
        results = evaluation.results(self.run, clips, systems, headline_rewards=())
        return self.corpus.split.labelled(results)

    def enhanced(self, audio: Array, rate: int = RATE) -> Array:
        """Enhance a few seconds of one channel."""

        def enhance(noisy: Array) -> Array:
            return _acted(self.agent.actor, Clip(noisy, estimate=base.run_base(self.base, noisy)))

        return base.at_any_rate(enhance, audio, rate)

    @functools.cached_property
    def _validation(self) -> list[Clip]:
        return self._with_base(self.corpus.validation)

    @property
    def _optimizers(self) -> list[torch.optim.Optimizer]:
        return [self.agent.adam.optimizer, self.adam.optimizer]

    def _with_base(self, clips: Sequence[Clip]) -> list[Clip]:
        return [*map(self._estimated, rlkernel.track(clips, "Running the base"))]

    def _estimated(self, clip: Clip) -> Clip:
        return attrs.evolve(clip, estimate=base.run_base(self.base, clip.noisy))

    def _read_example(self, number: int) -> Clip:
        return self._estimated(self.corpus.training.example(number))

    def _check(self, clips: Sequence[Clip]) -> None:
        if self.options.supervised_control and clips[0].clean is None:
            raise rlkernel.InputError(
                "trainer.supervised_control needs clean references, and these recordings have none"
            )
        lag = int(np.median([base.delay(clip.noisy, _estimate(clip)) for clip in clips]))
        if abs(lag) > _MAX_DELAY:
            raise rlkernel.InputError(
                f"the output of trainer.base is {abs(lag)} samples "
                f"{'behind' if lag > 0 else 'ahead of'} its input, so a blend of the two would "
                "sound hollow; shift it by that much before you return it"
            )

    def _score(self, clip: Clip, output: BaseOutput, seed: int, actions: Array) -> Array:
        """Return the reward of each action, ``(group, 1)``, all on one clip."""
        batches = (clip.batch(output.audio(action), seed, action) for action in actions)
        return np.array([[self.run.reward(batch).mean()] for batch in batches])

    def _supervised_update(self, clips: Sequence[Clip]) -> None:
        for clip in clips:
            output, clean = _output(clip), Spectrogram.of(torch.from_numpy(clip.reference()))
            loss = supervised.output_loss(output.adapted(self.control(output.choice)), clean)
            self.run.record("supervised/loss", loss)
            torch.autograd.backward(loss / len(clips))
        self.adam.step(self.run, share=1 / self.run.ranks)

    def _best_blend(self) -> Array:
        """Choose the control by the run's own rewards, on the validation clips."""
        cases = [(clip, _output(clip), seed) for seed, clip in enumerate(self._validation)]
        hint = np.mean([self.agent.act(out.choice)[0, -base.KNOTS :] for _, out, _ in cases], 0)
        share, equaliser = blend.search(
            lambda action: float(np.mean([self._score(*case, action[None]) for case in cases])),
            hint,
            self.options.equaliser_passes,
        )
        decibels = " ".join(f"{each:+.1f}" for each in equaliser * 20 / np.log(10))
        message = f"The best blend is {share:.0%} of the input, equalised by {decibels} dB"
        self.run.log.info("best_blend", message=message)
        return base.fixed_action(share, equaliser)


def _estimate(clip: Clip) -> Array:
    assert clip.estimate is not None
    return clip.estimate


def _output(clip: Clip) -> BaseOutput:
    return BaseOutput.of(clip.noisy, _estimate(clip))


@torch.no_grad()
def _acted(actor: Actor, clip: Clip) -> Array:
    output = _output(clip)
    return output.audio(actor(output.choice).numpy())
