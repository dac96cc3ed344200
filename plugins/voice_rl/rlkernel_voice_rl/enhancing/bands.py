"""The STFT and a filterbank whose bands have the same frequencies at any sample rate."""

import functools
from typing import Self

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array

RATE = 16_000
"""The sample rate at which an enhancer is trained and evaluated."""
HOP = 256
BANDS = 80
MAX_GAIN = 4.0

# In Hz. The lower half are single bins, which tell a deep voice's harmonics from the noise between.
_CENTRES = np.r_[np.linspace(0, 1250, 40, endpoint=False), np.geomspace(1250, RATE / 2, 40)]


@attrs.frozen(eq=False)
class Spectrogram:
    values: torch.Tensor
    """The complex STFT, ``(..., frames, bins)``."""
    rate: int
    samples: int

    @classmethod
    def of(cls, audio: torch.Tensor, rate: int = RATE) -> Self:
        """Transform ``audio``, which is ``(samples,)`` or ``(B, samples)``."""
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
        """Return the power in each band, ``(..., frames, bands)``."""
        heard = torch.from_numpy(_frequencies(self.rate) <= RATE / 2)
        return self.power() @ (_filterbank(self.rate) * heard).T

    def to_bins(self, gains: torch.Tensor) -> torch.Tensor:
        """Interpolate gains from bands to bins. Bins above the top band take its gain."""
        return gains @ _filterbank(self.rate)

    def audio(self, gains: torch.Tensor) -> torch.Tensor:
        """Apply a gain to each frame and band, and invert the STFT."""
        return attrs.evolve(self, values=self.values * self.to_bins(gains)).inverse()

    def inverse(self) -> torch.Tensor:
        hop, window = _framing(self.rate)
        return torch.istft(self.values.mT, 2 * hop, hop, window=window, length=self.samples)


def curves(action: torch.Tensor, knots: int) -> torch.Tensor:
    """Interpolate an action of ``(1, curves × knots)`` to ``(curves, BANDS)``."""
    points = action.view(1, -1, knots)
    return torch.nn.functional.interpolate(points, BANDS, mode="linear", align_corners=True)[0]


@functools.cache
def _framing(rate: int) -> tuple[int, torch.Tensor]:
    hop = max(1, round(HOP * rate / RATE))
    return hop, torch.hann_window(2 * hop).sqrt()


def _frequencies(rate: int) -> Array:
    return np.fft.rfftfreq(2 * _framing(rate)[0], 1 / rate)


@functools.cache
def _filterbank(rate: int) -> torch.Tensor:
    """Build triangular filters, ``(bands, bins)``. Each bin's weights sum to one."""
    rows = [np.interp(_frequencies(rate), _CENTRES, peak) for peak in np.eye(BANDS)]
    return torch.from_numpy(np.stack(rows)).float()
