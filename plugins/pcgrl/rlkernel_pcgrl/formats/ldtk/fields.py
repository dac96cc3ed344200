"""Changing the fields of levels and entities.

Each holds its value twice: for importers, and as text in ``realEditorValues`` for the editor.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.maps import Document

_PLAIN = {bool: "Bool", int: "Int", float: "Float", str: "String"}


def assign(level: Document, properties: Mapping[str, object]) -> None:
    """Set each field that has a property's name and type."""
    values = dict(zip(names.identifiers(properties), properties.values(), strict=True))
    for field in level["fieldInstances"]:
        value = values.get(field["__identifier"].lower())
        if _PLAIN.get(type(value)) == field["__type"]:
            field["__value"] = value
            field["realEditorValues"] = [{"id": f"V_{field['__type']}", "params": [value]}]


def move_points(owner: Document, move: Callable[[Ints], Ints]) -> None:
    """Change each point. ``move`` takes and returns a column and a row."""
    for field in _of_type(owner, "Point"):
        cells = [p and move(np.array([p["cx"], p["cy"]])).tolist() for p in _values(field)]
        points = [cell and {"cx": cell[0], "cy": cell[1]} for cell in cells]
        _set(field, points, [cell and f"{cell[0]},{cell[1]}" for cell in cells])


def redirect(owner: Document, find: Callable[[str], Document | None]) -> None:
    """Replace each reference with what ``find`` gives for its entity's iid, or else clear it."""
    for field in _of_type(owner, "EntityRef"):
        references = list(filter(None, (r and find(r["entityIid"]) for r in _values(field))))
        _set(field, references, [each["entityIid"] for each in references])


def change_paths(owner: Document, change: Callable[[str], str]) -> None:
    for field in _of_type(owner, "FilePath"):
        paths = [path and change(path) for path in _values(field)]
        field["__value"] = paths if _is_array(field) else paths[0]
        for each in filter(None, field["realEditorValues"]):
            each["params"] = list(map(change, each["params"]))


def _of_type(owner: Document, kind: str) -> Iterator[Document]:
    return (f for f in owner["fieldInstances"] if f["__type"] in {kind, f"Array<{kind}>"})


def _is_array(field: Document) -> bool:
    return bool(field["__type"].startswith("Array<"))


def _values(field: Document) -> list[Any]:
    return list(field["__value"] or ()) if _is_array(field) else [field["__value"]]


def _set(field: Document, values: list[Any], texts: list[Any]) -> None:
    field["__value"] = values if _is_array(field) else next(iter(values), None)
    field["realEditorValues"] = [text and {"id": "V_String", "params": [text]} for text in texts]
