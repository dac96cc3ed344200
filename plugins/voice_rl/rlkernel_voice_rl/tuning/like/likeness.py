"""What a run takes from a recording: targets for its rewards, and a filter for its tone colour."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
import safetensors.numpy

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import alignment, colour, spectra
from rlkernel_voice_rl.metrics import speaker, wer
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.splits import Split, spread
from rlkernel_voice_rl.tuning.like.manner import Manner
from rlkernel_voice_rl.tuning.like.recording import Recording
from rlkernel_voice_rl.voices.voice import Voice

_FILE = "likeness.safetensors"
_SHORTEST_PAUSE = 0.05
_SENTENCES = 24


@attrs.frozen(eq=False)
class Likeness:
    """All that checkpoints keep of a recording. Neither its sound nor its words are in it."""

    weight: Array
    bias: Array
    spectrum: Array
    """The recording's long-term spectrum, for the baseline."""
    embedding: Array | None = None
    """The speaker's, to evaluate against, if the extra ``speaker`` was installed."""

    @classmethod
    def take(
        cls,
        recording: Recording,
        run: rlkernel.Run,
        voice: Voice,
        asr: ASRModel,
        splits: Split[str],
        spoken: Callable[[str], str],
    ) -> Self:
        """Measure a recording, and add its targets to the run's rewards."""
        if "pauses" not in voice.stage_sizes:
            raise rlkernel.InputError("trainer.like needs a Piper voice")
        file, texts = recording.file, spread([*splits.train], _SENTENCES)
        said = [*map(spoken, texts)]
        with rlkernel.progress(f"Measuring {file.name}"):
            manner = Manner.measure(recording, voice, asr, said)
        _ask(run, "pitch", {"semitones": manner.semitones, "range": manner.range}, file)
        # A pause is learnt and tested only where the sentences have its mark.
        kinds = _marks(voice, splits.train) & _marks(voice, splits.test)
        pauses = {k: max(v, _SHORTEST_PAUSE) for k, v in manner.pauses.items() if k in kinds}
        reward = _ask(run, "pauses", pauses, file)
        if voice.language not in wer.UNSPACED:
            pace = manner.words_per_minute(voice, texts, said, reward.targets if reward else {})
            _ask(run, "speaking_rate", {"words_per_minute": round(pace)}, file)
        whole = np.concatenate(recording.passages)
        embedding = speaker.embedding(whole, recording.rate) if speaker.is_installed() else None
        spectrum = spectra.long_term_spectrum(recording.passages)
        return cls(manner.colour.weight, manner.colour.bias, spectrum, embedding)

    @classmethod
    def load(cls, directory: Path) -> Self | None:
        file = directory / _FILE
        return cls(**safetensors.numpy.load(file.read_bytes())) if file.exists() else None

    def save(self, directory: Path) -> None:
        known = attrs.asdict(self, filter=lambda _, each: each is not None)
        arrays = {name: np.ascontiguousarray(each) for name, each in known.items()}
        (directory / _FILE).write_bytes(safetensors.numpy.save(arrays))

    def shifts(self, strength: float) -> dict[str, Shift]:
        """Return the filter, as one more of the shifts that a voice exports."""
        return {"colour": Shift(self.weight * strength, self.bias * strength)} if strength else {}

    def filtered(self, clip: Array, rate: int, strength: float) -> Array:
        return colour.filtered(clip, rate, self.weight * strength, self.bias * strength)

    def results(
        self, untrained: Sequence[Array], trained: Sequence[Array], rate: int
    ) -> list[rlkernel.Result]:
        """Measure how like the speaker each voice is, by a model that nothing was fitted to."""
        if self.embedding is None or not speaker.is_installed():
            return []
        equalised = spectra.with_spectrum(untrained, self.spectrum)
        systems, scores = {"untrained": untrained, "equaliser": equalised, "trained": trained}, {}
        for system, clips in systems.items():
            found = np.stack([speaker.embedding(clip, rate) for clip in clips])
            scores[system] = rlkernel.Score.of_mean(found @ self.embedding, better="higher")
        return rlkernel.compare("speaker cosine to the recording", scores)


def _ask(run: rlkernel.Run, use: str, measured: Mapping[str, float], file: Path) -> Any:
    """Give a reward the measured targets that the user has not set, and return it."""
    rewards = run.config.rewards
    term = next((each for each in rewards.values() if each.use == use), None)
    targets = {k: round(v, 2) for k, v in measured.items() if not term or k not in term.given}
    if not targets:
        return term and term.instance
    term = term or rlkernel.resolve("rewards", use)
    overrides = " ".join(f"rewards.{term.label}.{k}={each:g}" for k, each in targets.items())
    try:
        reward = attrs.evolve(term.instance, **targets)
    except ValueError as error:
        raise rlkernel.InputError(
            f"trainer.like: {file} needs {overrides}, but {error}; choose a trainer.voice that is "
            "nearer to the speaker, or set that target yourself"
        ) from None
    rewards[term.label] = attrs.evolve(term, instance=reward)
    run.log.info("like", message=f"From {file.name}: {overrides}")
    return reward


def _marks(voice: Voice, texts: Sequence[str]) -> set[str]:
    return {kind for text in texts for kind, _ in alignment.marks(voice.phoneme_symbols(text))}
