"""The supervised loss and weight averaging, for the warm start and for RL's control."""

from collections.abc import Sequence

import numpy as np
import torch

from rlkernel_voice_rl.enhancing.bands import Spectrogram
from rlkernel_voice_rl.enhancing.bases.network import Network
from rlkernel_voice_rl.enhancing.data.clips import Clip

_COMPRESSION = 0.3
_SDR_WEIGHT = 0.05


def loss(network: Network, clips: Sequence[Clip]) -> torch.Tensor:
    """Return the mean loss over clips. Only clips of one length are batched, so none is padded."""
    losses = []
    for length in sorted({len(clip.noisy) for clip in clips}):
        alike = [clip for clip in clips if len(clip.noisy) == length]
        noisy = torch.from_numpy(np.stack([clip.noisy for clip in alike]))
        clean = torch.from_numpy(np.stack([clip.reference() for clip in alike]))
        losses.append(_losses(network, Spectrogram.of(noisy), Spectrogram.of(clean)))
    return torch.cat(losses).mean()


def output_loss(output: Spectrogram, clean: Spectrogram) -> torch.Tensor:
    """Return a loss of the same two terms for one enhanced clip, which need not come of a mask."""
    given, wanted = ((each.power() + 1e-12) ** (_COMPRESSION / 2) for each in (output, clean))
    error = (given - wanted).square().sum() / wanted.square().sum()
    shared = (output.values * clean.values.conj()).real.sum().square()
    return error - _SDR_WEIGHT * _si_sdr(
        shared / (output.power().sum() * clean.power().sum() + 1e-12)
    )


def _si_sdr(share: torch.Tensor) -> torch.Tensor:
    return 10 * torch.log10((share + 0.01) / (1.001 - share))


def _losses(network: Network, noisy: Spectrogram, clean: Spectrogram) -> torch.Tensor:
    """Return each clip's error in compressed magnitudes, less a little of its SI-SDR in dB."""
    logits, _ = network(noisy.band_power())
    gains, over = noisy.to_bins(logits.sigmoid()) + 1e-6, (-2, -1)
    noisy_power, clean_power = noisy.power(), clean.power()
    given, wanted = ((each + 1e-12) ** (_COMPRESSION / 2) for each in (noisy_power, clean_power))
    error = (gains**_COMPRESSION * given - wanted).square().sum(over)
    scale = wanted.square().sum(over) + 0.1 * given.square().sum(over)
    # The window keeps energy, so the ratio can be taken on spectra, with no inverse transform.
    shared = (gains * (noisy.values * clean.values.conj()).real).sum(over).square()
    share = shared / ((gains.square() * noisy_power).sum(over) * clean_power.sum(over) + 1e-12)
    return error / scale - _SDR_WEIGHT * _si_sdr(share)


@torch.no_grad()
def update_ema(average: Network, learner: Network, steps: int) -> None:
    """Update an exponential moving average (EMA) over about the last tenth of the steps.

    That does the work of a falling rate with no end in view, so the control is as good as it can
    be at whichever checkpoint turns out the best.
    """
    for mean, weights in zip(average.parameters(), learner.parameters(), strict=True):
        mean.lerp_(weights, min(1.0, 20 / (steps + 19)))
