"""Opening and saving Tiled's files, and reading the values that they share."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rlkernel
from rlkernel_pcgrl.formats.maps import Document, read_bytes, saved_by
from rlkernel_pcgrl.formats.tiled import tmx

Pair: TypeAlias = NDArray[np.float64]
"""``(2,)``: x and y, in pixels."""

_JSON = {".tmj", ".tsj", ".tj", ".json"}


@contextlib.contextmanager
def reading(file: Path) -> Iterator[Document]:
    """Yield a file's content, in the structure of Tiled's JSON. Whatever the block then finds
    missing or malformed is reported as a mistake in that file."""
    data = read_bytes(file)
    if not data.strip():
        raise rlkernel.InputError(f"{file} is empty")
    with saved_by("Tiled", file):
        yield json.loads(data) if file.suffix.lower() in _JSON else tmx.parse(data)


def dump(document: Document, file: Path) -> bytes:
    """Encode a document in the format that a file's suffix stands for."""
    if file.suffix.lower() not in _JSON:
        return tmx.dump(document)
    public = rewritten(document, lambda each: {k: v for k, v in each.items() if k not in tmx.OWN})
    return json.dumps(public).encode() + b"\n"


def rewritten(document: Any, change: Callable[[Document], Document]) -> Any:
    """Return a copy in which each nested object has been through ``change``, the inner first."""
    if isinstance(document, list):
        return [rewritten(each, change) for each in document]
    if not isinstance(document, dict):
        return document
    changed = change({k: v if k == "data" else rewritten(v, change) for k, v in document.items()})
    if "_members" in changed:
        changed["value"] = tmx.values(changed["_members"])
    return changed


def with_paths(document: Document, change: Callable[[str], str]) -> Document:
    """Return a copy in which every path of a tileset, template, image or file is changed."""

    def in_one(each: Document) -> Document:
        keys = ["value"] if each.get("type") == "file" else []
        keys += ["source"] * ("firstgid" in each) + ["template"] * ("x" in each)
        keys += ["image"] * any(key in each for key in ("id", "tilewidth", "opacity"))
        paths = {key: each[key] for key in keys if isinstance(each.get(key), str)}
        # Tiled's own tilesets begin with a colon, and a file property may be a URL.
        return each | {
            k: change(v) for k, v in paths.items() if v[:1] not in ":" and "://" not in v
        }

    changed: Document = rewritten(document, in_one)
    return changed


def leaves(group: Document) -> Iterator[Document]:
    """Yield the layers that are not groups, from the bottom up."""
    for each in group.get("layers", ()):
        yield from leaves(each) if "layers" in each else [each]


def pair(document: Document, x: str, y: str, default: ArrayLike = 0) -> Pair:
    """Read two numbers, such as a position or a size."""
    defaults = np.broadcast_to(default, 2)
    values = np.array([float(document.get(x, defaults[0])), float(document.get(y, defaults[1]))])
    if not (abs(values) < 1e9).all():
        raise ValueError(f"{x} or {y} is out of range")
    return values


def pixels(keys: tuple[str, str], lengths: ArrayLike) -> Document:
    """Undo ``pair``. Whole numbers have no point, which some parsers of XML cannot read."""
    rounded = np.asarray(lengths, float).round(6).tolist()
    return {key: each if each % 1 else int(each) for key, each in zip(keys, rounded, strict=True)}


def object_grid(document: Document) -> Pair:
    """Return a cell's size in the units of a map's objects."""
    grid = pair(document, "tilewidth", "tileheight", 1)
    return grid[[1, 1]] if document.get("orientation") == "isometric" else grid


def is_shown(document: Document) -> bool:
    """Whether a layer or an object is visible, and not wholly transparent."""
    tint = document.get("tintcolor", "")
    is_clear = not float(document.get("opacity", 1)) or (len(tint) == 9 and tint.startswith("#00"))
    return bool(document.get("visible", True)) and not is_clear


def class_name(document: Document) -> str:
    """Return a tile's or an object's Class. Only Tiled 1.9 saves it as `class`."""
    return str(document.get("type") or document.get("class", ""))


def values(document: Document) -> Document:
    """Return the custom properties. Before Tiled 1.2, JSON held them in this form."""
    listed = document.get("properties") or {}
    return listed if isinstance(listed, dict) else tmx.values(listed)


def properties(document: Document) -> dict[str, str]:
    """Return the custom properties as text, by their folded names."""
    return {rlkernel.fold_name(name): str(value) for name, value in values(document).items()}
