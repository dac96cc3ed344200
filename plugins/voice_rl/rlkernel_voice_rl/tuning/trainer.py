"""The voice trainer. It gives sentences to ``stages.py``, and exports and evaluates the result."""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.lexicon import Lexicon, build_in
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.rewards.intelligibility import Intelligibility
from rlkernel_voice_rl.rewards.pauses import Pauses
from rlkernel_voice_rl.rewards.scoring import reward_scores
from rlkernel_voice_rl.rewards.speaking_rate import SpeakingRate
from rlkernel_voice_rl.rewards.style import StyleReward
from rlkernel_voice_rl.rewards.word_errors import WordErrors
from rlkernel_voice_rl.tuning import checks, knobs, targets
from rlkernel_voice_rl.tuning.calibration import Calibration
from rlkernel_voice_rl.tuning.dataset import Dataset
from rlkernel_voice_rl.tuning.evaluation import Evaluator
from rlkernel_voice_rl.tuning.like.likeness import Likeness
from rlkernel_voice_rl.tuning.like.recording import Recording
from rlkernel_voice_rl.tuning.options import VoiceOptions
from rlkernel_voice_rl.tuning.stages import Stages, added
from rlkernel_voice_rl.voices.voice import Voice, with_defaults

_SAMPLE_FILE, _SAMPLE_SENTENCES = "sentences.json", 64
_REWARD_SENTENCES = 24  # For the rewards' rows, unless the verdict is on those.
_MAX_UNGUARDED_SPEED = 1.25


class VoiceTrainer:
    """Tunes a voice. An opened run loads its data only if needed: speaking needs none."""

    next_command = 'rlkernel voice say {directory} "Mind the gap." --original --out said.wav'

    def __init__(self, options: VoiceOptions, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        if run.training:  # First, so that a mistake in these is found before the voice loads.
            checks.require_style(options, run)
            _ = self.dataset, Lexicon.read(options.lexicon)
        self.voice = with_defaults(options.model.instance.load(options.voice, options.speaker))
        run.pin("trainer.voice", self.voice.digest, options.voice)
        self._likeness: Likeness | None = None
        if run.training and options.like and not run.pinned("trainer.like"):
            self._likeness = self._measure(options.like)  # First, since it adds rewards.
            checks.require_style(options, run)
        self.stages = Stages(options, run, self.voice, self.spoken, lambda: self._noises[0])
        self._sample: list[str] = []  # Checkpointed, so that exporting needs no data file.
        if run.training:
            splits = self.dataset.splits
            run.pin("trainer.lexicon", self.lexicon.digest(), options.lexicon)
            self._sample = [*map(self.spoken, splits.train[:_SAMPLE_SENTENCES])]
            checks.require_marks(run, self.voice, splits.train, "training")
            self._check_evaluation()
            if options.goal == "style":
                checks.require_pace_in_reach(run, self.stages, splits.train)
            self.stages.scale_actors(splits.validation)

    @functools.cached_property
    def dataset(self) -> Dataset:
        return Dataset.read(self.options, self.run)

    @functools.cached_property
    def lexicon(self) -> Lexicon:
        lexicon = Lexicon.read(self.options.lexicon)
        lexicon.require_speakable(self.voice)
        return lexicon

    def spoken(self, text: str) -> str:
        return self.lexicon.apply(text)

    def update(self) -> int:
        texts = self.dataset.splits.train
        return sum(self.stages.update(stage, texts) for stage in self.stages.learning)

    def validate(self) -> float:
        texts = rlkernel.track(self.dataset.splits.validation, "Validating")
        scores = [
            sum(self.stages.validate(stage, text, seed) for stage in self.stages.learning)
            for seed, text in enumerate(texts)
        ]
        if self._is_calibrated:  # Here, since only a validated model is exported.
            calibration = Calibration(self.stages, self.dataset.splits.train, self._heard)
            self.stages.corrections = calibration.corrections()
        return float(np.mean(scores))

    @property
    def untrained_may_win(self) -> bool:
        """A few sentences may suit the original by chance, and their score ignores calibration."""
        return not self._is_calibrated

    @property
    def _is_calibrated(self) -> bool:
        rewards = (term.instance for term in self.run.config.rewards.values())
        return self.options.goal == "style" and any(isinstance(r, StyleReward) for r in rewards)

    def shrink(self) -> bool:
        return self.stages.shrink()

    def save(self, directory: Path) -> None:
        self.stages.save(directory)
        if self._likeness:
            self._likeness.save(directory)
        (directory / _SAMPLE_FILE).write_text(json.dumps(self._sample), "utf-8")

    def load(self, directory: Path) -> None:
        self.stages.load(directory)
        self._likeness = Likeness.load(directory)
        self._sample = json.loads((directory / _SAMPLE_FILE).read_bytes())

    def export(self, directory: Path) -> None:
        file = directory / self.voice.file_name
        built = build_in(self.lexicon, self.voice)
        self.write_voice(file, voice=built.voice)
        self._new_evaluator().write_clips(file, directory / "clips", in_noise=self._is_for_noise)
        if built.left_out:
            self.run.log.warning("entries_left_out", message=built.warning)

    @contextlib.contextmanager
    def exported(self, without: Sequence[str] = ()) -> Iterator[Path]:
        """Export the tuned voice to a temporary folder, and yield its file's path."""
        with tempfile.TemporaryDirectory() as folder:
            self.write_voice(file := Path(folder, self.voice.file_name), without)
            yield file

    def write_voice(
        self, file: Path, without: Sequence[str] = (), voice: Voice | None = None
    ) -> None:
        """Write the tuned voice. The stages in ``without`` stay as they were in the original.

        ``voice`` is the original with a lexicon built in.
        """
        every = added(self.stages.shifts(), self.stages.corrections)
        shifts = {k: each for k, each in every.items() if k not in without}
        if self._likeness and "sound" not in without:
            shifts |= self._likeness.shifts(self.options.tone_colour)
        (voice or self.voice).export_stages(shifts, file, self._sample)

    def evaluate(self) -> list[rlkernel.Result]:
        self._check_evaluation()
        evaluator, terms = self._new_evaluator(), list(self.run.config.rewards.values())
        rows: list[rlkernel.Result] = []
        with self.exported() as tuned:
            if self.options.goal == "style":
                for term in [each for each in terms if isinstance(each.instance, StyleReward)]:
                    rows += targets.results(term.instance, self._readings(term, evaluator, tuned))
                    terms.remove(term)  # Its target's rows say more than its score would.
            if self._is_for_noise:
                rows += evaluator.in_noise(tuned, self._asr)
            has_target = bool(rows) and (
                self.options.goal == "style"
                or any(isinstance(t.instance, Intelligibility | WordErrors) for t in terms)
            )
            if self._likeness:
                speech = evaluator.read().clips, evaluator.read(tuned).clips
                rows += self._likeness.results(*speech, self.voice.sample_rate)
            if self._has_guards(evaluator, tuned):
                rows += evaluator.first(self.options.guard_sentences).guards(tuned, self._asr)
            scored = evaluator.first(_REWARD_SENTENCES if has_target else None)
            scores = reward_scores(self.run, self._batches(scored, tuned), terms) if terms else {}
        headline = rows[0].measure if has_target else None
        return self.dataset.splits.labelled(self.run.closing_table(rows, scores, headline=headline))

    def _heard(self, clip: Array) -> Array:
        if not self._likeness:
            return clip
        return self._likeness.filtered(clip, self.voice.sample_rate, self.options.tone_colour)

    def _measure(self, file: Path) -> Likeness:
        """Take a style from a recording. That is done once, so the run never needs it again."""
        recording = Recording.read(file, self.voice.sample_rate)
        self.run.pin("trainer.like", rlkernel.digest([file]), file)
        splits = self.dataset.splits
        return Likeness.take(recording, self.run, self.voice, self._asr, splits, self.spoken)

    @property
    def _tuned_stages(self) -> set[str]:
        return {*self.stages.shifts(), *(stage.name for stage in self.stages.learning)}

    @property
    def _keeps_sound(self) -> bool:
        return self._tuned_stages <= {"pace", "pauses"}

    def _has_guards(self, evaluator: Evaluator, tuned: Path) -> bool:
        if self.options.guards is not None:
            return self.options.guards
        if self._keeps_sound:
            return "pace" in self._tuned_stages and evaluator.speed(tuned) > _MAX_UNGUARDED_SPEED
        return True

    @property
    def _is_for_noise(self) -> bool:
        return self.options.goal == "noise" or any(
            isinstance(each, Intelligibility)
            or (isinstance(each, WordErrors) and each.snr is not None)
            for each in (term.instance for term in self.run.config.rewards.values())
        )

    @functools.cached_property
    def _noises(self) -> tuple[Array, Array]:
        return self.dataset.noises(self.voice)

    def _new_evaluator(self) -> Evaluator:
        texts, snr = self.dataset.splits.test, self.options.test_snr
        return Evaluator(self.voice, texts, lambda: self._noises[1], snr, self.lexicon)

    def _readings(
        self, term: rlkernel.Component[StyleReward], evaluator: Evaluator, tuned: Path
    ) -> dict[str, targets.Reading]:
        """Read with both voices, and with the original at the settings nearest to one reward."""
        if "pace" not in self.voice.stage_sizes:
            return {"untrained": evaluator.read(), "trained": evaluator.read(tuned)}
        reward = term.instance
        if isinstance(reward, Pauses) and self._keeps_sound and not self.options.test_data:
            evaluator = evaluator.enough_for(reward.targets)
        read = evaluator.time if isinstance(reward, SpeakingRate) else evaluator.read
        texts = self.dataset.splits.validation
        best = knobs.nearest(term.instance, self.voice, texts, [*map(self.spoken, texts)])
        message = (
            f"The best knobs for {term.label} are {best.noise:g} times the voice's noise_scale and "
            f"{best.length:.2f} times its length_scale"
        )
        self.run.log.info("knobs", message=message)
        return {"untrained": read(), "best knobs": read(None, best), "trained": read(tuned)}

    def _batches(self, evaluator: Evaluator, tuned: Path) -> dict[str, list[AudioBatch]]:
        with self.exported(without=["sound"]) as timed:
            return {
                "untrained": evaluator.batches(None, None),
                "trained": evaluator.batches(tuned, timed),
            }

    @functools.cached_property
    def _asr(self) -> ASRModel:
        asr = ASRModel(self.options.judge, self.run.device, quantised=True)
        asr.require_language(self.voice.language)
        return asr

    def _check_evaluation(self) -> None:
        checks.require_measures(self.options, self.run, self.voice)
        checks.require_marks(self.run, self.voice, self.dataset.splits.test, "test")
        if self._is_for_noise or self.options.guards or not self._keeps_sound:
            _ = self._asr
