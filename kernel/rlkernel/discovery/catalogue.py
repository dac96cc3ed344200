"""What this project's plugins offer, so that a user can be told which one is missing."""

import functools
import importlib.resources
import tomllib


def hint(kind: str | None, name: str) -> str | None:
    """Say which of our plugins has the entry point ``name``, in ``rlkernel.KIND`` or any group."""
    for folder, offers in _catalogue().items():
        if any(name in names for group, names in offers.items() if kind in {group, None}):
            package = f"rlkernel-{folder.replace('_', '-')}"
            return f"it is in {package}. In a clone of rlkernel: pip install ./plugins/{folder}"
    return None


@functools.cache
def _catalogue() -> dict[str, dict[str, list[str]]]:
    file = importlib.resources.files("rlkernel.discovery") / "catalogue.toml"
    return tomllib.loads(file.read_text("utf-8"))
