"""The random numbers of auto-layer rules, which depend only on a seed and a cell."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints


def random_below(limit: int, seed: int, x: Ints, y: Ints) -> Ints:
    """Return the number that LDtk draws for each cell, from its hash ``randSeedCoords``."""
    mixed = (seed + x * 374761393 + y * 668265263).astype(np.int32)
    # The editor runs as JavaScript, which rounds this product to a double.
    mixed = ((mixed ^ mixed >> 13) * 1274126177.0).astype(np.int64).astype(np.int32)
    return ((mixed ^ mixed >> 16) % limit).astype(np.int64)


def patches(seed: int, x: Ints, y: Ints, scale: float, octaves: int) -> Flags:
    """Return where Perlin noise is not negative.

    The patches are as large and as common as the editor's, but its gradients are not ours.
    """
    total = np.zeros(x.shape)
    for octave in range(octaves):
        points = np.array([x, y]) * scale * 2**octave
        corner = points.astype(np.int64)
        within = points - corner
        fade = within**3 * (within * (within * 6 - 15) + 10)
        for step in np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[..., None]:
            angle = np.radians(random_below(360, seed + octave, *(corner + step)))
            slope = ((within - step) * [np.cos(angle), np.sin(angle)]).sum(0)
            total += slope * np.where(step, fade, 1 - fade).prod(0) / 2**octave
    return total >= 0
