"""Speech enhancement as a Gymnasium env."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array, fix_length
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.enhancing.bands import BANDS, HOP, MAX_GAIN, Spectrogram
from rlkernel_voice_rl.enhancing.data.clips import SAMPLES, Clip
from rlkernel_voice_rl.enhancing.data.corpus import Corpus

_FRAMES = SAMPLES // HOP + 1


class EnhanceEnv(gymnasium.Env[Array, Array]):
    """A one-step env: observe a noisy clip, and choose a gain for each frame and band.

    The observation is two seconds of audio, and ``info["samples"]`` of it are not padding. The
    reward is the mean over the real frames of the enhanced clip. ``reset`` takes a clip of one's
    own as ``options["clip"]``, to try several actions on it.
    """

    def __init__(self, corpus: Corpus, reward: Callable[[AudioBatch], Array]) -> None:
        self.corpus, self._reward = corpus, reward
        self.observation_space = gymnasium.spaces.Box(-1, 1, (SAMPLES,), np.float32)
        self.action_space = gymnasium.spaces.Box(0, MAX_GAIN, (_FRAMES, BANDS), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._clip: Clip = (options or {}).get("clip") or self.corpus.training.draw(self.np_random)
        self._seed = int(self.np_random.integers(2**32))
        return _observation(self._clip.noisy), {"samples": len(self._clip.noisy)}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        clip = self._clip
        noisy = Spectrogram.of(torch.from_numpy(clip.noisy))
        gains = torch.tensor(action[: len(noisy.values)], dtype=torch.float32)
        audio = noisy.audio(gains).numpy()
        batch = clip.batch(audio, self._seed, gains.numpy())
        return _observation(audio), float(self._reward(batch).mean()), True, False, {}


def _observation(audio: Array) -> Array:
    shown = fix_length(audio, SAMPLES)
    return shown / max(1.0, float(np.abs(shown).max()))
