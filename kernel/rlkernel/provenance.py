"""Which packages a run used."""

import importlib.metadata
import platform
import sys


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
