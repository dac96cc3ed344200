"""Importing users' Python files and modules. Nothing else in the project does so."""

import os
import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rlkernel.contract.trust import require_trust
from rlkernel.data.hashing import digest
from rlkernel.errors import FAILURES, InputError, explain, suggest

_FILE = re.compile(r"(.*\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)


def import_code(source: str | os.PathLike[str], text: str | None = None) -> Any:
    """Import a user's ``FILE.py`` or ``module``, or a ``:name`` in one, subject to ``--trust``.

    A plugin imports all code that an option names through this. ``text`` stands in for the file's
    content, where a run keeps a copy of it. Any failure is an ``InputError``.
    """
    source = os.fspath(source)
    require_trust(source)
    named = _FILE.fullmatch(source)
    file, name = named.groups() if named else (None, None)
    if file and text is None and not Path(file).is_file():
        raise InputError(f"there is no file {file}")
    try:
        if not file:
            return pkgutil.resolve_name(source if ":" in source else f"{source}:")
        module = _execute(file, Path(file).read_bytes() if text is None else text)
    except FAILURES as error:
        raise InputError(f"{file or source} cannot be imported: {explain(error)}") from error
    if name and not hasattr(module, name):
        offered = [key for key, each in vars(module).items() if callable(each)]
        raise InputError(f"{file} has no {name!r}; {suggest(name, offered)}")
    return getattr(module, name) if name else module


def anchored(source: str, folder: Path) -> str:
    """A spelling of ``source`` that finds it from anywhere, if it names a file in ``folder``."""
    if not (named := _FILE.fullmatch(source)):
        return source
    return f"{(folder / Path(named[1]).expanduser()).resolve()}{source[named.end(1) :]}"


def _execute(file: str, code: str | bytes) -> ModuleType:
    # Named by its path and text: it shadows no package, runs once, and runs again once edited.
    name = f"_rlkernel_file_{digest([file, code])[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = file
        try:
            exec(compile(code, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
