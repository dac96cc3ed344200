"""The batches that rewards and losses are given."""

from collections.abc import Sequence

import attrs
import numpy as np
import torch
from torch.distributions import Normal

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.audio.alignment import Phoneme
from rlkernel_voice_rl.metrics import pitch


@attrs.frozen(kw_only=True, eq=False)
class AudioBatch(rlkernel.Batch):
    """Clips of speech. A reward scores each clip, ``(B,)``, or each frame, ``(B, frames)``."""

    audio: Array
    """The model's output, zero-padded to ``(B, samples)``."""
    lengths: Array
    """The samples in each clip before its padding, ``(B,)``."""
    sample_rate: int
    hop: int
    """The samples from one frame to the next."""
    reference: Array | None = None
    """The original voice at the same timing, or the clean recording, ``(B, samples)``."""
    estimate: Array | None = None
    """Where there is no reference, the enhancer's output before RL, ``(B, samples)``."""
    text: str | None = None
    """The transcript of all the clips, where that is known."""
    language: str = "en"
    noise: Array | None = None
    """The background noise in which a voice will be heard, ``(any,)``."""
    seed: int = 0
    """A seed for a reward's own RNG. It is new in each update, and fixed in validation."""
    phonemes: Sequence[Sequence[Phoneme]] | None = None
    """For a Piper voice, each clip's phonemes, spaces and marks, with their times in seconds."""
    original: Array | None = None
    """In a run with the reward ``pitch``, one take by the original voice, ``(any,)``."""
    mask: Array = attrs.field(init=False)
    """True on real frames and false on padding, ``(B, frames)``."""

    @mask.default
    def _real_frames(self) -> Array:
        starts = np.arange(0, self.audio.shape[1], self.hop)
        return np.asarray(starts < self.lengths[:, None])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.mask.shape)

    @property
    def frequencies(self) -> Array:
        """The frequency of each bin of ``power`` in Hz, ``(bins,)``."""
        return spectra.frequencies(self.sample_rate, self.hop)

    def power(self) -> Array:
        """Return the power spectrogram, ``(B, frames, bins)``."""
        return spectra.power(self.audio, self.hop)

    def pitch(self) -> Array:
        """Return the pitch (F0) in Hz, ``(B, frames)``. It is NaN where a clip is not voiced."""
        hertz = np.full(self.shape, np.nan)
        for row, clip in zip(hertz, self.clips(), strict=True):
            frames = pitch.track(clip, self.sample_rate, self.hop)
            row[: len(frames)] = frames
        return hertz

    def clips(self) -> list[Array]:
        """Return each clip without its padding."""
        return [clip[:length] for clip, length in zip(self.audio, self.lengths, strict=True)]

    def pairs(self) -> list[tuple[Array, Array]]:
        """Return each clip and its reference, without their padding."""
        if self.reference is None:
            raise rlkernel.InputError(
                "a reward needs clean references, and these recordings have none; "
                "add them, or remove that reward"
            )
        pairs = zip(self.clips(), self.reference, strict=True)
        return [(clip, reference[: len(clip)]) for clip, reference in pairs]


@attrs.frozen(kw_only=True, eq=False)
class PolicyBatch(rlkernel.Batch):
    """The distributions of one clip's actions, each ``(steps, actions)``."""

    policy: Normal
    """The current policy, with its gradient."""
    original: Normal
    """The reference policy: the model before any reinforcement learning."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.policy.mean),)

    @property
    def entropy(self) -> torch.Tensor:
        """The policy's entropy, ``(steps,)``. It has no gradient: only the mean is trained."""
        entropy: torch.Tensor = self.policy.entropy()  # type: ignore[no-untyped-call]
        return entropy.sum(-1)
