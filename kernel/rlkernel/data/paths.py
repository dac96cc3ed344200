"""Absolute paths: finding them in a config, and removing them from what is made for sharing."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# A root, and then folders. A folder's name may hold spaces, as in "/Users/me/My Games/".
_ROOT = r"(?:file:///|(?<![\w:/.~<>)\]}])/|(?<!\w)[A-Za-z]:[\\/]+|(?<![\w\\])\\{2,4})"
_WORD = r"""[^\s\\/:*?"<>|,;]+"""
_WORDS = r"[\w()&'-]+(?: [\w()&'-]+){1,3}"
_FOLDERS = re.compile(rf"{_ROOT}(?:(?:{_WORD}|{_WORDS})[\\/]+)+(?=[^\s\\/])")


def strip_paths(text: str, known: Iterable[str | os.PathLike[str]] = ()) -> str:
    """Shorten each absolute path in a text to its last name. URLs are left as they are.

    In prose, where a path ends is a guess. Those in ``known`` are found whatever they hold.
    """
    home = str(Path.home())
    for path in sorted({os.fspath(each) for each in known}, key=len, reverse=True):
        if Path(path).is_absolute() and Path(path).name and path != home:
            text = re.sub(rf"(?<![\w:/.]){re.escape(path)}(?![\\/\w])", _last_name, text)
            text = re.sub(rf"(?<![\w:/.]){re.escape(path)}[\\/](?:{_WORD}[\\/])*", "", text)
    if Path(home).name:  # Its last name is the user's.
        text = re.sub(rf"(?<![\w:/.]){re.escape(home)}(?![\\/]?[\w.-])", "~", text)
    return _FOLDERS.sub("", text)


def _last_name(path: re.Match[str]) -> str:
    return Path(path[0]).name


def named_paths(config: object, base: Path = Path()) -> Iterator[Path]:
    """The files and folders that a resolved config names, as ``/a.txt`` or as ``/b.py:Class``.

    ``./`` and ``../`` are relative to ``base``. A lone ``/`` is taken for a symbol, not the root.
    """
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from named_paths(value, base)
    elif isinstance(config, str):
        for name in dict.fromkeys([config, config.rpartition(":")[0]]):
            is_path = Path(name).is_absolute() or name.startswith(("./", "../"))
            if is_path and Path(name).name and os.path.lexists(base / name):
                yield base / name
