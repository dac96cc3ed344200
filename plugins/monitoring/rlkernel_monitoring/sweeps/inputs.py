"""The files that a sweep's configs read, and their digests, by which an edit is noticed."""

import ast
import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

import rlkernel
from rlkernel_monitoring.runs.comparability import DATA
from rlkernel_monitoring.runs.configs import Configs, hyperparameters, texts

MISSING = ""
"""The digest of a file that is not there."""

_READ_FOLDERS = DATA | {"student", "teacher", "voice", "voices", "model"}
"""Options whose folder is an input. Another's may be written to, as a cache's is."""

_is_file, _is_folder = os.path.isfile, os.path.isdir  # Unlike Path's, they never raise for a name.


def input_files(configs: Configs) -> list[Path]:
    """Return the files and folders that checked configs name, and the files that those name."""
    found = list(dict.fromkeys(path for config in configs for path in _named(config)))
    for file in found:  # It grows.
        found += [each for each in dict.fromkeys(_named_by(file)) if each not in found]
    return found


def digests(paths: Iterable[str | Path], *, skip: Path) -> dict[str, str]:
    """Return the digest of each file or folder. Those in the folder ``skip`` do not count."""
    try:
        return {str(path): _digest(Path(path), skip.resolve()) for path in paths}
    except OSError as error:
        raise rlkernel.InputError(f"{error.filename} cannot be read: {error.strerror}") from None


def _named(config: Mapping[str, Any]) -> Iterator[Path]:
    for key, value in hyperparameters(config).items():
        takes_folder = key.rpartition(".")[2] in _READ_FOLDERS
        for _, text in texts(value):
            path = source if _is_file(source := _source_file(text)) else Path(text)
            if path.is_absolute() and (takes_folder or not _is_folder(path)):
                yield path


def _source_file(use: str) -> Path:
    """The file of ``FILE.py:NAME``, or of ``MODULE:NAME``, which checking the config imported."""
    source = use.rpartition(":")[0]
    return Path(getattr(sys.modules.get(source), "__file__", None) or source)


def _named_by(file: Path) -> list[Path]:
    """The modules beside a Python file that it imports, or the files that a YAML file names."""
    names: Iterable[str] = ()
    # Whatever is wrong with the file, the run that reads it will say.
    with contextlib.suppress(OSError, SyntaxError, ValueError, yaml.YAMLError):
        if file.suffix.lower() == ".py":
            modules = _imports(ast.parse(file.read_bytes()))
            names = [f"{name.replace('.', '/')}.py" for name in modules]
        elif file.suffix.lower() in {".yaml", ".yml"}:
            names = [text for _, text in texts(yaml.safe_load(file.read_bytes()))]
    return [path.resolve() for name in names if _is_file(path := file.parent / name)]


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.name for alias in node.names)


def _digest(path: Path, skip: Path) -> str:
    if _is_file(path):
        found = path.stat()
        return _sha256(path, (found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    parts = []
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(n for n in folders if n[0] != "." and Path(parent, n).resolve() != skip)
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            parts += [file.relative_to(path).as_posix(), _digest(file, skip)]
    return rlkernel.digest(parts) if parts else MISSING


@functools.cache
def _sha256(file: Path, _version: object) -> str:
    """The digest that ``run.json`` has too. A file is read again only once it has been touched."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
