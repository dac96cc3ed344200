"""The voice trainer. It supplies sentences and their rewards to ``rl/policy_gradient.py``."""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlkernel
import rlkernel.torch
from rlkernel_voice_rl.arrays import Array, padded
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.reward_results import with_rewards
from rlkernel_voice_rl.rewards.intelligibility import Intelligibility
from rlkernel_voice_rl.rewards.word_errors import WordErrors
from rlkernel_voice_rl.rl.actor import Choice
from rlkernel_voice_rl.rl.policy_gradient import PolicyGradient, RewardFunction
from rlkernel_voice_rl.tuning import evaluation
from rlkernel_voice_rl.tuning.dataset import Dataset
from rlkernel_voice_rl.tuning.options import VoiceOptions

_CACHED_LINES = 512
_SAMPLE_FILE, _SAMPLE_SENTENCES = "sentences.json", 64


class VoiceTrainer:
    """Tunes a voice. An opened run loads its data only if needed: speaking needs none."""

    next_command = 'rlkernel voice say {directory} "Mind the gap." --original --out said.wav'

    def __init__(self, options: VoiceOptions, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        # First, so that a mistake in either is found before the voice loads.
        dataset, asr = (self.dataset, self._asr()) if run.training else (None, None)
        self.voice = options.model.instance.load(options.voice, options.speaker)
        run.pin("trainer.voice", self.voice.digest, options.voice)
        self.agent = PolicyGradient(options, run, self.voice.sizes)
        self._line = functools.lru_cache(_CACHED_LINES)(self.voice.prepare)
        self._sample: list[str] = []  # Checkpointed, so that exporting needs no data file.
        if dataset and asr:
            self._sample = dataset.splits.train[:_SAMPLE_SENTENCES]
            self._check_evaluation(asr)
            self.agent.actor.calibrate([self._line(t).choice for t in dataset.splits.validation])

    @functools.cached_property
    def dataset(self) -> Dataset:
        return Dataset.read(self.options, self.run)

    def update(self) -> int:
        run, texts = self.run, self.dataset.splits.train
        rng = rlkernel.derive_rng(run.seed, run.step, run.rank, "speech")
        indices = rng.integers(len(texts), size=self.options.batch_size)
        clips = (self._clip(texts[index], int(rng.integers(2**32))) for index in indices)
        return self.agent.update(clips, rng, run.progress)

    def validate(self) -> float:
        """Return the mean reward of a fixed sample of actions, less the weighted losses.

        The untrained policy's mean actions make the reference itself, so they would always win.
        """
        scores = []
        for seed, text in enumerate(rlkernel.track(self.dataset.splits.validation, "Validating")):
            choice = self._line(text).choice
            noise = rlkernel.derive_rng(text).standard_normal((1, *choice.std.shape), np.float32)
            rewards = self._score(text, seed, self.agent.act(choice) + noise * choice.std)
            scores.append(rewards.mean() - self.agent.penalty(choice))
        return float(np.mean(scores))

    def shrink(self) -> bool:
        """Stop caching encoded sentences and references. What is learned does not change."""
        if self._line.cache_info().maxsize == 1:
            return False
        self._line = functools.lru_cache(1)(self.voice.prepare)
        return True

    def save(self, directory: Path) -> None:
        rlkernel.torch.save_snapshot(
            directory, self.agent.state_dict(), [self.agent.adam.optimizer]
        )
        (directory / _SAMPLE_FILE).write_text(json.dumps(self._sample), "utf-8")

    def load(self, directory: Path) -> None:
        weights = rlkernel.torch.load_snapshot(directory, [self.agent.adam.optimizer])
        self.agent.load_state_dict(weights)
        self._sample = json.loads((directory / _SAMPLE_FILE).read_bytes())

    def export(self, directory: Path) -> None:
        file = directory / self.voice.file_name
        self.write_voice(file)
        self._evaluator().write_clips(file, directory / "clips")

    def evaluate(self) -> list[rlkernel.Result]:
        self._check_evaluation(asr := self._asr())
        evaluator = self._evaluator()
        message = f"{asr.name} transcribes {len(evaluator.texts)} test sentences from each system"
        self.run.log.info("exam", message=message)
        texts, speech, batches = evaluator.texts, {}, {}
        with self.exported() as tuned:
            for system, file in [("untrained", None), ("trained", tuned)]:
                speech[system], references = self.voice.speak(texts, file), None
                if self.run.config.rewards and hasattr(self.voice, "references"):
                    references = self.voice.references(texts, file)
                batches[system] = evaluator.batches(
                    speech[system], references or speech["untrained"]
                )
        results = evaluator.results(speech["untrained"], speech["trained"], asr)
        return with_rewards(results, self.run, batches, (Intelligibility, WordErrors))

    @contextlib.contextmanager
    def exported(self) -> Iterator[Path]:
        """Export the tuned voice to a temporary file, and yield its path."""
        with tempfile.TemporaryDirectory() as folder:
            self.write_voice(file := Path(folder) / self.voice.file_name)
            yield file

    def write_voice(self, file: Path) -> None:
        self.voice.export(self.agent.actor.shift(), file, self._sample)

    @functools.cached_property
    def _noises(self) -> tuple[Array, Array]:
        return self.dataset.noises(self.voice)

    def _evaluator(self) -> evaluation.Evaluator:
        texts = self.dataset.splits.test
        return evaluation.Evaluator(self.voice, texts, self._noises[1], self.options.test_snr)

    def _clip(self, text: str, seed: int) -> tuple[Choice, RewardFunction]:
        return self._line(text).choice, functools.partial(self._score, text, seed)

    def _score(self, text: str, seed: int, actions: Array) -> Array:
        """Synthesise each sample, and give each step the mean reward of the frames it made."""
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

    def _asr(self) -> ASRModel:
        return ASRModel(self.options.judge, self.run.device)

    def _check_evaluation(self, asr: ASRModel) -> None:
        """Check that the data and the ASR model suit the language, and that no reward uses it."""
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
        asr.require_language(language)


def _by_step(steps: Array, rewards: Array, count: int) -> Array:
    totals = np.bincount(steps, rewards[: len(steps)], count)
    return np.asarray(totals / np.maximum(1, np.bincount(steps, minlength=count)))
