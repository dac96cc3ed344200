"""The one place where a user's Python is imported, and the check that it may be.

A config is read, and its components are called, inside the scope of one ``Trust``. A stored config
that is opened without ``--trust`` so cannot import a file, however its path reaches the importer.
"""

import contextlib
import contextvars
import hashlib
import os
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from rlkernel.errors import FAILURES, InputError, explain
from rlkernel.text import printable


class UntrustedError(InputError):
    """A stored config would run code, and the user has not passed ``--trust``."""


@attrs.define(eq=False)
class Trust:
    granted: bool
    needed: bool = False
    """Whether anything has asked for it so far."""

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_CURRENT: contextvars.ContextVar[Trust] = contextvars.ContextVar("trust")


def current_trust() -> Trust:
    """Outside any config's scope, the caller is the user's own program."""
    return _CURRENT.get(None) or Trust(granted=True)


def require_trust(code: str) -> None:
    trust = current_trust()
    trust.needed = True
    if not trust.granted:
        raise UntrustedError(
            f"this would run the code in {printable(code)}; pass --trust if you trust it"
        )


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
    name = f"_rlkernel_file_{hashlib.sha256(ascii((file, code)).encode()).hexdigest()[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = file
        try:
            exec(compile(code, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
