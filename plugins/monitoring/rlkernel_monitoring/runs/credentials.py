"""Finding the keys and passwords in a stored config, which no view of a run may show."""

import re
from collections.abc import Iterator
from typing import Any

from rlkernel_monitoring.runs.configs import texts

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


def credentials(config: Any) -> Iterator[str]:
    """Yield each credential in a config."""
    for key, text in texts(config):
        yield from (found.rpartition(":")[2] for found in _IN_TEXT.findall(text))
        if _is_credential(key, text):
            yield text.removeprefix("Bearer ")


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
