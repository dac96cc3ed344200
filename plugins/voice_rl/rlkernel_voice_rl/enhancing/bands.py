"""Audio as frames of bands, which mean the same at any sample rate."""

import functools
from typing import Self

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array

RATE = 16_000
"""Of the audio that an enhancer is trained and judged on."""
HOP = 256
BANDS = 80

# In Hz. The lower half are single bins, which tell a deep voice's harmonics from the noise between.
_CENTRES = np.r_[np.linspace(0, 1250, 40, endpoint=False), np.geomspace(1250, RATE / 2, 40)]


@attrs.frozen(eq=False)
class Spectrogram:
    values: torch.Tensor
    """``(..., frames, bins)``, complex."""
    rate: int
    samples: int

    @classmethod
    def of(cls, audio: torch.Tensor, rate: int = RATE) -> Self:
        """``audio`` is ``(samples,)`` or ``(B, samples)``."""
        hop, window = _framing(rate)
        # Whole hops, or the last samples would lie only under a window's vanishing edge.
        whole = torch.nn.functional.pad(audio, (0, -audio.shape[-1] % hop))
        values = torch.stft(
            whole, 2 * hop, hop, window=window, pad_mode="constant", return_complex=True
        )
        return cls(values.mT, rate, audio.shape[-1])

    def power(self) -> torch.Tensor:
        return self.values.real.square() + self.values.imag.square()

    def band_power(self) -> torch.Tensor:
        """``(..., frames, bands)``"""
        heard = torch.from_numpy(_frequencies(self.rate) <= RATE / 2)
        return self.power() @ (_triangles(self.rate) * heard).T

    def spread(self, gains: torch.Tensor) -> torch.Tensor:
        """From bands to bins. All that lies above the top band takes its gain."""
        return gains @ _triangles(self.rate)

    def audio(self, gains: torch.Tensor) -> torch.Tensor:
        """The audio, with gains for each frame and band applied."""
        hop, window = _framing(self.rate)
        values = (self.values * self.spread(gains)).mT
        return torch.istft(values, 2 * hop, hop, window=window, length=self.samples)


@functools.cache
def _framing(rate: int) -> tuple[int, torch.Tensor]:
    hop = max(1, round(HOP * rate / RATE))
    return hop, torch.hann_window(2 * hop).sqrt()


def _frequencies(rate: int) -> Array:
    return np.fft.rfftfreq(2 * _framing(rate)[0], 1 / rate)


@functools.cache
def _triangles(rate: int) -> torch.Tensor:
    """``(bands, bins)``. Each bin's weights sum to one."""
    rows = [np.interp(_frequencies(rate), _CENTRES, peak) for peak in np.eye(BANDS)]
    return torch.from_numpy(np.stack(rows)).float()
