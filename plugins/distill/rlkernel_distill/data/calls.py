"""Comparing tool calls. Those of one message may come in any order."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

Call: TypeAlias = dict[str, Any]
"""``{"type": "function", "function": {"name": ..., "arguments": {...}}}``"""


def names(calls: Sequence[Call]) -> list[str]:
    return sorted(call["function"]["name"] for call in calls)


def canonical(calls: Sequence[Call]) -> list[str]:
    """Texts that are equal if the calls have the same names and arguments, whatever their ids."""
    return sorted(canonical_json(call["function"]) for call in calls)


def canonical_json(value: Any) -> str:
    """As in JSON Schema, the order of keys does not matter, 1.0 is 1, and true is not."""
    plain = json.loads(json.dumps(value, default=str), parse_float=_number)
    return json.dumps(plain, sort_keys=True, ensure_ascii=False)


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
