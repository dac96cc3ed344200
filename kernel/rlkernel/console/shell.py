"""Commands for the user to paste into a shell."""

import os
import re
import shlex
from pathlib import Path

EVALUATE = "rlkernel evaluate {directory}"


def command(template: str, directory: Path, *, trust: bool = False) -> str:
    """Fill ``{directory}`` in a command with the run's quoted path."""
    return template.replace("{directory}", quoted(directory)) + " --trust" * trust


def quoted(path: Path) -> str:
    """Quote a path, if possible with double quotes, which sh, PowerShell and cmd.exe all take."""
    word = path.as_posix()
    if re.fullmatch(r"[\w./:+-]+", word):
        return word
    return f'"{word}"' if os.name == "nt" or not re.search(r'["$`!\\]', word) else shlex.quote(word)
