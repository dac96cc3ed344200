"""What is said in each recording, from a text file."""

import re
from collections.abc import Iterable
from pathlib import Path

import rlkernel

_MAX_BYTES = 100_000_000


def read(file: Path, recordings: Iterable[Path]) -> dict[Path, str]:
    """Match lines of a name, a tab or ``|``, and a text to recordings, each of which needs one.

    A name is a recording's path within its folder, with or without its suffix. Of several texts
    the last is used, which in LJSpeech's ``metadata.csv`` is the normalised one.
    """
    texts: dict[str, str] = {}
    for number, line in enumerate(rlkernel.read_text(file, max_bytes=_MAX_BYTES).splitlines(), 1):
        if line.strip():
            name, *given = (each.strip() for each in re.split(r"[|\t]", line.strip()))
            if not (given and given[-1]):
                raise rlkernel.InputError(f"{file}, line {number}: write it as NAME|TEXT")
            if texts.setdefault(name.replace("\\", "/"), given[-1]) != given[-1]:
                raise rlkernel.InputError(f"{file}, line {number}: {name!r} has another text above")
    found = {}
    for path in recordings:
        if not (text := texts.get(path.as_posix()) or texts.get(path.with_suffix("").as_posix())):
            raise rlkernel.InputError(f"{file} has no line for {path.as_posix()}")
        found[path] = text
    return found
