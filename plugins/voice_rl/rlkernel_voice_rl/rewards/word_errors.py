import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.metrics import wer
from rlkernel_voice_rl.metrics.asr import ASRModel


@attrs.define
class WordErrors:
    """Minus an ASR model's word error rate (WER), or outside English its character error rate.

    Where the text is not known, it is the transcript of the clean reference.
    """

    recogniser: rlkernel.NameOrPath | None = None
    """A CTC or Whisper ASR model. By default wav2vec2-base-960h for English, else whisper-tiny."""
    snr: float | None = None
    """Mix a voice with the trainer's noise at this SNR, in dB. By default, there is no noise."""
    likelihood: bool = False
    """Score the text's log probability per token, which any change in the audio moves, and not the
    WER. This needs a Whisper model, by default whisper-tiny."""

    _model: ASRModel | None = attrs.field(init=False, default=None)

    def name_for(self, language: str) -> str:
        is_ctc = language == "en" and not self.likelihood
        return self.recogniser or (
            "facebook/wav2vec2-base-960h" if is_ctc else "openai/whisper-tiny"
        )

    @rlkernel.hookimpl
    def compute_reward(self, run: rlkernel.Run, batch: AudioBatch) -> Array:
        rate, language = batch.sample_rate, batch.language
        if self._model is None:  # Not in on_start: which model depends on the voice's language.
            self._model = ASRModel(self.name_for(language), run.device)
            self._model.require_language(language)
        if batch.text is None:
            expected = self._model.transcribe([clean for _, clean in batch.pairs()], rate, language)
        else:
            expected = [batch.text] * len(batch.audio)
        clips = [self._asr_input(clip, batch) for clip in batch.clips()]
        if self.likelihood:
            said = zip(clips, expected, strict=True)
            return np.array([self._model.log_likelihood(x, rate, language, t) for x, t in said])
        pairs = zip(expected, self._model.transcribe(clips, rate, language, expected), strict=True)
        edits, counts = np.transpose([wer.count_errors(*pair, language) for pair in pairs])
        return np.asarray(-edits / counts)

    def _asr_input(self, clip: Array, batch: AudioBatch) -> Array:
        speech = noise.concatenate([clip], batch.sample_rate, gap=0.1)
        if self.snr is None or batch.noise is None:
            return speech
        rng = np.random.default_rng(batch.seed)
        return noise.add_noise(speech, batch.noise, batch.sample_rate, self.snr, rng)


def require_other_model(run: rlkernel.Run, judge: str, language: str) -> None:
    """Check that no reward uses the ASR model that judges the result."""
    for label, term in run.config.rewards.items():
        if isinstance(term.instance, WordErrors) and term.instance.name_for(language) == judge:
            raise rlkernel.InputError(
                f"rewards.{label} uses {judge}, which therefore cannot judge the result; "
                "choose another trainer.judge"
            )
