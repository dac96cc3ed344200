"""Loading an LDtk project's JSON, with the levels that it keeps in files of their own."""

import json
from collections.abc import Callable
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats.maps import Document, read_bytes


def load(file: Path, *, auto_tiles: bool = False) -> Document:
    """Load a project. The tiles that its rules drew are most of it, and are kept only if asked."""
    hook: Callable[[Document], Document | None] | None = None if auto_tiles else _unless_auto_tile
    project: Document = json.loads(read_bytes(file), object_hook=hook)
    if "defs" not in project and "layerInstances" in project:
        raise rlkernel.InputError("this is one level of a project; name the .ldtk file")
    for level in levels_of(project):
        if level["layerInstances"] is None:
            data = read_bytes(file.parent / level["externalRelPath"])
            level |= json.loads(data, object_hook=hook)
            level.pop("__header__", None)
    return project


def _unless_auto_tile(node: Document) -> Document | None:
    return None if "src" in node and len(node["d"]) > 1 else node


def worlds_of(project: Document) -> list[Document]:
    """Return whatever has ``levels``: the project itself, and each of its worlds."""
    return [project, *project.get("worlds", ())]


def levels_of(project: Document) -> list[Document]:
    return [level for world in worlds_of(project) for level in world["levels"]]


def fields_of(owner: Document) -> Document:
    """Return the values of a level's or an entity's fields, by their identifiers."""
    return {each["__identifier"]: each["__value"] for each in owner.get("fieldInstances", ())}


def field(level: Document, name: str) -> object:
    """Return the value of the field with a lower-case name, in whichever case the project has."""
    return {key.lower(): value for key, value in fields_of(level).items()}.get(name)
