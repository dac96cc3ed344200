"""Escaping untrusted text for a terminal."""

import re

# Control characters, line and paragraph separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, *, lines: bool = False) -> str:
    """Escape the control characters in ``text``, so that it cannot send terminal commands.

    With ``lines``, line breaks and tabs are kept.
    """
    kept = "\n\t" if lines else ""
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in kept else ascii(m[0])[1:-1], str(text))
