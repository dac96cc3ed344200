"""An animated GIF of levels being built, an edit at a time."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import sheet
from rlkernel_pcgrl.formats.painter import Painter
from rlkernel_pcgrl.rules.level import Level

_MAX_FRAMES = 60
LIMIT = sheet.Limit(2_000_000, 4_000_000)
_MILLISECONDS = {"first": 1000, "edit": 250, "last": 3000}


def encode(levels: Sequence[Level]) -> bytes:
    """Animate the levels side by side. Long episodes make several edits in a frame."""
    longest = max(len(level.edits) for level in levels)
    if not longest:
        raise rlkernel.InputError("a GIF shows levels being edited, and these never were")
    painter = Painter.of(game := levels[0].game)
    finished = [sheet.Panel.of(level, painter) for level in levels]
    # With one palette for all, a frame stores only what has changed.
    palette = sheet.draw(game, finished, LIMIT, painter).quantize()
    frames = []
    for done in np.linspace(0, longest, min(longest + 1, _MAX_FRAMES)).round().astype(int):
        panels = [
            _unfinished(last, level.after(done), done) if done < len(level.edits) else last
            for level, last in zip(levels, finished, strict=True)
        ]
        frame = sheet.draw(game, panels, LIMIT, painter)
        frames.append(frame.quantize(palette=palette, dither=Image.Dither.NONE))
    times = [_MILLISECONDS[kind] for kind in ["first", *["edit"] * (len(frames) - 2), "last"]]
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=times, loop=0)
    return buffer.getvalue()


def _unfinished(last: sheet.Panel, tiles: Levels, done: int) -> sheet.Panel:
    return sheet.Panel(
        tiles, f"edit {done}", last.walls, art=last.art, unfinished=tiles != last.map
    )
