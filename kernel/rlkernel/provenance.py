"""What a run was made with, so that a resume can name what has changed."""

import hashlib
import importlib.metadata
import json
import os
import platform
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rlkernel.components import walk
from rlkernel.configuration.describe import unstructure
from rlkernel.configuration.schema import Config
from rlkernel.context import Run


def note(run: Run, before: Mapping[str, Any]) -> dict[str, Any]:
    """Warn of each difference from the record ``before``, and return the record's new fields."""
    old, new = before.get("versions", {}), versions()
    if changed := [f"{k} {old[k]} is now {v}" for k, v in new.items() if old.get(k, v) != v]:
        run.log.warning("versions_changed", message=", ".join(changed))
    digests = {str(file): _digest(file) for file in _files(unstructure(run.config))}
    for file, digest in digests.items():
        if before.get("files", {}).get(file, digest) != digest:
            run.log.warning(
                "file_changed", message=f"{file} has changed since the run last used it"
            )
    if (ranks := before.get("ranks", run.ranks)) != run.ranks:
        message = f"the number of ranks was {ranks} and is now {run.ranks}, so the batch changes"
        run.log.warning("ranks_changed", message=message)
    return {"versions": old | new, "files": digests, "ranks": run.ranks}


def objective(config: Config, files: Mapping[str, str]) -> str:
    """A digest of all that validation scores may depend on. ``files`` are the record's digests."""
    parts = [config.env, config.trainer, config.rewards, config.losses]
    modules = [sys.modules.get(type(each.instance).__module__) for _, each in walk(parts)]
    code = _files([getattr(module, "__file__", None) for module in modules])
    whole = [unstructure(parts), list(files.values()), list(map(_digest, code))]
    return hashlib.sha256(json.dumps(whole, sort_keys=True, default=str).encode()).hexdigest()


def versions() -> dict[str, str]:
    """The version of Python and of each installed distribution that has been imported."""
    loaded = {name.partition(".")[0] for name in list(sys.modules)}
    found = {}
    for distribution in importlib.metadata.distributions():
        # An editable install lists no modules of its own, but its entry points name them.
        files = (distribution.read_text("RECORD") or "").splitlines()
        modules = {line.partition("/")[0].partition(".")[0] for line in files}
        modules |= {entry.module.partition(".")[0] for entry in distribution.entry_points}
        if (modules - {"__pycache__", ""}) & loaded:
            metadata = distribution.metadata
            found[metadata["Name"]] = metadata["Version"]
    return {"python": platform.python_version(), **dict(sorted(found.items()))}


def _files(config: object) -> Iterator[Path]:
    """The files that a resolved config names, as ``/rows.jsonl`` or as ``/code.py:Class``."""
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _files(value)
    elif isinstance(config, str):
        for name in dict.fromkeys([config, config.rpartition(":")[0]]):
            if Path(name).is_absolute() and os.path.isfile(name):  # noqa: PTH113 (never raises)
                yield Path(name)


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
