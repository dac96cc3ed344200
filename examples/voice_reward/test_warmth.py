import numpy as np
from rlkernel_warmth import warmth

from rlkernel_voice_rl import AudioBatch


def test_a_low_tone_is_warm_and_neither_a_high_one_nor_silence_is():
    tones = np.sin(2 * np.pi * np.outer([200, 2000, 0], np.arange(8000)) / 16_000)
    batch = AudioBatch(audio=tones, lengths=np.full(3, 8000), sample_rate=16_000, hop=256)
    scores = warmth(batch)
    assert scores.shape == batch.shape
    assert scores.mean(1).round(1).tolist() == [1, 0, 0]
