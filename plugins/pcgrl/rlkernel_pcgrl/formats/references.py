"""Finding the files that an editor's file names: tilesets, templates, images and levels."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rlkernel
from rlkernel_pcgrl.formats.maps import read_bytes

_XML = {".tmx", ".tsx", ".tx"}
_JSON = {".json", ".ldtk", ".ldtkl", ".tj", ".tmj", ".tsj"}
_KEYS = ("source", "template", "image", "relPath", "externalRelPath", "bgRelPath")
"""Those that hold a path, in Tiled's XML and JSON and in LDtk."""


def with_references(files: Iterable[Path]) -> list[Path]:
    """Return ``files`` and all that they name, directly or in turn, whether or not we read it."""
    found: dict[str, Path] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        if os.path.isfile(file) and (real := os.path.realpath(file)) not in found:  # noqa: PTH113 (never raises)
            found[real] = file
            waiting += [file.parent / name for name in _names_in(file)]
    return list(found.values())


def _names_in(file: Path) -> set[str]:
    names: set[str] = set()

    def collect(fields: dict[str, Any]) -> None:
        values = [fields.get(key) for key in _KEYS]
        if fields.get("type") == "file" or fields.get("__type") == "FilePath":  # A custom property.
            values += [fields.get("value"), fields.get("__value")]
        names.update(value for value in values if isinstance(value, str))

    # Whatever needs a damaged file's content says what is wrong with it.
    with contextlib.suppress(
        rlkernel.InputError, LookupError, RecursionError, ValueError, ElementTree.ParseError
    ):
        if file.suffix.lower() in _XML:
            for element in ElementTree.fromstring(read_bytes(file).lstrip()).iter():
                collect(element.attrib)
        elif file.suffix.lower() in _JSON:
            json.loads(read_bytes(file), object_hook=collect)
    return names
