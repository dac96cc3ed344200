"""The public exceptions, and helpers for error messages."""

import difflib
import traceback
from collections.abc import Iterable

UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""The exceptions raised by JSON that is missing, damaged or of an unexpected shape."""

FAILURES = (Exception, SystemExit)
"""The exceptions caught from plugin code. A ``sys.exit(0)`` in it must not pass for success."""


class InputError(Exception):
    """Invalid input. The message names the cause and the fix, and the exit code is 2."""


class RunError(Exception):
    """The run failed, and its last checkpoint stands. The exit code is 1."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a run that can be resumed. The exit code is 130."""


def explain(error: BaseException) -> str:
    """Describe an exception on one line, with the place where it was raised."""
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        text = f"it called sys.exit({error.code!r})"
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or isinstance(error, SyntaxError):
        return text
    return f"{text} ({frames[-1].filename}, line {frames[-1].lineno})"


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a hint for an unknown name: the nearest known name, or else all of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "there are none to choose from"
