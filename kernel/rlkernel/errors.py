"""The three ways in which a job ends early, and the words for a misspelt name."""

import difflib
from collections.abc import Iterable

UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What comes of reading JSON that is missing, damaged, or not of the shape expected."""


class InputError(Exception):
    """The user's mistake. The message names the cause and the cure; the exit code is 2."""


class RunError(Exception):
    """The run failed, and its last checkpoint stands. The exit code is 1."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a run that can be resumed. The exit code is 130."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "there are none to choose from"
