"""Decoding a tile layer's data, and joining the chunks of an infinite map."""

import base64
import zlib
from collections.abc import Iterator

import numpy as np
import zstandard

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.maps import MAX_SIDE, Document
from rlkernel_pcgrl.formats.tiled import documents

WITHOUT_FLIPS = 0x0FFFFFFF
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


class LayerError(Exception):
    """An unreadable layer. The message continues a sentence that begins with the layer's name."""

    def of(self, layer: Document) -> rlkernel.InputError:
        return rlkernel.InputError(f"the layer {layer.get('name', '')!r} {self}")


def gids(layer: Document, size: Ints) -> Ints:
    """Decode a layer into ``(height, width)`` global tile ids, with 0 for an empty cell."""
    count = int(size.prod())
    if "chunks" in layer:
        raise LayerError("is saved in chunks, though the map is not infinite")
    if not np.array_equal(documents.pair(layer, "width", "height", size), size):
        raise LayerError("has another width or height than the map")
    encoding, compression = layer.get("encoding", "csv"), layer.get("compression")
    if encoding not in {"csv", "base64"} or compression not in {None, "", "zlib", "gzip", "zstd"}:
        raise LayerError(
            f"is saved as {compression or encoding!r}; choose another Tile Layer Format"
        )
    if encoding == "csv":
        found = np.array(layer["data"], np.int64)
    else:
        data = _unpack(base64.b64decode(layer["data"]), compression, 4 * (count + 1))
        found = np.frombuffer(data, "<u4").astype(np.int64)
    if found.size != count:
        amount = "more" if found.size > count else "fewer"
        raise LayerError(f"has {amount} tiles than the map's {count:,}")
    return np.where(found & WITHOUT_FLIPS, found & 0xFFFFFFFF, 0).reshape(size[::-1])


def _unpack(data: bytes, compression: str | None, limit: int) -> bytes:
    if compression != "zstd":
        return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(data, limit) if compression else data
    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(limit)
    except zstandard.ZstdError as error:
        raise LayerError(f"is damaged: {error}") from None


def make_finite(document: Document) -> tuple[int, int]:
    """Crop an infinite map to its tiles, in place. Return the cell that is now its top left."""
    every = list(documents.leaves(document))
    painted = [(each, _painted(each)) for each in every if each.get("type") == "tilelayer"]
    cells = np.concatenate([np.zeros((0, 3), int), *(found for _, found in painted)])[:, :2]
    if not len(cells):
        raise rlkernel.InputError("the map is infinite, and has no tile to give it a size")
    origin, (width, height) = cells.min(0), (np.ptp(cells, axis=0) + 1).tolist()
    if max(width, height) > MAX_SIDE:
        raise rlkernel.InputError(f"the map is {width} × {height}; the limit is {MAX_SIDE} a side")
    document |= {"infinite": False, "width": width, "height": height}
    for layer, found in painted:
        for key in ("chunks", "encoding", "compression", "startx", "starty"):
            layer.pop(key, None)
        data = np.zeros((height, width), np.uint32)
        data[found[:, 1] - origin[1], found[:, 0] - origin[0]] = found[:, 2]
        layer |= {"width": width, "height": height, "data": data}
    shift = origin * documents.object_grid(document)
    for layer in every:
        for each in layer.get("objects", ()):
            each |= documents.pixels(("x", "y"), documents.pair(each, "x", "y") - shift)
        if layer.get("type") == "imagelayer":
            keys = ("offsetx", "offsety")
            layer |= documents.pixels(keys, documents.pair(layer, *keys) - shift)
    return int(origin[0]), int(origin[1])


def _painted(layer: Document) -> Ints:
    """Return the x, y and global id of each of a layer's tiles, as ``(n, 3)``."""
    try:
        return np.concatenate([np.zeros((0, 3), int), *_chunks(layer)])
    except LayerError as error:
        raise error.of(layer) from None


def _chunks(layer: Document) -> Iterator[Ints]:
    form = {key: layer[key] for key in ("encoding", "compression") if key in layer}
    cells = 0
    if layer.get("data"):
        raise LayerError("is not saved in chunks, though the map is infinite")
    for chunk in layer.get("chunks", ()):
        size = documents.pair(chunk, "width", "height").astype(int)
        cells += abs(int(size.prod()))
        if size.min() < 1 or cells > (2 * MAX_SIDE) ** 2:
            raise LayerError(f"has chunks that do not fit the limit of {MAX_SIDE} cells a side")
        found = gids(form | chunk, size)
        places = np.argwhere(found)[:, ::-1] + documents.pair(chunk, "x", "y").astype(int)
        yield np.column_stack([places, found[found > 0]])
