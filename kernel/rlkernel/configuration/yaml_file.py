"""A plugin's own YAML file, checked as a config is, with a line number for each mistake."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import yaml

from rlkernel.configuration.source import Parser, Scalar
from rlkernel.configuration.structure import structure_as
from rlkernel.errors import InputError

_T = TypeVar("_T")


class _UntypedParser(Parser):
    """Leaves every type to the fields: ``~`` is text to a ``str``, and ``"3"`` an ``int``'s 3."""

    def scalar(self, node: yaml.Node) -> Scalar:
        return self.unquoted(node.value) or Scalar(node.value, node.value, self.folder)


class YamlFile:
    """The YAML ``text`` of ``file``. ``hint`` is added to an error in its syntax."""

    def __init__(self, text: str, file: Path, *, hint: str = "") -> None:
        self._parser = _UntypedParser(str(file), file.parent, hint=f" ({hint})" if hint else "")
        self._tree = self._parser.parse(text)
        if not isinstance(self._tree, dict):
            raise InputError(f"{file} is empty" if self._tree is None else f"{file} has no keys")

    def read(self, cls: type[_T]) -> _T:
        """Build an attrs class from the file, or raise ``InputError`` with every mistake."""
        return structure_as(cls, self._tree, self._parser.origin, self._place)

    @contextlib.contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Add the file and the line of these nested keys to an ``InputError`` in the block."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._parser.where(keys)}: {error}") from None

    def _place(self, keys: Sequence[str]) -> str:
        return f"{self._parser.where(keys)}: {'.'.join(keys)}"
