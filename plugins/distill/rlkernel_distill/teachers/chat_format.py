"""Messages, tools and calls in the form of OpenAI's API, and calls back from it."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from rlkernel_distill.data import strict_json
from rlkernel_distill.data.calls import Call
from rlkernel_distill.data.messages import Message, function_of


def messages(given: Sequence[Message]) -> list[Message]:
    """Calls are numbered anew: a row may give no ids, and Mistral takes only nine characters."""
    ids = (f"call{number:05}" for number in itertools.count())
    written = []
    unanswered: dict[str, Call] = {}
    for message in given:
        written.append({key: message[key] for key in ("role", "content")})
        if calls := message.get("tool_calls"):
            unanswered = {next(ids): call for call in calls}
            written[-1]["tool_calls"] = list(itertools.starmap(_call, unanswered.items()))
        elif message["role"] == "tool" and unanswered:
            written[-1]["tool_call_id"] = answered = _answered_by(message, unanswered)
            del unanswered[answered]
    return written


def tools(given: Sequence[Any]) -> list[Any]:
    """A row may give a function's schema alone."""
    return [{"type": "function", "function": function_of(tool)} for tool in given]


def read_call(given: object) -> Call | None:
    """A call as chat templates take it, or ``None`` if it is malformed. Its random id is lost."""
    match given:
        case {"function": {"name": str(name)} as function} if name:
            arguments = function.get("arguments") or {}
            if isinstance(arguments, str):
                arguments = strict_json.parse(arguments)
            if isinstance(arguments, dict):
                return {"type": "function", "function": {"name": name, "arguments": arguments}}
    return None


def _call(call_id: str, call: Call) -> dict[str, Any]:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return {"id": call_id, "type": "function", "function": function}


def _answered_by(result: Message, calls: Mapping[str, Call]) -> str:
    """The call that has the result's id, or else the first with its name, or else the first."""

    def fit(key: str) -> tuple[bool, bool]:
        call = calls[key]
        same_id = "id" in call and call["id"] == result.get("tool_call_id")
        return same_id, call["function"]["name"] == result.get("name")

    return max(calls, key=fit)
