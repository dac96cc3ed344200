"""Embedding a run's images, audio and text files in the HTML report."""

import base64
import os
from pathlib import Path
from typing import Literal

import attrs

import rlkernel

MEDIA_BYTES = 16 * 2**20
"""The size budget for embedded artifacts, shared by all runs in a page."""

_TEXT_CHARACTERS = 6000
_MAX_FILES = 200
_TEXT = {".txt", ".md", ".jsonl", ".csv", ".xsb"}
_MEDIA = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".wav": "audio/wav",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".flac": "audio/flac",
}


@attrs.frozen
class Artifact:
    name: str
    kind: Literal["image", "audio", "text", "listed"]
    content: str
    """A data URL, the start of a text, or the words to list it with."""


def artifacts(directory: rlkernel.RunDirectory, budget: int) -> list[Artifact]:
    """Return the files in ``artifacts/``, embedded up to ``budget`` bytes. No link is followed."""
    root = directory.path / "artifacts"
    walk = () if root.is_symlink() else os.walk(root)
    files = sorted((Path(parent, name) for parent, _, names in walk for name in names), key=_order)
    found = []
    for file in files[:_MAX_FILES]:
        found.append(_artifact(file, file.relative_to(root).as_posix(), budget))
        budget -= len(found[-1].content)
    if len(files) > _MAX_FILES:
        found.append(Artifact("…", "listed", f"{len(files) - _MAX_FILES:,} more files"))
    return found


def _order(file: Path) -> tuple[int, Path, bool]:
    """Sort by depth and name, but put each ``after`` file next to its ``before``."""
    is_after = file.name.startswith("after")
    paired = file.with_name(file.name.replace("after", "before", 1)) if is_after else file
    return len(file.parts), paired, is_after


def _artifact(file: Path, name: str, budget: int) -> Artifact:
    if file.is_symlink() or not file.is_file():
        return Artifact(name, "listed", "not a plain file")
    suffix, size = file.suffix.lower(), file.stat().st_size
    if suffix in _MEDIA and size * 4 / 3 <= budget:
        url = f"data:{_MEDIA[suffix]};base64,{base64.b64encode(file.read_bytes()).decode()}"
        return Artifact(name, "image" if _MEDIA[suffix].startswith("image") else "audio", url)
    if suffix in _TEXT and min(size, _TEXT_CHARACTERS) <= budget:
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            return Artifact(name, "text", text.read(_TEXT_CHARACTERS) + "…" * len(text.read(1)))
    too_large = ", too large for this page" * (suffix in _MEDIA or suffix in _TEXT)
    return Artifact(name, "listed", f"{-(-size // 1000):,} kB{too_large}")
