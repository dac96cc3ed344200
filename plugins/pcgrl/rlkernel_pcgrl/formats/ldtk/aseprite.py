"""Reading the first frame of an Aseprite file, which LDtk accepts as a tileset's image.

The format is at https://github.com/aseprite/aseprite/blob/main/docs/ase-file-specs.md.
"""

import struct
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SUFFIXES = (".ase", ".aseprite")
_OLD_PALETTE, _LAYER, _CEL, _PALETTE = 0x0004, 0x2004, 0x2005, 0x2019
_RAW, _COMPRESSED = 0, 2
_VISIBLE, _REFERENCE = 1, 64


def decode(data: bytes) -> Image.Image:
    """Flatten the visible layers, all with the normal blend mode."""
    width, height, bits, transparent = struct.unpack_from("<8xHHH14xB", data)
    _check_size(width, height)
    chunks = list(_chunks(data))
    palette = _palette(chunks)
    palette[transparent] = 0
    opacities = list(_opacities(body for kind, body in chunks if kind == _LAYER))
    cels = {struct.unpack_from("<HhhBH", body): body for kind, body in chunks if kind == _CEL}
    image = Image.new("RGBA", (width, height))
    for (layer, x, y, opacity, encoding), body in sorted(cels.items()):
        if encoding in {_RAW, _COMPRESSED} and opacities[layer]:
            pixels = _pixels(body, encoding, bits // 8, palette)
            pixels[..., 3] = pixels[..., 3] * (opacity * opacities[layer] / 255**2)
            image.alpha_composite(Image.fromarray(pixels), (x, y))
    return image


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= (Image.MAX_IMAGE_PIXELS or np.inf):
        raise ValueError(f"a picture cannot be {width} × {height}")


def _chunks(data: bytes) -> Iterator[tuple[int, bytes]]:
    (length,), start = struct.unpack_from("<I", data, 128), 144
    while start < 128 + length:
        size, kind = struct.unpack_from("<IH", data, start)
        yield kind, data[start + 6 : start + size]
        start += max(size, 6)


def _palette(chunks: list[tuple[int, bytes]]) -> NDArray[np.uint8]:
    """Return the ``(256, 4)`` colours of an indexed picture."""
    palette, bodies = np.full((256, 4), 255, np.uint8), dict(chunks)
    if body := bodies.get(_PALETTE):
        (first, last), start = struct.unpack_from("<4xII", body), 20
        for index in range(first, min(last, 255) + 1):
            is_named, *palette[index] = struct.unpack_from("<H4B", body, start)
            start += 6 + (2 + struct.unpack_from("<H", body, start + 6)[0] if is_named else 0)
    elif body := bodies.get(_OLD_PALETTE):
        count = body[3] or 256
        palette[:count, :3] = np.frombuffer(body, np.uint8, 3 * count, 4).reshape(-1, 3)
    return palette


def _opacities(layers: Iterator[bytes]) -> Iterator[int]:
    """Yield each layer's opacity, which is 0 if it or a group round it is hidden."""
    shown: list[bool] = []
    for body in layers:
        flags, depth, opacity = struct.unpack_from("<H2xH6xB", body)
        shown[depth:] = [flags & (_VISIBLE | _REFERENCE) == _VISIBLE]
        yield opacity if all(shown) else 0


def _pixels(cel: bytes, encoding: int, depth: int, palette: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return a cel's ``(height, width, 4)`` pixels, which it stores in ``depth`` bytes each."""
    width, height = struct.unpack_from("<HH", cel, 16)
    _check_size(width, height)
    size = width * height * depth
    raw = cel[20:] if encoding == _RAW else zlib.decompressobj().decompress(cel[20:], size or 1)
    values = np.frombuffer(raw, np.uint8, size).reshape(height, width, depth)
    if depth == 1:
        return palette[values[..., 0]]
    return values[..., [0, 0, 0, 1]] if depth == 2 else values.copy()
