"""Converting Tiled's maps, tilesets and templates between XML and their JSON structure."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from rlkernel_pcgrl.formats.maps import Document

_NUMBER = re.compile(
    "(tile|hexside)?(width|height|length)|(offset|parallax|parallaxorigin|skew)?[xy]"
    "|(first)?gid|(tile|nextlayer|nextobject)?id|tile(count)?|columns|spacing|margin|opacity"
    "|rotation|probability|duration|pixelsize|compressionlevel"
)
_FLAG = re.compile(
    "visible|infinite|locked|repeat[xy]|[hv]flip|rotate|preferuntransformed"
    "|wrap|bold|italic|underline|strikeout|kerning"
)
"""The attributes that JSON holds as numbers, and as booleans."""

OWN = ("_elements", "_members")
"""The keys for what only XML holds: unknown elements, and the types of a class's members."""
_LAYERS = {"layer": "tilelayer"} | {tag: tag for tag in ("objectgroup", "imagelayer", "group")}
_SINGLE = ("tileoffset", "grid", "transformations", "text", "objectgroup")
_WRAPPED = {
    "terraintypes": ("terrains", "terrain"),
    "animation": ("animation", "frame"),
    "wangsets": ("wangsets", "wangset"),
}
"""The elements that hold a list, each with that list's key and its items' tag."""
_LISTS = {
    "tileset": "tilesets",
    "tile": "tiles",
    "wangcolor": "colors",
    "wangtile": "wangtiles",
    "object": "objects",
}
_IMAGE = {
    "source": "image",
    "trans": "transparentcolor",
    "width": "imagewidth",
    "height": "imageheight",
}
_BARE_SHAPES = ("capsule", "ellipse", "point")
_PATHS = ("polygon", "polyline")
_TYPED = ("object", "tile", "wangset")
"""The elements that have a `type` in XML too. That of any other is its tag."""
LAYER: Document = {"name": "", "x": 0, "y": 0, "opacity": 1, "visible": True}
_OBJECT: Document = {"name": "", "type": "", "width": 0, "height": 0, "rotation": 0}
_PROPERTY_TYPES = {bool: "bool", int: "int", float: "float", dict: "class", list: "list"}


def parse(data: bytes) -> Document:
    root = ElementTree.fromstring(data.lstrip())
    return _document(root) | {"type": root.tag}


def _document(element: Element) -> Document:
    document = _defaults(element)
    document |= {key: _attribute(key, text) for key, text in element.attrib.items()}
    for child in element:
        tag = child.tag
        if tag == "properties":
            document[tag] = [_property(each) for each in child]
        elif tag == "data":
            document |= _data(child)
        elif tag == "image" and not len(child):
            document |= {_IMAGE[k]: _attribute(k, v) for k, v in child.items() if k in _IMAGE}
        elif tag in _BARE_SHAPES:
            document[tag] = True
        elif tag in _PATHS:
            points = (each.split(",") for each in child.get("points", "").split())
            document[tag] = [{"x": _number(x), "y": _number(y)} for x, y in points]
        elif tag in _WRAPPED:
            document[_WRAPPED[tag][0]] = [_document(each) for each in child]
        elif tag in _LAYERS and element.tag != "tile":
            document.setdefault("layers", []).append(_document(child))
        elif tag in _SINGLE or element.tag == "template":
            document[tag] = _document(child)
        elif tag in _LISTS:
            document.setdefault(_LISTS[tag], []).append(_document(child))
        else:
            document.setdefault("_elements", []).append(ElementTree.tostring(child, "unicode"))
    return document


def _defaults(element: Element) -> Document:
    """Return what XML leaves unsaid, and readers of JSON expect."""
    tag = element.tag
    if tag in _LAYERS:
        content: Document = {
            "objectgroup": {"draworder": "topdown", "objects": []},
            "group": {"layers": []},
        }
        return {"type": _LAYERS[tag]} | LAYER | dict(content.get(tag, {}))
    if tag == "object" and "template" not in element.attrib:
        return _OBJECT | {"visible": True}
    if tag == "tileset" and "source" not in element.attrib:
        return {"margin": 0, "spacing": 0}
    return {"text": element.text or ""} if tag == "text" else {}


def _attribute(key: str, text: str) -> Any:
    if _FLAG.fullmatch(key):
        return text not in {"0", "false"}
    if _NUMBER.fullmatch(key):
        return _number(text)
    if key in {"terrain", "wangid"} and "," in text:
        return [int(each or -1) for each in text.split(",")]
    return f"#{text.lstrip('#')}" if key == "trans" else text


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _property(element: Element) -> Document:
    document: Document = {"type": "string", "value": element.text or ""} | element.attrib
    match document["type"]:
        case "bool":
            document["value"] = document["value"] in {"true", "1"}
        case "int" | "float" | "object":
            document["value"] = _number(document["value"] or "0")
        case "list":
            document["value"] = [_property(each) for each in element]
        case "class":  # JSON has no types for its members.
            members = [_property(each) for each in element.iterfind("properties/property")]
            document |= {"value": values(members), "_members": members}
    return document


def values(properties: list[Document]) -> Document:
    return {each["name"]: each["value"] for each in properties}


def as_properties(named: Document) -> list[Document]:
    """Return custom properties of the types that these values have."""
    return [
        {"name": name, "type": _PROPERTY_TYPES.get(type(value), "string"), "value": value}
        for name, value in named.items()
    ]


def _data(data: Element) -> Document:
    def content(element: Element) -> str | list[int]:
        if "encoding" not in data.attrib:
            return [int(tile.get("gid", 0)) for tile in element]
        text = (element.text or "").strip()
        return list(map(int, text.split(","))) if data.get("encoding") == "csv" and text else text

    chunks = [
        {key: _attribute(key, text) for key, text in each.items()} | {"data": content(each)}
        for each in data.iterfind("chunk")
    ]
    found: Document = {"chunks": chunks} if chunks else {"data": content(data)}
    return found | data.attrib


def dump(document: Document) -> bytes:
    root = _element(document["type"], document)
    ElementTree.indent(root, " ")
    return bytes(ElementTree.tostring(root, "UTF-8", xml_declaration=True)) + b"\n"


def _element(tag: str, document: Document) -> Element:
    element, rest = Element(tag), dict(document)
    if tag not in _TYPED:
        rest.pop("type", None)
    if tag == "text":
        element.text = rest.pop("text", "")
    # Tiled reads children in turn, so what others refer to must come first.
    if properties := rest.pop("properties", None):
        SubElement(element, "properties").extend(_property_element(each) for each in properties)
    element.extend(_element(key, rest.pop(key)) for key in _SINGLE if key in rest)
    if rest.get("image"):
        image = {name: str(rest.pop(key)) for name, key in _IMAGE.items() if key in rest}
        if "trans" in image:
            image["trans"] = image["trans"].lstrip("#")
        SubElement(element, "image", image)
    element.extend(map(ElementTree.fromstring, rest.pop("_elements", ())))
    _add_wrapped(element, rest, "terraintypes")
    for child, key in _LISTS.items():
        element.extend(_element(child, each) for each in rest.pop(key, ()))
    _add_wrapped(element, rest, "animation")
    _add_wrapped(element, rest, "wangsets")
    for each in rest.pop("layers", ()):
        element.append(_element("layer" if each["type"] == "tilelayer" else each["type"], each))
    if "data" in rest:
        gids, width = rest.pop("data"), rest["width"]
        rows = [",".join(map(str, gids[at : at + width])) for at in range(0, len(gids), width)]
        SubElement(element, "data", encoding="csv").text = "\n" + ",\n".join(rows) + "\n"
    _add_attributes(element, rest)
    return element


def _add_wrapped(element: Element, rest: Document, wrapper: str) -> None:
    key, tag = _WRAPPED[wrapper]
    if listed := rest.pop(key, None):
        SubElement(element, wrapper).extend(_element(tag, each) for each in listed)


def _add_attributes(element: Element, rest: Document) -> None:
    for key, value in rest.items():
        if key in _PATHS:
            SubElement(element, key, points=" ".join(f"{p['x']},{p['y']}" for p in value))
        elif key in _BARE_SHAPES:
            element.extend([Element(key)] if value else [])
        elif key in {"terrain", "wangid"} and isinstance(value, list):
            element.set(key, ",".join("" if each < 0 else str(each) for each in value))
        elif isinstance(value, str | int | float) and value != "":
            element.set(key, str(int(value) if isinstance(value, bool) else value))


def _property_element(document: Document, tag: str = "property") -> Element:
    keys = [key for key in ("name", "type", "propertytype") if key in document]
    element, value = Element(tag, {key: document[key] for key in keys}), document["value"]
    if isinstance(value, dict):
        members = document.get("_members") or as_properties(value)
        SubElement(element, "properties").extend(map(_property_element, members))
    elif isinstance(value, list):
        element.extend(_property_element(each, "item") for each in value)
    else:
        element.set("value", str(value).lower() if isinstance(value, bool) else str(value))
    return element
