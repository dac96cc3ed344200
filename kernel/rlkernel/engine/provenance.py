"""Recording a run's package versions and input files, so that a resume can warn of changes."""

import functools
import importlib.metadata
import json
import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlkernel.configuration.describe import unstructure
from rlkernel.contract.component import walk
from rlkernel.contract.config import Config
from rlkernel.data.hashing import digest, sha256
from rlkernel.data.paths import named_paths
from rlkernel.engine.state import EngineState


def update(state: EngineState, before: Mapping[str, Any]) -> dict[str, Any]:
    """Warn of each difference from the record ``before``, and return the record's new fields."""
    old, new = before.get("versions", {}), versions()
    if changed := [f"{k} {old[k]} is now {v}" for k, v in new.items() if old.get(k, v) != v]:
        state.log.warning("versions_changed", message=", ".join(changed))
    digests = {str(file): sha256(file).hex() for file in _files(unstructure(state.config))}
    for file, now in digests.items():
        if before.get("files", {}).get(file, now) != now:
            state.log.warning(
                "file_changed", message=f"{file} has changed since the run last used it"
            )
    count = state.ranks.count
    if (ranks := before.get("ranks", count)) != count:
        message = f"the number of ranks was {ranks} and is now {count}, so the batch changes"
        state.log.warning("ranks_changed", message=message)
    return {"versions": old | new, "files": digests, "ranks": count}


def objective(config: Config, files: Mapping[str, str]) -> str:
    """A digest of all that validation scores may depend on. ``files`` are the record's digests."""
    parts = [config.env, config.trainer, config.rewards, config.losses]
    modules = [sys.modules.get(type(each.instance).__module__) for _, each in walk(parts)]
    code = _files([getattr(module, "__file__", None) for module in modules])
    return digest([json.dumps(unstructure(parts), default=str), *files.values(), *code])


def versions() -> dict[str, str]:
    """The version of Python and of each installed distribution that has been imported."""
    loaded = {name.partition(".")[0] for name in list(sys.modules)}
    found = {}
    for distribution in importlib.metadata.distributions():
        # An editable install lists no modules of its own, but its entry points name them.
        modules = _top_level(distribution.read_text("RECORD") or "")
        modules |= {entry.module.partition(".")[0] for entry in distribution.entry_points}
        if (modules - {"__pycache__", ""}) & loaded:
            metadata = distribution.metadata
            found[metadata["Name"]] = metadata["Version"]
    return {"python": platform.python_version(), **dict(sorted(found.items()))}


@functools.cache
def _top_level(record: str) -> frozenset[str]:
    """The modules in a distribution's list of files. torch's has over ten thousand lines."""
    return frozenset(line.partition("/")[0].partition(".")[0] for line in record.splitlines())


def _files(config: object) -> list[Path]:
    return [path for path in named_paths(config) if path.is_file()]
