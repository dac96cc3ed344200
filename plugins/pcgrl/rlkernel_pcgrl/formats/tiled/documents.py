"""Converting Tiled's maps and tilesets between XML and their JSON structure."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rlkernel
from rlkernel_pcgrl.formats.maps import Document, read_bytes, saved_by

Pair: TypeAlias = NDArray[np.float64]
"""``(2,)``: x and y, in pixels."""

_LISTS = {
    "object": "objects",
    "tile": "tiles",
    "tileset": "tilesets",
    "wangcolor": "colors",
    "wangset": "wangsets",
    "wangtile": "wangtiles",
    **dict.fromkeys(["layer", "group", "objectgroup"], "layers"),
}
_TYPED = ("object", "property", "tile")
"""The elements that have a `type` in XML too. That of any other is its tag."""
SHAPES = ("capsule", "ellipse", "point", "polygon", "polyline", "text")
"""What an object can be, other than a rectangle or a tile."""


@contextlib.contextmanager
def reading(file: Path) -> Iterator[Document]:
    """Yield a file's content; XML leaves its numbers as text. Whatever the block then finds
    missing or malformed is reported as a mistake in that file."""
    data = read_bytes(file)
    if not data.strip():
        raise rlkernel.InputError(f"{file} is empty")
    with saved_by("Tiled", file):
        if file.suffix.lower() in {".tmj", ".tsj", ".tj", ".json"}:
            yield json.loads(data)
        else:
            yield _from_xml(ElementTree.fromstring(data.lstrip()))


def _from_xml(element: ElementTree.Element) -> Document:
    document: Document = dict(element.attrib)
    if "visible" in document:
        document["visible"] = document["visible"] not in {"0", "false"}
    for child in element:
        if child.tag == "properties":
            document["properties"] = [{"value": each.text} | each.attrib for each in child]
        elif child.tag == "data":
            document |= child.attrib
            document["data" if child.find("chunk") is None else "chunks"] = _layer_data(child)
        elif child.tag == "image":
            document |= {f"image{key}": value for key, value in child.attrib.items()}
        elif child.tag in SHAPES:
            document[child.tag] = True
        elif child.tag == "wangsets":
            document |= _from_xml(child)
        elif child.tag in {"tileoffset", "transformations"} or element.tag == "template":
            document[child.tag] = _from_xml(child)
        elif child.tag in _LISTS:
            document.setdefault(_LISTS[child.tag], []).append(_from_xml(child))
    return document


def _layer_data(data: ElementTree.Element) -> str | list[str]:
    if "encoding" not in data.attrib:
        return [tile.get("gid", "0") for tile in data]
    text = (data.text or "").strip()
    return text.split(",") if data.get("encoding") == "csv" else text


def pair(document: Document, x: str, y: str, default: ArrayLike = 0) -> Pair:
    """Read two numbers, such as a position or a size."""
    defaults = np.broadcast_to(default, 2)
    values = np.array([float(document.get(x, defaults[0])), float(document.get(y, defaults[1]))])
    if not (abs(values) < 1e9).all():
        raise ValueError(f"{x} or {y} is out of range")
    return values


def is_shown(document: Document) -> bool:
    """Whether a layer or an object is visible, and not wholly transparent."""
    tint = document.get("tintcolor", "")
    is_clear = not float(document.get("opacity", 1)) or (len(tint) == 9 and tint.startswith("#00"))
    return bool(document.get("visible", True)) and not is_clear


def class_name(document: Document) -> str:
    """Return a tile's or an object's Class. Only Tiled 1.9 saves it as `class`."""
    return str(document.get("type") or document.get("class", ""))


def properties(document: Document) -> dict[str, str]:
    """Return the custom properties, by their folded names."""
    listed = document.get("properties", ())
    return {rlkernel.fold_name(each["name"]): str(each["value"]) for each in listed}


def to_json(document: Document) -> bytes:
    return json.dumps(document).encode() + b"\n"


def to_xml(document: Document) -> bytes:
    root = _to_element(document["type"], document)
    ElementTree.indent(root, " ")
    return bytes(ElementTree.tostring(root, "UTF-8", xml_declaration=True)) + b"\n"


def _to_element(tag: str, document: Document) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    for key, value in document.items():
        if key == "properties":
            ElementTree.SubElement(element, key).extend(_to_element("property", p) for p in value)
        elif key == "data":
            width = document["width"]
            rows = [value[first : first + width] for first in range(0, len(value), width)]
            text = ",\n".join(",".join(map(str, row)) for row in rows)
            ElementTree.SubElement(element, key, encoding="csv").text = f"\n{text}\n"
        elif key == "image":
            size = {side: str(document[f"image{side}"]) for side in ("width", "height")}
            ElementTree.SubElement(element, key, size, source=value)
        elif isinstance(value, list):
            for each in value:
                child = "objectgroup" if "objects" in each else key.removesuffix("s")
                element.append(_to_element(child, each))
        elif isinstance(value, bool):
            element.set(key, str(value).lower() if tag == "property" else str(int(value)))
        elif not key.startswith("image") and (key != "type" or tag in _TYPED):
            element.set(key, str(value))
    return element
