"""The trainer: each update speaks a sentence in mirrored ways, and learns from the difference."""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array, generator_of, generator_of_update, padded
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.judges.recogniser import Recogniser
from rlkernel_voice_rl.rewards.word_errors import WordErrors
from rlkernel_voice_rl.rl.agent import Agent
from rlkernel_voice_rl.stepper import Stepper
from rlkernel_voice_rl.tuning import exam
from rlkernel_voice_rl.tuning.material import Material
from rlkernel_voice_rl.tuning.options import Tune

_CACHED_LINES = 512
_SAMPLE_FILE, _SAMPLE_SENTENCES = "sentences.json", 64


class Tuning:
    """When a run is only opened, its sentences and noise load as needed: speaking needs neither."""

    next_command = 'rlkernel voice say {directory} "Mind the gap." --original --out said.wav'

    def __init__(self, options: Tune, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        # First, so that a mistake in either is found before the voice loads.
        material, judge = (self.material, self._judge()) if run.training else (None, None)
        self.voice = options.model.instance.load(options.voice, options.speaker)
        run.pin("trainer.voice", self.voice.digest, options.voice)
        self.agent = Agent(options, run, self.voice.sizes)
        self.stepper = Stepper.adam(self.agent, options.max_grad_norm)
        self._line = functools.lru_cache(_CACHED_LINES)(self.voice.prepare)
        self._sample: list[str] = []  # Checkpointed, so that exporting needs no data file.
        if material and judge:
            self._sample = material.splits.training[:_SAMPLE_SENTENCES]
            self._require_fair(judge)
            self.agent.actor.calibrate([self._line(t).choice for t in material.splits.validation])

    @functools.cached_property
    def material(self) -> Material:
        return Material.read(self.options, self.run)

    def update(self) -> int:
        generator, steps = generator_of_update(self.run, "speech"), 0
        texts = self.material.splits.training
        for index in generator.integers(len(texts), size=self.options.batch_size):
            choice = self._line(texts[index]).choice
            score = functools.partial(self._score, texts[index], int(generator.integers(2**32)))
            self.agent.learn(choice, score, generator)
            steps += 2 * self.options.pairs * len(choice.mean)
        self.agent.broadcast_buffers()
        self.stepper.step(self.run, self.options.rate_at(self.run.progress))
        return steps

    def validate(self) -> float:
        """The mean reward of a fixed sample of actions, less the weighted losses.

        Not of the likeliest ones: those make the reference itself, so untrained they would win.
        """
        scores = []
        for seed, text in enumerate(self.material.splits.validation):
            choice = self._line(text).choice
            noise = generator_of(text).standard_normal((1, *choice.std.shape), np.float32)
            rewards = self._score(text, seed, self.agent.act(choice) + noise * choice.std)
            scores.append(rewards.mean() - self.agent.penalty(choice))
        return float(np.mean(scores))

    def shrink(self) -> bool:
        """Keep no more encoded sentences and references. What is learned does not change."""
        if self._line.cache_info().maxsize == 1:
            return False
        self._line = functools.lru_cache(1)(self.voice.prepare)
        return True

    def save(self, directory: Path) -> None:
        rlkernel.torch.save_snapshot(directory, self.agent.state_dict(), [self.stepper.optimizer])
        (directory / _SAMPLE_FILE).write_text(json.dumps(self._sample), "utf-8")

    def load(self, directory: Path) -> None:
        weights = rlkernel.torch.load_snapshot(directory, [self.stepper.optimizer])
        self.agent.load_state_dict(weights)
        self._sample = json.loads((directory / _SAMPLE_FILE).read_bytes())

    def export(self, directory: Path) -> None:
        file = directory / self.voice.file_name
        self.write_voice(file)
        self._exam().write_clips(file, directory / "clips")

    def evaluate(self) -> list[rlkernel.Result]:
        self._require_fair(judge := self._judge())
        paper = self._exam()
        message = f"{judge.name} listens to {len(paper.texts)} sentences, from each system in turn"
        self.run.log.info("exam", message=message)
        with self.exported() as file:
            return paper.results(file, judge)

    @contextlib.contextmanager
    def exported(self) -> Iterator[Path]:
        """The tuned voice, in a temporary file."""
        with tempfile.TemporaryDirectory() as folder:
            self.write_voice(file := Path(folder) / self.voice.file_name)
            yield file

    def write_voice(self, file: Path) -> None:
        self.voice.export(self.agent.actor.shift(), file, self._sample)

    @functools.cached_property
    def _noises(self) -> tuple[Array, Array]:
        return self.material.noises(self.voice)

    def _exam(self) -> exam.Exam:
        texts = self.material.splits.test
        return exam.Exam(self.voice, texts, self._noises[1], self.options.test_snr)

    def _score(self, text: str, seed: int, actions: Array) -> Array:
        """Speak, and give each step the mean reward of the frames that it made."""
        takes = [self._line(text).render(each) for each in actions]
        batch = AudioBatch(
            audio=padded([take.audio for take in takes]),
            reference=padded([take.reference for take in takes]),
            lengths=np.array([len(take.audio) for take in takes]),
            sample_rate=self.voice.sample_rate,
            hop=self.voice.hop,
            text=text,
            language=self.voice.language,
            noise=self._noises[0],
            seed=seed,
            actions=actions,
        )
        pairs = zip(takes, self.run.reward(batch), strict=True)
        return np.stack(
            [_by_step(take.steps, rewards, actions.shape[1]) for take, rewards in pairs]
        )

    def _judge(self) -> Recogniser:
        return Recogniser(self.options.judge, self.run.device)

    def _require_fair(self, judge: Recogniser) -> None:
        """Sentences and judge must suit the voice's language, and the judge be no reward."""
        options, language = self.options, self.voice.language
        if language != "en" and options.data is None:
            raise rlkernel.InputError(
                f"the language of {options.voice} is {language!r}, and the default sentences are "
                "English; give a file of sentences in its language: trainer.data=FILE"
            )
        for label, term in self.run.config.rewards.items():
            reward = term.instance
            if isinstance(reward, WordErrors) and reward.name_for(language) == options.judge:
                raise rlkernel.InputError(
                    f"rewards.{label} uses {options.judge}, which therefore cannot judge the "
                    "result; choose another trainer.judge"
                )
        judge.require_language(language)


def _by_step(steps: Array, rewards: Array, count: int) -> Array:
    totals = np.bincount(steps, rewards[: len(steps)], count)
    return np.asarray(totals / np.maximum(1, np.bincount(steps, minlength=count)))
