"""Writing a copy of a user's LDtk project, with levels added."""

import collections
import functools
import itertools
import json
import math
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats.ldtk import documents, fields
from rlkernel_pcgrl.formats.maps import MAX_BYTES, Document

_GAP = 2
"""Cells between the levels of a free layout."""


def files(project: Document, count: int, file: Path) -> list[Path]:
    """Name the copy and, if the project keeps its levels apart, their files."""
    if not project["externalLevels"]:
        return [file]
    names = [level["identifier"] for level in documents.levels_of(project)]
    if odd := next((name for name in names if not name.isidentifier()), None):
        raise rlkernel.InputError(f"the level {odd!r} cannot name a file; rename it in LDtk")
    numbered = "PrependIndexToLevelFileNames" in project.get("flags", ())
    return [file] + [
        file.parent / file.stem / f"{f'{index:04}-' * numbered}{name}.ldtkl"
        for index, name in enumerate([*names, *_identifiers(project, count)])
    ]


def encode(
    project: Document, levels: Sequence[Document], source: Path, file: Path
) -> dict[Path, bytes]:
    """Add ``levels`` to the last world of a project that was loaded from ``source``."""
    _, *level_files = files(project, len(levels), file)
    world = documents.worlds_of(project)[-1]
    # The same levels get the same ids, and others do not.
    identity = uuid.UUID(rlkernel.digest([file.name, str(project["nextUid"]), _json(levels)])[:32])
    iids = (str(uuid.uuid5(identity, str(number))) for number in itertools.count(1))
    world_iid = project.get("dummyWorldIid", "") if world is project else world["iid"]
    _lay_out(levels, world, project["defaultGridSize"])
    for level, name in zip(levels, _identifiers(project, len(levels)), strict=True):
        level |= {"identifier": name, "useAutoIdentifier": False, "uid": project["nextUid"]}
        project["nextUid"] += 1
        _identify(level, world_iid, iids)
        _list_contents(level, world_iid, project)
        world["levels"].append(level)
    change_paths(project, source.parent, file.parent)
    encoded = {}
    for level, path in zip(documents.levels_of(project), level_files, strict=False):
        header = {"__header__": project["__header__"]} if "__header__" in project else {}
        encoded[path] = _json(header | level | {"externalRelPath": None})
        level |= {"layerInstances": None, "externalRelPath": f"{file.stem}/{path.name}"}
    encoded = {file: _json(project)} | encoded
    if len(encoded[file]) > MAX_BYTES:
        raise rlkernel.InputError(f"the copy would be over {MAX_BYTES:,} bytes; write fewer levels")
    return encoded


def _json(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def _identifiers(project: Document, count: int) -> list[str]:
    taken = {level["identifier"].lower() for level in documents.levels_of(project)}
    stems = {"Uppercase": "GENERATED", "Lowercase": "generated"}
    stem = stems.get(project.get("identifierStyle", ""), "Generated")
    names = (f"{stem}_{number:03}" for number in itertools.count(1))
    return list(itertools.islice((name for name in names if name.lower() not in taken), count))


def _lay_out(levels: Sequence[Document], world: Document, side: int) -> None:
    """Put levels in rows below those of a world, apart, so that none is another's neighbour."""
    for level in levels:
        level |= {"worldX": -1, "worldY": -1, "worldDepth": 0, "__neighbours": []}
    if world["worldLayout"] not in {"Free", "GridVania"}:
        return
    is_free = world["worldLayout"] == "Free"
    across, down = (_GAP * side if is_free else world[f"worldGrid{k}"] for k in ("Width", "Height"))
    width = _beyond(max(level["pxWid"] for level in levels), across)
    height = _beyond(max(level["pxHei"] for level in levels), down)
    left = min((level["worldX"] for level in world["levels"]), default=0)
    top = _beyond(max((e["worldY"] + e["pxHei"] for e in world["levels"]), default=0), down)
    for index, level in enumerate(levels):
        row, column = divmod(index, math.ceil(math.sqrt(len(levels) * height / width)))
        level |= {"worldX": left + column * width, "worldY": top + row * height}
        for _, entity in _entities(level):
            entity["__worldX"] = level["worldX"] + entity["px"][0]
            entity["__worldY"] = level["worldY"] + entity["px"][1]


def _beyond(pixels: int, step: int) -> int:
    """Return the first multiple of ``step`` that leaves a whole step after ``pixels``."""
    return (math.ceil(pixels / step) + 1) * step


def _entities(level: Document) -> list[tuple[Document, Document]]:
    return [(layer, each) for layer in level["layerInstances"] for each in layer["entityInstances"]]


def _reference(world_iid: str, level: Document, layer: Document, entity: Document) -> Document:
    iids = {"entityIid": entity["iid"], "layerIid": layer["iid"], "levelIid": level["iid"]}
    return iids | {"worldIid": world_iid}


def _identify(level: Document, world_iid: str, iids: Iterator[str]) -> None:
    """Give a level's parts their own ids. A reference goes to the nearest copy of its entity."""
    level["iid"] = next(iids)
    for layer in level["layerInstances"]:
        layer |= {"iid": next(iids), "levelId": level["uid"]}
    copies = collections.defaultdict(list)
    for layer, entity in _entities(level):
        copies[entity.get("iid")].append((layer, entity))
        entity["iid"] = next(iids)

    def nearest(point: Sequence[int], iid: str) -> Document | None:
        found = min(copies[iid], key=lambda each: math.dist(each[1]["px"], point), default=None)
        return found and _reference(world_iid, level, *found)

    fields.redirect(level, functools.partial(nearest, (0, 0)))
    for _, entity in _entities(level):
        fields.redirect(entity, functools.partial(nearest, entity["px"]))


def _list_contents(level: Document, world_iid: str, project: Document) -> None:
    """Add a level's entities to the project's table of contents, if it lists their kind."""
    tables = {each["identifier"]: each for each in project.get("toc", ())}
    definitions = (field for each in project["defs"]["entities"] for field in each["fieldDefs"])
    listed = {field["uid"] for field in definitions if field.get("exportToToc")}
    for layer, entity in _entities(level):
        if (table := tables.get(entity["__identifier"])) is None:
            continue
        iids = _reference(world_iid, level, layer, entity)
        if "instancesData" not in table or "ExportOldTableOfContentData" in project["flags"]:
            table["instances"].append(iids)
        own = [field for field in entity["fieldInstances"] if field["defUid"] in listed]
        table.get("instancesData", []).append(
            {
                "iids": iids,
                "worldX": level["worldX"] + entity["px"][0],
                "worldY": level["worldY"] + entity["px"][1],
                "widPx": entity["width"],
                "heiPx": entity["height"],
                "fields": documents.fields_of({"fieldInstances": own}),
            }
        )


def change_paths(project: Document, old: Path, new: Path) -> None:
    """Make the paths that held from the folder ``old`` hold from ``new``."""
    old, new = old.resolve(), new.resolve()
    if old == new:
        return

    def change(path: str) -> str:
        return Path(os.path.relpath(old / path, new)).as_posix()

    definitions, levels = project["defs"], documents.levels_of(project)
    for key, owners in {
        "backupRelPath": [project],
        "relPath": definitions["tilesets"],
        "externalRelPath": definitions["externalEnums"],
        "bgRelPath": levels,
        "__tilesetRelPath": [layer for level in levels for layer in level["layerInstances"]],
    }.items():
        for owner in owners:
            if owner.get(key):
                owner[key] = change(owner[key])
    for owner in [*levels, *(entity for level in levels for _, entity in _entities(level))]:
        fields.change_paths(owner, change)
