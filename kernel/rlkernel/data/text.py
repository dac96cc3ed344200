"""Text that a user wrote: files and names."""

import os
import re
from pathlib import Path

from rlkernel.errors import InputError


def fold_name(name: str) -> str:
    """Normalise a name for comparison: case, and ``-``, ``_`` or a space, do not matter."""
    return re.sub(r"[- ]", "_", name.strip().casefold())


def read_text(file: str | os.PathLike[str], *, max_bytes: int) -> str:
    """Read a UTF-8 file, dropping any BOM and normalising newlines, or raise ``InputError``."""
    path = Path(file)
    try:
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes:,} bytes")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
