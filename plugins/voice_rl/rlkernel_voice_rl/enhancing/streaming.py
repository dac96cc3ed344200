"""Enhancing a file of any length in constant memory."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import files

_BLOCK_SECONDS, _OVERLAP_SECONDS = 4.0, 0.5


def enhance_file(
    source: Path,
    target: Path,
    enhanced: Callable[[Array, int], Array],
    advance: Callable[[int], None] = lambda samples: None,
) -> None:
    """Enhance each channel separately, in overlapping blocks with a crossfade."""
    with (
        files.open_audio(source) as sound,
        files.create_audio(target, sound.samplerate, sound.channels, sound.subtype) as out,
    ):
        rate = sound.samplerate
        overlap = round(_OVERLAP_SECONDS * rate)
        noisy_tail = clean_tail = np.zeros((0, sound.channels), np.float32)
        while len(fresh := files.read(sound, round(_BLOCK_SECONDS * rate))):
            noisy = np.concatenate([noisy_tail, fresh])
            clean = np.stack([enhanced(channel.copy(), rate) for channel in noisy.T], axis=1)
            fade = np.linspace(0, 1, len(clean_tail), dtype=np.float32)[:, None]
            clean[: len(fade)] = clean_tail * (1 - fade) + clean[: len(fade)] * fade
            kept = max(0, len(clean) - overlap)
            files.append(out, clean[:kept])
            noisy_tail, clean_tail = noisy[kept:], clean[kept:]
            advance(fresh.size)
        files.append(out, clean_tail)
