"""The stages of a voice that learn, each with a policy and rewards of its own.

    encoder ─► timing ─► pace ─► pauses ─► sound ─► audio

While one stage is sampled, those that set the durations act by their mean. Pace and pauses are
scored on the phonemes' timing alone, with no audio, so they cost next to nothing.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np
import safetensors.numpy

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array, padded
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.rewards.pauses import Pauses
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.style import StyleReward
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient
from rlkernel_voice_rl.splits import spread
from rlkernel_voice_rl.tuning.options import VoiceOptions
from rlkernel_voice_rl.voices.voice import Line, Take, Voice

Shifts: TypeAlias = Mapping[str, Shift]
"""The shifts of some stages, by their names."""

_SILENT = "pace", "pauses"
_CACHED_LINES = 512
# Pace and pauses have few parameters, and encoding a sentence is most of what they cost.
_PACE_SENTENCES, _SENTENCES_PER_MARK = 40, 12
_CORRECTION = "correction.safetensors"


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
        self.original = functools.lru_cache(_CACHED_LINES)(self._sample_original)
        tuned = voice.tuned_stages
        sizes = {tuned[0]: voice.sizes, **voice.stage_sizes}

        def stage(name: str) -> Stage:
            own = (
                attrs.evolve(options, **attrs.asdict(options.pacing))
                if name in _SILENT
                else options
            )
            prefix = "" if name == tuned[0] else f"{name}/"
            kind = {"linear": name in _SILENT, "principal": options.principal_components}
            agent = PolicyGradient(own, run, sizes[name], prefix=prefix, **kind)
            terms = run.config.rewards.values()
            return Stage(name, agent, [t for t in terms if name in _of(t, voice)])

        self.all = [*map(stage, sizes)]
        self.first = self.all[0]
        """The stage of the voice's own ``prepare`` and ``export``."""
        self.learning = [each for each in self.all if each.rewards] or [self.first]
        self.corrections: Shifts = {}
        """What calibration adds to the stages' shifts. The next update drops it."""
        self._marked: dict[str, list[str]] = {}

    def scale_actors(self, texts: Sequence[str]) -> None:
        for stage in self.learning:
            if stage.name not in _SILENT:
                stage.agent.actor.calibrate([self.line(stage, text).choice for text in texts])

    def update(self, stage: Stage, texts: Sequence[str]) -> int:
        run, texts, self.corrections = self.run, self._sentences(stage, texts), {}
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
            original = self.original(text)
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

    def sound_line(self, text: str, shifts: Shifts) -> Line:
        line = self._prepare(self._spoken(text))
        return self.voice.restage(line, "sound", shifts, with_reference=False)

    def speak(self, text: str, shifts: Shifts) -> Take:
        """Speak with the stages shifted so. A text has the same noise whatever the shifts."""
        line = self.sound_line(text, shifts)
        choice, rng = line.choice, rlkernel.derive_rng(text, "original")
        mean = choice.mean + shifts["sound"](choice.states) if "sound" in shifts else choice.mean
        return line.render(mean + rng.standard_normal(mean.shape, np.float32) * choice.std)

    def time(self, text: str, shifts: Shifts) -> Take:
        """Time the phonemes of what ``speak`` gives, with no sound."""
        line = self.voice.restage(self._prepare(self._spoken(text)), "pauses", shifts)
        choice = line.choice
        change = shifts["pauses"](choice.states) if "pauses" in shifts else 0
        return line.render(choice.mean + change)

    def for_pace(self, texts: Sequence[str]) -> list[str]:
        return spread([*texts], _PACE_SENTENCES)

    def with_mark(self, texts: Sequence[str], kind: str) -> list[str]:
        """Return some texts that have a kind of mark, taking those of the pace first."""

        def has_mark(text: str) -> bool:
            return kind in dict(alignment.marks(self.voice.phoneme_symbols(self._spoken(text))))

        found = filter(has_mark, dict.fromkeys([*self.for_pace(texts), *texts]))
        return [*itertools.islice(found, _SENTENCES_PER_MARK)]

    def shifts(self) -> dict[str, Shift]:
        """Return what each stage has learnt, leaving out those that have learnt nothing."""
        every = {stage.name: stage.agent.actor.shift() for stage in self.all}
        return {name: each for name, each in every.items() if each.weight.any() or each.bias.any()}

    def shrink(self) -> bool:
        """Stop caching encoded sentences and references. What is learned does not change."""
        if self._prepare.cache_info().maxsize == 1:
            return False
        self._prepare = functools.lru_cache(1)(self.voice.prepare)
        self.original = functools.lru_cache(1)(self._sample_original)
        return True

    def save(self, directory: Path) -> None:
        """Save the stages that are learning, or have learnt."""
        for stage, folder in self._folders(directory):
            if stage is self.first or stage.rewards or stage.name in self.shifts():
                folder.mkdir(exist_ok=True)
                agent = stage.agent
                rlkernel.torch.save_snapshot(folder, agent.state_dict(), [agent.adam.optimizer])
            if stage.name in self.corrections:
                arrays = attrs.asdict(self.corrections[stage.name], recurse=False)
                (directory / f"{stage.name}-{_CORRECTION}").write_bytes(
                    safetensors.numpy.save(arrays)
                )

    def load(self, directory: Path) -> None:
        files = {stage.name: directory / f"{stage.name}-{_CORRECTION}" for stage in self.all}
        self.corrections = {
            name: Shift(**safetensors.numpy.load(file.read_bytes()))
            for name, file in files.items()
            if file.exists()
        }
        for stage, folder in self._folders(directory):
            agent = stage.agent
            if folder.is_dir():
                agent.load_state_dict(rlkernel.torch.load_snapshot(folder, [agent.adam.optimizer]))
            else:
                agent.actor.clear()

    def _sample_original(self, text: str) -> Array:
        """Speak with noise. A reference has none, so it creaks, and its range is far too wide."""
        return self.speak(text, {}).audio

    def _sentences(self, stage: Stage, texts: Sequence[str]) -> Sequence[str]:
        """Return the texts that a stage draws from. Each mark is drawn about as often."""
        if stage.name == "pace":
            return self.for_pace(texts)
        rewards = [term.instance for term in stage.rewards]
        kinds = [kind for each in rewards if isinstance(each, Pauses) for kind in each.targets]
        for kind in set(kinds) - self._marked.keys():
            self._marked[kind] = self.with_mark(texts, kind)
        return [text for kind in kinds for text in self._marked[kind]] or texts

    def _folders(self, directory: Path) -> list[tuple[Stage, Path]]:
        return [(s, directory if s is self.first else directory / s.name) for s in self.all]


def added(first: Shifts, second: Shifts) -> dict[str, Shift]:
    both = {name: first[name] + second[name] for name in first.keys() & second.keys()}
    return {**first, **second, **both}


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
