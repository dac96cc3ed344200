"""Text that a user wrote: reading it from a file, and showing it in a terminal."""

import os
import re
from pathlib import Path

from rlkernel.errors import InputError

# Control characters, line and paragraph separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, *, lines: bool = False) -> str:
    """``text`` with its control characters spelt out, so that it cannot command a terminal.

    With ``lines``, line breaks and tabs are kept.
    """
    kept = "\n\t" if lines else ""
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in kept else ascii(m[0])[1:-1], str(text))


def read_text(file: str | os.PathLike[str], *, max_bytes: int) -> str:
    """A UTF-8 file's text, less any BOM and with ``\\n`` ending each line, or an ``InputError``."""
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
