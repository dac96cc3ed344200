"""Aseprite files, model-written from the format's specification."""

import struct
import zlib

import numpy as np
import pytest

from rlkernel_pcgrl.formats.ldtk import aseprite


def layer(flags=1, depth=0, opacity=255):
    return 0x2004, struct.pack("<H2xH6xB5x", flags, depth, opacity)


def cel(index, x, pixel):
    return 0x2005, struct.pack("<HhhBH7xHH", index, x, 0, 255, 2, 1, 1) + zlib.compress(pixel)


def decoded(bits, *chunks, size=(2, 1)):
    body = b"".join(struct.pack("<IH", len(data) + 6, kind) + data for kind, data in chunks)
    head = struct.pack("<8xHHH114xI12x", *size, bits, len(body) + 16)
    return np.asarray(aseprite.decode(head + body))[0].tolist()


@pytest.mark.parametrize(
    ("bits", "pixel", "palette"),
    [
        (32, b"\7\7\7\xff", []),
        (16, b"\7\xff", []),
        (8, b"\1", [(0x2019, struct.pack("<III8xH4B", 2, 1, 1, 0, 7, 7, 7, 255))]),
        (8, b"\1", [(0x0004, b"\1\0\0\2\0\0\0\7\7\7")]),
    ],
)
def test_each_colour_mode_is_read(bits, pixel, palette):
    assert decoded(bits, *palette, layer(), cel(0, 1, pixel)) == [[0, 0, 0, 0], [7, 7, 7, 255]]


def test_layers_have_their_opacity_and_are_hidden_with_their_group():
    layers = [layer(opacity=51), layer(flags=0), layer(depth=1)]
    cels = [cel(2, 0, b"\1\1\1\xff"), cel(0, 0, b"\7\7\7\xff")]
    assert decoded(32, *layers, *cels)[0] == [7, 7, 7, 51]


def test_a_huge_picture_is_refused():
    with pytest.raises(ValueError, match="cannot be 65535"):
        decoded(32, size=(65535, 65535))
