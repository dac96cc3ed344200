"""What rewards and losses are given."""

import attrs
import numpy as np
import torch
from torch.distributions import Normal

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra


@attrs.frozen(kw_only=True, eq=False)
class AudioBatch(rlkernel.Batch):
    """Clips of speech. A reward scores each clip, ``(B,)``, or each frame, ``(B, frames)``."""

    audio: Array
    """``(B, samples)``: what the model made, and then zeros."""
    lengths: Array
    """``(B,)``: the samples in each clip before its padding."""
    sample_rate: int
    hop: int
    """Samples from one frame to the next."""
    reference: Array | None = None
    """``(B, samples)``: the original voice at the same timing, or the clean recording."""
    estimate: Array | None = None
    """``(B, samples)``: where there is no reference, what the enhancer's warm start made."""
    text: str | None = None
    """What all the clips say, where that is known."""
    language: str = "en"
    noise: Array | None = None
    """``(any,)``: a recording of the place in which a voice will be heard."""
    seed: int = 0
    """For a reward's own random draws. It is new in each update, and fixed in validation."""
    mask: Array = attrs.field(init=False)
    """``(B, frames)``: false on padding."""

    @mask.default
    def _real_frames(self) -> Array:
        starts = np.arange(0, self.audio.shape[1], self.hop)
        return np.asarray(starts < self.lengths[:, None])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.mask.shape)

    @property
    def frequencies(self) -> Array:
        """``(bins,)``: in Hz, for ``power``."""
        return spectra.frequencies(self.sample_rate, self.hop)

    def power(self) -> Array:
        """``(B, frames, bins)``: the power spectrum of each frame."""
        return spectra.power(self.audio, self.hop)

    def clips(self) -> list[Array]:
        """Each clip without its padding."""
        return [clip[:length] for clip, length in zip(self.audio, self.lengths, strict=True)]

    def pairs(self) -> list[tuple[Array, Array]]:
        """Each clip and its reference, without their padding."""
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
    """As it is now, with its gradient."""
    original: Normal
    """As it was before any reinforcement learning."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.policy.mean),)

    @property
    def entropy(self) -> torch.Tensor:
        """``(steps,)``. It has no gradient: only the mean is trained."""
        entropy: torch.Tensor = self.policy.entropy()  # type: ignore[no-untyped-call]
        return entropy.sum(-1)
