"""Finding the keys and passwords in a stored config, which no view of a run may show."""

import re
from collections.abc import Iterator
from typing import Any

HIDDEN = "[hidden]"

_ALWAYS = re.compile(
    r"((api|access|secret|private|subscription)[-_]?key|(api|access|auth)[-_]?token"
    r"|authorization|password|secret|credentials?|cookie)$|headers\.|query\.(.*\.)?(key|token)$",
    re.IGNORECASE,
)
# A `key` may be a tile, and a `token` a model's, so these count only if the value looks like one.
_POSSIBLY = re.compile(r"(key|token|auth)$", re.IGNORECASE)
_RANDOM = re.compile(r"(?!/)(?=.*\d)[\w.+/=~-]{12,}")
_IN_TEXT = re.compile(
    r"(?<=://)[^/\s]+(?=@)"
    r"|(?:(?<=key=)|(?<=token=))[\w.%+~-]{8,}"
    r"|(?<=Bearer )[\w.+/=~-]{12,}"
    r"|\b(?:sk-[\w-]{16,}|hf_[A-Za-z0-9]{30,})"
)


def credentials(config: Any, key: str = "") -> Iterator[str]:
    """Yield each credential in a config."""
    if isinstance(config, dict):
        for name, value in config.items():
            yield from credentials(value, f"{key}.{name}")
    elif isinstance(config, list):
        for value in config:
            yield from credentials(value, key)
    elif isinstance(config, str):
        yield from (found.rpartition(":")[2] for found in _IN_TEXT.findall(config))
        if _is_credential(key, config):
            yield config.removeprefix("Bearer ")


def without_credentials(config: Any, key: str = "") -> Any:
    """Return a config with each credential replaced by ``HIDDEN``."""
    if isinstance(config, dict):
        return {name: without_credentials(value, f"{key}.{name}") for name, value in config.items()}
    if isinstance(config, list):
        return [without_credentials(value, key) for value in config]
    if isinstance(config, str):
        return HIDDEN if _is_credential(key, config) else hide_in_text(config)
    return config


def hide_in_text(text: str) -> str:
    """Hide what is a credential by its form alone, such as the password in a URL."""
    return _IN_TEXT.sub(HIDDEN, text)


def _is_credential(key: str, value: str) -> bool:
    is_sent = ".endpoint." in key
    return bool(
        _ALWAYS.search(key) or (_POSSIBLY.search(key) and (is_sent or _RANDOM.match(value)))
    )
