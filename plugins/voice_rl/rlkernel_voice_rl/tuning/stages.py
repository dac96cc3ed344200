"""The stages of a voice that learn, each with a policy and rewards of its own.

    encoder ─► timing ─► pace ─► pauses ─► sound ─► audio

While one stage is sampled, those that set the durations act by their mean. Pace and pauses are
scored on the phonemes' timing alone, with no audio, so they cost next to nothing.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array, padded
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.style import StyleReward
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient
from rlkernel_voice_rl.tuning.options import VoiceOptions
from rlkernel_voice_rl.voices.voice import Line, Voice

_SILENT = "pace", "pauses"
_CACHED_LINES = 512


@attrs.frozen(eq=False)
class Stage:
    name: str
    agent: PolicyGradient
    rewards: list[rlkernel.Component[Any]]

    @property
    def is_style_alone(self) -> bool:
        return bool(self.rewards) and all(isinstance(t.instance, StyleReward) for t in self.rewards)


class Stages:
    """Samples, scores and checkpoints the stages. A voice with one gives it every reward."""

    def __init__(
        self,
        options: VoiceOptions,
        run: rlkernel.Run,
        voice: Voice,
        spoken: Callable[[str], str],
        noise: Callable[[], Array],
    ) -> None:
        self.run, self.voice, self._spoken, self._noise = run, voice, spoken, noise
        self._prepare = functools.lru_cache(_CACHED_LINES)(voice.prepare)
        self._original = functools.lru_cache(_CACHED_LINES)(self._sample_original)
        tuned = voice.tuned_stages
        sizes = {tuned[0]: voice.sizes, **voice.stage_sizes}

        def stage(name: str) -> Stage:
            own = (
                attrs.evolve(options, **attrs.asdict(options.pacing))
                if name in _SILENT
                else options
            )
            prefix = "" if name == tuned[0] else f"{name}/"
            agent = PolicyGradient(own, run, sizes[name], linear=name in _SILENT, prefix=prefix)
            terms = run.config.rewards.values()
            return Stage(name, agent, [t for t in terms if name in _of(t, voice)])

        self.all = [*map(stage, sizes)]
        self.first = self.all[0]
        """The stage of the voice's own ``prepare`` and ``export``."""
        self.learning = [each for each in self.all if each.rewards] or [self.first]

    def calibrate(self, texts: Sequence[str]) -> None:
        for stage in self.learning:
            if stage.name not in _SILENT:
                stage.agent.actor.calibrate([self.line(stage, text).choice for text in texts])

    def update(self, stage: Stage, texts: Sequence[str]) -> int:
        run = self.run
        key = "speech" if stage is self.first else stage.name
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, key)

        def clip(text: str) -> tuple[Any, Callable[[Array], Array]]:
            line, seed = self.line(stage, text), int(rng.integers(2**32))
            return line.choice, functools.partial(self.score, stage, line, text, seed)

        indices = rng.integers(len(texts), size=stage.agent.options.batch_size)
        return stage.agent.update((clip(texts[index]) for index in indices), rng, run.progress)

    def validate(self, stage: Stage, text: str, seed: int) -> float:
        """Return the mean reward of a fixed sample of actions, less the weighted losses.

        The untrained policy's mean actions make the reference itself, so they would always win.
        """
        line = self.line(stage, text)
        choice = line.choice
        noise = rlkernel.derive_rng(text).standard_normal((1, *choice.std.shape), np.float32)
        actions = stage.agent.actor.act(choice) + noise * choice.std
        rewards = self.score(stage, line, text, seed, actions)
        return float(rewards.mean() - stage.agent.penalty(choice))

    def line(self, stage: Stage, text: str) -> Line:
        line, shifts = self._prepare(self._spoken(text)), self.shifts()
        if stage is self.first and shifts.keys() <= {stage.name} and not stage.is_style_alone:
            return line  # It keeps its reference from one update to the next.
        return self.voice.restage(line, stage.name, shifts, with_reference=not stage.is_style_alone)

    def score(self, stage: Stage, line: Line, text: str, seed: int, actions: Array) -> Array:
        """Synthesise each sample, and give each step the mean reward of the frames it made."""
        takes, original = [line.render(each) for each in actions], None
        if any(isinstance(term.instance, Pitch) for term in stage.rewards):
            original = self._original(text)
        timed = [take.phonemes for take in takes if take.phonemes is not None]
        batch = AudioBatch(
            audio=padded([take.audio for take in takes]),
            reference=None if stage.is_style_alone else padded([take.reference for take in takes]),
            original=original,
            phonemes=timed or None,
            lengths=np.array([len(take.audio) for take in takes]),
            sample_rate=self.voice.sample_rate,
            hop=self.voice.hop,
            text=text,
            language=self.voice.language,
            noise=None if stage.is_style_alone else self._noise(),
            seed=seed,
            actions=actions,
        )
        has_all = len(stage.rewards) == len(self.run.config.rewards)
        pairs = zip(takes, self.run.reward(batch, None if has_all else stage.rewards), strict=True)
        return np.stack([_by_step(take.steps, each, actions.shape[1]) for take, each in pairs])

    def shifts(self) -> dict[str, Shift]:
        """Return what each stage has learnt, leaving out those that have learnt nothing."""
        every = {stage.name: stage.agent.actor.shift() for stage in self.all}
        return {name: each for name, each in every.items() if each.weight.any() or each.bias.any()}

    def shrink(self) -> bool:
        """Stop caching encoded sentences and references. What is learned does not change."""
        if self._prepare.cache_info().maxsize == 1:
            return False
        self._prepare = functools.lru_cache(1)(self.voice.prepare)
        self._original = functools.lru_cache(1)(self._sample_original)
        return True

    def save(self, directory: Path) -> None:
        """Save the stages that are learning, or have learnt."""
        for stage, folder in self._folders(directory):
            if stage is self.first or stage.rewards or stage.name in self.shifts():
                folder.mkdir(exist_ok=True)
                agent = stage.agent
                rlkernel.torch.save_snapshot(folder, agent.state_dict(), [agent.adam.optimizer])

    def load(self, directory: Path) -> None:
        for stage, folder in self._folders(directory):
            agent = stage.agent
            if folder.is_dir():
                agent.load_state_dict(rlkernel.torch.load_snapshot(folder, [agent.adam.optimizer]))
            else:
                agent.actor.clear()

    def _sample_original(self, text: str) -> Array:
        """Speak with noise. A reference has none, so it creaks, and its range is far too wide."""
        line = self._prepare(self._spoken(text))
        line = self.voice.restage(line, "sound", {}, with_reference=False)
        choice, rng = line.choice, rlkernel.derive_rng(text, "original")
        noise = rng.standard_normal(choice.std.shape, np.float32)
        return line.render(choice.mean + noise * choice.std).audio

    def _folders(self, directory: Path) -> list[tuple[Stage, Path]]:
        return [(s, directory if s is self.first else directory / s.name) for s in self.all]


def _of(term: rlkernel.Component[Any], voice: Voice) -> Sequence[str]:
    """Return the stages that a reward trains."""
    reward, tuned = term.instance, voice.tuned_stages
    if not isinstance(reward, StyleReward) or reward.stage not in voice.stage_sizes:
        return tuned
    # Where every duration is tuned already, the pace needs no stage of its own.
    return ["timing" if reward.stage == "pace" and "timing" in tuned else reward.stage]


def _by_step(steps: Array, rewards: Array, count: int) -> Array:
    totals = np.bincount(steps, rewards[: len(steps)], count)
    return np.asarray(totals / np.maximum(1, np.bincount(steps, minlength=count)))
