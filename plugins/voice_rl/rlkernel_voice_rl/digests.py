"""Digests of what a run is trained on, for ``run.pin``."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def digest(parts: Iterable[str | bytes | Path]) -> str:
    """Of texts, bytes and the contents of files, in order."""
    return hashlib.sha256(b"".join(map(_one, parts))).hexdigest()


def _one(part: str | bytes | Path) -> bytes:
    if isinstance(part, Path):
        with part.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    return hashlib.sha256(part.encode() if isinstance(part, str) else part).digest()
