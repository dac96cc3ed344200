"""Reading ``samples`` events: prompts and completions that a trainer logged, with their rewards."""

import sys
from collections.abc import Mapping
from typing import Any, Self

import attrs

from rlkernel_monitoring.formatting import format_number

_MAX_SAMPLES, _MAX_REWARDS, _MAX_CHARACTERS = 32, 16, 4000


@attrs.frozen
class Sample:
    prompt: str
    completion: str
    rewards: list[str]
    """A formatted value for each of the event's ``labels``."""
    end: str = ""
    """Why it ended, if it is an episode. Its completion then has a line for each turn."""


@attrs.frozen
class Samples:
    """One event's samples. The text is still untrusted, and must be escaped where it is shown."""

    step: str
    labels: list[str]
    """``reward`` for the total, and then the label of each single reward."""
    shown: list[Sample]
    count: int
    """How many the event holds, which may be more than are shown."""

    @classmethod
    def parse(cls, event: Mapping[str, Any]) -> Self:
        rows = event["samples"][:_MAX_SAMPLES]
        parts: list[dict[str, Any]] = [
            row["rewards"] if isinstance(row.get("rewards"), dict) else {} for row in rows
        ]
        labels = list(dict.fromkeys(label for each in parts for label in each))[:_MAX_REWARDS]
        shown = [
            Sample(
                _shortened(row.get("prompt")),
                _shortened(row["completion"]),
                [_formatted(value) for value in (row.get("reward"), *map(each.get, labels))],
                _shortened(row.get("end")),
            )
            for row, each in zip(rows, parts, strict=True)
        ]
        return cls(str(event.get("step", "")), ["reward", *labels], shown, len(event["samples"]))


def holds_samples(event: Mapping[str, Any]) -> bool:
    """Whether an event has the documented shape. Any other is shown as an ordinary event."""
    rows = event.get("samples")
    if event.get("event") != "samples" or not isinstance(rows, list) or not rows:
        return False
    return all(isinstance(row, dict) and "completion" in row for row in rows)


def _shortened(value: object) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"


def _formatted(reward: object) -> str:
    """Format a reward, or return a dash for one that does not apply or is not a finite number."""
    if isinstance(reward, int | float) and abs(reward) <= sys.float_info.max:
        return format_number(reward)
    return "\N{EN DASH}"
