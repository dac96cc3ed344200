"""Keeping the user's folders and keys out of a report, which is made to be passed on."""

import collections
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import rlkernel
from rlkernel_monitoring.runs.configs import texts
from rlkernel_monitoring.runs.credentials import HIDDEN, hide_in_text
from rlkernel_monitoring.runs.summary import RunSummary

_SHORTEST_CREDENTIAL = 8  # A placeholder such as "none" would be found in ordinary words.


class Redaction:
    """A function that shortens the absolute paths in a text, and hides its runs' credentials."""

    def __init__(self, runs: Sequence[RunSummary], others: Iterable[Path] = ()) -> None:
        folders = [*(run.path for run in runs), *others]
        named = [path for run in runs for path in _paths(run.used)]
        shown = list(dict.fromkeys([*filter(Path.is_absolute, folders), *named]))
        self._namesakes = _tell_apart(shown)
        found = [Path.cwd(), *shown, *map(Path.absolute, folders), *map(Path.resolve, folders)]
        self._paths = {str(each) for path in found for each in [path, *path.parents[:-2]]}
        secret = {each for run in runs for each in run.credentials}
        self._credentials = sorted(secret, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for credential in self._credentials:
            if len(credential) >= _SHORTEST_CREDENTIAL:
                text = text.replace(credential, HIDDEN)
        text = hide_in_text(text)
        if "/" not in text and "\\" not in text:
            return text
        for path, name in self._namesakes.items():
            if path in text:
                text = name.join(re.split(rf"(?<![\w.]){re.escape(path)}(?![\\/\w.-])", text))
        return rlkernel.strip_paths(text, [path for path in self._paths if path in text])


def _paths(settings: object) -> Iterator[Path]:
    """Yield the absolute paths among settings. A word such as ``/no_think`` is not one."""
    for _, text in texts(settings):
        path = Path(re.sub(r"(?<=\.py):\w+$", "", text))
        if path.is_absolute() and (len(path.parts) > 2 or path.suffix or os.path.lexists(path)):
            yield path


def _tell_apart(paths: Sequence[Path]) -> dict[str, str]:
    """Name the paths that share a last name: with their folders' if that helps, or by number."""
    by_name = collections.defaultdict(list)
    for path in paths:
        by_name[path.name].append(path)
    names = {}
    for name, namesakes in by_name.items():
        if len(namesakes) > 1:
            folders = {each.parent.name for each in namesakes if not _is_home(each.parent)} - {""}
            by_folder = len(folders) == len(namesakes)
            for number, path in enumerate(namesakes, start=1):
                names[str(path)] = (
                    f"{path.parent.name}/{name}" if by_folder else f"{name} ({number})"
                )
    return names


def _is_home(folder: Path) -> bool:
    return folder == Path.home() or folder.parent.name in {"home", "Users"}
