"""An animated GIF of levels being built, an edit at a time."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

import rlkernel
from rlkernel_pcgrl.formats import picture
from rlkernel_pcgrl.level import Level

_MAX_FRAMES = 60
MAX_PIXELS = 4_000_000
_MILLISECONDS = {"first": 1000, "edit": 250, "last": 3000}


def encode(levels: Sequence[Level]) -> bytes:
    """Animate the levels side by side. Long episodes make several edits in a frame."""
    longest = max(len(level.edits) for level in levels)
    if not longest:
        raise rlkernel.InputError("a GIF shows levels being edited, and these never were")
    frames = []
    for done in np.linspace(0, longest, min(longest + 1, _MAX_FRAMES)).round().astype(int):
        panels = [
            picture.Panel(level.after(done), f"edit {done}")
            if done < len(level.edits)
            else picture.Panel.of(level)
            for level in levels
        ]
        frames.append(picture.sheet(levels[0].game, panels, MAX_PIXELS))
    # With one palette for all, a frame stores only what has changed.
    palette = frames[-1].quantize()
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    times = [_MILLISECONDS[kind] for kind in ["first", *["edit"] * (len(frames) - 2), "last"]]
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=times, loop=0)
    return buffer.getvalue()
