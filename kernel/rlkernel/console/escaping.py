"""Printing other people's text."""

import re

# Control characters, line and paragraph separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, *, lines: bool = False) -> str:
    """``text`` with its control characters spelt out, so that it cannot command a terminal.

    With ``lines``, line breaks and tabs are kept.
    """
    kept = "\n\t" if lines else ""
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in kept else ascii(m[0])[1:-1], str(text))
