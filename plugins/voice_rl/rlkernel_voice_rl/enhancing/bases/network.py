"""The enhancer's mask network, which is trained by supervision, and the actions that RL takes."""

import attrs
import numpy as np
import torch

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.enhancing.bands import BANDS, MAX_GAIN, RATE, Spectrogram, curves
from rlkernel_voice_rl.rl.actor import Choice

_GROUP = 4  # Neighbouring bands that the network treats as one place.
_CHANNELS, _WIDTH = 24, 96
_KNOTS = 8
# Threshold, sharpness, equaliser. With more room, the first two cost PESQ on an unseen speaker.
_ACTION_STD = np.repeat([0.1, 0.05, 0.25], _KNOTS).astype(np.float32)

SIZES = _WIDTH, len(_ACTION_STD)
"""The features in a state, and the actions in a step."""


@attrs.frozen(eq=False)
class Mask:
    """The network's time-frequency mask for a clip. To RL, the clip is one step with one action.

    The action sets three curves over frequency: where the mask's threshold lies, how sharply it
    falls, and an equaliser. A black-box score gives one number for a clip, which can steer these
    few controls, but not each of its thousands of gains.
    """

    noisy: Spectrogram
    logits: torch.Tensor
    """The mask before its sigmoid, ``(frames, bands)``."""
    summary: torch.Tensor
    """The network's features averaged over time, ``(features,)``: the policy's state."""

    @property
    def choice(self) -> Choice:
        std = _ACTION_STD[None]
        return Choice(self.summary.numpy()[None], np.zeros_like(std), std)

    def gains(self, action: Array) -> torch.Tensor:
        """Return ``(frames, bands)`` gains for a ``(1, actions)``."""
        offset, sharpness, level = curves(torch.from_numpy(action), _KNOTS)
        gains = torch.sigmoid(self.logits * sharpness.exp() + offset) * level.exp()
        return torch.clamp(gains, max=MAX_GAIN)

    def audio(self, action: Array | None = None) -> Array:
        """Return the enhanced clip; by default, with the plain mask."""
        gains = self.gains(self.choice.mean if action is None else action)
        return np.asarray(self.noisy.audio(gains).numpy())


class Network(torch.nn.Module):
    """A convolutional recurrent network: convolutions for any pitch, around a full-band LSTM.

    Untrained, it gives every frame and band one gain, and so changes only the level.
    """

    def __init__(self) -> None:
        super().__init__()
        nn, places = torch.nn, BANDS // _GROUP
        self.enter = nn.Conv2d(2, _CHANNELS, (3, 3 * _GROUP), (1, _GROUP), (1, _GROUP))
        self.place = nn.Parameter(torch.zeros(_CHANNELS, 1, places))
        self.early, *late = (
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=(gap, 1), dilation=(gap, 1))
            for gap in (1, 1, 2)
        )
        self.late = nn.ModuleList(late)
        self.gather = nn.Sequential(nn.Linear(places * _CHANNELS, _WIDTH), nn.LayerNorm(_WIDTH))
        self.memory = nn.LSTM(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.scatter = nn.Linear(_WIDTH, places * _CHANNELS)
        self.leave = nn.Linear(_CHANNELS, _GROUP)
        for weights in self.leave.parameters():
            nn.init.zeros_(weights)

    def forward(self, power: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Map band powers to logits, both ``(B, frames, bands)``, and to each frame's features."""
        levels = torch.log(power / (power.mean((1, 2), keepdim=True) + 1e-12) + 1e-5)
        # Each band against the whole clip, and against its own mean.
        inputs = torch.stack([(levels + 3) / 4, (levels - levels.mean(1, keepdim=True)) / 2], -1)
        local = self.enter(inputs.movedim(-1, 1)) + self.place  # (B, channels, frames, places)
        local = (local + self.early(local.relu())).movedim(1, -1)
        whole = self.gather(local.relu().flatten(2))
        whole = whole + self.memory(whole)[0]
        local = (local + self.scatter(whole).view(local.shape)).movedim(-1, 1)
        for layer in self.late:
            local = local + layer(local.relu())
        return self.leave(local.movedim(1, -1)).flatten(2), whole

    @torch.no_grad()
    def mask(self, audio: Array, rate: int = RATE) -> Mask:
        noisy = Spectrogram.of(torch.from_numpy(audio), rate)
        (logits,), (features,) = self(noisy.band_power()[None])
        return Mask(noisy, logits, features.mean(0))
