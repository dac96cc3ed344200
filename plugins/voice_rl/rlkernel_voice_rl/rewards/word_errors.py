import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.judges import transcripts
from rlkernel_voice_rl.judges.recogniser import Recogniser


@attrs.define
class WordErrors:
    """Minus the share of words, or outside English of characters, that a recogniser gets wrong.

    Where the text is not known, it is what the recogniser hears in the clean reference.
    """

    recogniser: rlkernel.NameOrPath | None = None
    """A CTC or Whisper model. By default wav2vec2-base-960h for English, else whisper-tiny."""
    snr: float | None = None
    """Listen to a voice in the trainer's noise, this many dB above it. By default, in quiet."""

    _model: Recogniser | None = attrs.field(init=False, default=None)

    def name_for(self, language: str) -> str:
        english = language == "en"
        return self.recogniser or (
            "facebook/wav2vec2-base-960h" if english else "openai/whisper-tiny"
        )

    @rlkernel.hookimpl
    def compute_reward(self, run: rlkernel.Run, batch: AudioBatch) -> Array:
        rate, language = batch.sample_rate, batch.language
        if self._model is None:  # Not in on_start: which model depends on the voice's language.
            self._model = Recogniser(self.name_for(language), run.device)
            self._model.require_language(language)
        if batch.text is None:
            said = self._model.transcribe([clean for _, clean in batch.pairs()], rate, language)
        else:
            said = [batch.text] * len(batch.audio)
        clips = [self._as_heard(clip, batch) for clip in batch.clips()]
        pairs = zip(said, self._model.transcribe(clips, rate, language, said), strict=True)
        edits, counts = np.transpose([transcripts.mistakes(*pair, language) for pair in pairs])
        return np.asarray(-edits / counts)

    def _as_heard(self, clip: Array, batch: AudioBatch) -> Array:
        speech = noise.in_a_row([clip], batch.sample_rate, gap=0.1)
        if self.snr is None or batch.noise is None:
            return speech
        generator = np.random.default_rng(batch.seed)
        return noise.with_noise(speech, batch.noise, batch.sample_rate, self.snr, generator)
