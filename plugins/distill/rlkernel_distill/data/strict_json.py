"""Reading JSON as other programs will."""

import json
from typing import Any, NoReturn

NOT_JSON = object()


def loads(text: str) -> Any:
    """As ``json.loads``, but Python's own NaN and Infinity are not JSON."""
    return json.loads(text, parse_constant=_refuse)


def parse(text: str) -> Any:
    """The value of ``text``, or ``NOT_JSON``."""
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return NOT_JSON


def equal(value: Any, other: Any) -> bool:
    """Unlike ``==``, this tells 1 from 1.0 and from true."""
    return value == other and json.dumps(value, sort_keys=True) == json.dumps(other, sort_keys=True)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
