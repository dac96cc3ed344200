"""Importing users' Python files and modules. Nothing else in the project does so."""

import os
import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rlkernel.contract.trust import require_trust
from rlkernel.data.hashing import digest
from rlkernel.errors import FAILURES, InputError, explain


def import_code(source: str | os.PathLike[str], text: str | None = None) -> Any:
    """Import a user's ``FILE.py``, ``module`` or ``module:name``, unless ``--trust`` is missing.

    A plugin imports all code that an option names through this. ``text`` stands in for the file's
    content, where a run keeps a copy of it. Any failure is an ``InputError``.
    """
    source = os.fspath(source)
    require_trust(source)
    is_file = source.lower().endswith(".py")
    if is_file and text is None and not Path(source).is_file():
        raise InputError(f"there is no file {source}")
    try:
        if is_file:
            return _execute(source, Path(source).read_bytes() if text is None else text)
        return pkgutil.resolve_name(source if ":" in source else f"{source}:")
    except FAILURES as error:
        raise InputError(f"{source} cannot be imported: {explain(error)}") from error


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
