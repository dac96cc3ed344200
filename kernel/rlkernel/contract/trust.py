"""Whether a config may run code: the meaning of ``--trust``.

A config is read, and its components are called, inside the scope of one ``Trust``. A stored config
that is opened without ``--trust`` so cannot import a file, however its path reaches the importer.
"""

import contextlib
import contextvars
from collections.abc import Iterator

import attrs

from rlkernel.console.escaping import printable
from rlkernel.errors import InputError


class UntrustedError(InputError):
    """A stored config would run code or send data, and the user has not passed ``--trust``."""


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
    """Return the trust in force. Outside any config's scope it is granted: the user is calling."""
    return _CURRENT.get(None) or Trust(granted=True)


def require_trust(source: str, action: str = "run the code in") -> None:
    trust = current_trust()
    trust.needed = True
    if not trust.granted:
        raise UntrustedError(
            f"this would {action} {printable(source)}; pass --trust if you trust it"
        )
