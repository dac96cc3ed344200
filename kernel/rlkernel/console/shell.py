"""Commands for the user to paste into a shell."""

import os
import re
import shlex
from pathlib import Path

EVALUATE = "rlkernel evaluate {directory}"


def command(template: str, directory: Path, *, trust: bool = False) -> str:
    """``template`` with the run's path, quoted, in place of ``{directory}``."""
    return template.replace("{directory}", quoted(directory)) + " --trust" * trust


def quoted(path: Path) -> str:
    """sh, PowerShell and cmd.exe all take double quotes. cmd.exe would keep single ones."""
    word = path.as_posix()
    if re.fullmatch(r"[\w./:+-]+", word):
        return word
    return f'"{word}"' if os.name == "nt" or not re.search(r'["$`!\\]', word) else shlex.quote(word)
