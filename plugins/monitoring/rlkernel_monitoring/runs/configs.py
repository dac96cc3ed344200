"""Configs as plain data with dotted keys, and the differences between them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

Configs: TypeAlias = Sequence[Mapping[str, Any]]

_IGNORED_KEYS = {"name", "seed", "checkpoint", "evaluate", "observers"}  # Not hyperparameters.


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a config's values with their dotted keys, leaving out those that are null."""
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{key}.")
        elif value is not None and (value != {} or prefix):
            yield f"{prefix}{key}", value


def texts(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text in plain data with its dotted key, which the items of a list share."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from texts(each, f"{key}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from texts(each, key)
    elif isinstance(value, str):
        yield key, value


def hyperparameters(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that make two runs different configs, and not two seeds of one."""
    return {key: value for key, value in settings.items() if key.split(".")[0] not in _IGNORED_KEYS}


def differences(configs: Configs) -> dict[str, list[Any]]:
    """Return the keys on which configs differ, with each config's value or ``None``."""
    keys = dict.fromkeys(key for each in configs for key in each)
    values = {key: [each.get(key) for each in configs] for key in keys}
    return {key: row for key, row in values.items() if any(value != row[0] for value in row)}


def format_value(value: object) -> str:
    """Format a config value as it would be written in an override."""
    return value if isinstance(value, str) else json.dumps(value)
