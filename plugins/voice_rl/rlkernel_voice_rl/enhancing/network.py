"""The enhancer: a mask that supervision trains, and the controls by which RL steers it."""

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing.bands import BANDS, Spectrogram
from rlkernel_voice_rl.rl.actor import Choice

_WIDTH = 128
_KNOTS = 8
_EXPLORATION = np.repeat([0.5, 0.2, 0.25], _KNOTS).astype(np.float32)
MOST_GAIN = 4.0

SIZES = _WIDTH, len(_EXPLORATION)
"""The features in a state, and the actions in a step."""


@attrs.frozen(eq=False)
class Mask:
    """What the network makes of a clip. The clip is one step, with one action.

    The action sets three curves over frequency: where the mask's threshold lies, how sharply it
    falls, and an equaliser. A black-box score gives one number for a clip, which can steer these
    few controls, but not each of its thousands of gains.
    """

    logits: torch.Tensor
    """``(frames, bands)``"""
    summary: torch.Tensor
    """``(features,)``"""

    @property
    def choice(self) -> Choice:
        std = _EXPLORATION[None]
        return Choice(self.summary.numpy()[None], np.zeros_like(std), std)

    def gains(self, action: Array | None = None) -> torch.Tensor:
        """``(frames, bands)``, for a ``(1, actions)``; by default, as supervision left them."""
        knots = torch.from_numpy(self.choice.mean if action is None else action).view(1, 3, _KNOTS)
        curves = torch.nn.functional.interpolate(knots, BANDS, mode="linear", align_corners=True)
        offset, sharpness, level = curves[0]
        gains = torch.sigmoid(self.logits * sharpness.exp() + offset) * level.exp()
        return torch.clamp(gains, max=MOST_GAIN)


class Network(torch.nn.Module):
    """Untrained, it gives every frame and band one gain, and so changes only the level."""

    def __init__(self) -> None:
        super().__init__()
        self.enter = torch.nn.Linear(2 * BANDS, _WIDTH)
        self.memory = torch.nn.LSTM(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.leave = torch.nn.Linear(_WIDTH, BANDS)
        for weights in self.leave.parameters():
            torch.nn.init.zeros_(weights)

    def forward(self, noisy: Spectrogram) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits, ``(..., frames, bands)``, and the features that they are made from."""
        power = noisy.band_power()
        levels = torch.log(power / (power.mean((-2, -1), keepdim=True) + 1e-12) + 1e-5)
        # Each band against the whole clip, and against its own mean.
        features = torch.cat([(levels + 3) / 4, (levels - levels.mean(-2, keepdim=True)) / 2], -1)
        hidden = self.enter(features).relu()
        hidden = hidden + self.memory(hidden)[0]
        return self.leave(hidden), hidden

    @torch.no_grad()
    def mask(self, noisy: Spectrogram) -> Mask:
        logits, hidden = self(noisy)
        return Mask(logits, hidden.mean(0))
