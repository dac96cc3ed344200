"""SHA-256 digests of content."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def sha256(part: str | bytes | Path) -> bytes:
    """The digest of a text, of bytes, or of a file's content."""
    if isinstance(part, Path):
        with part.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
    return hashlib.sha256(data).digest()


def digest(parts: Iterable[str | bytes | Path]) -> str:
    """One hex digest of texts, bytes and files' contents, in order, as for ``run.pin``."""
    return sha256(b"".join(map(sha256, parts))).hex()
