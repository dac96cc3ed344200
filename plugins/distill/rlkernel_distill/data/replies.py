"""Reading what a model wrote as an assistant's message, with its tool calls."""

import re
from collections.abc import Sequence
from typing import Any

from rlkernel_distill.data.call_forms import FORMS, CallForm, Function, Untyped
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import Message, function_of
from rlkernel_distill.data.repairs import END_THINK, THINK
from rlkernel_distill.data.templates import ChatTemplate, ChatTemplateError
from rlkernel_distill.data.turns import Turns

INVALID_CALLS = "invalid_tool_calls"

_ARGUMENTS = {"count": 2, "exact": False, "text": "Two words"}
_TYPES = {"count": "integer", "exact": "boolean", "text": "string"}
_CALL = {"type": "function", "function": {"name": "probe_tool", "arguments": _ARGUMENTS}}
_FIELDS = {key: {"type": kind, "description": "A value."} for key, kind in _TYPES.items()}
_SCHEMA = {"description": "A tool.", "parameters": {"type": "object", "properties": _FIELDS}}
_TOOL = {"type": "function", "function": {"name": "probe_tool", **_SCHEMA}}
_EXCHANGE: list[Message] = [
    {"role": "user", "content": "probe_question"},
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
]


class Replies:
    """Reads calls in the one form that training writes for a template."""

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._special = template.special_pattern
        self._forms: dict[bool, CallForm] = {}

    def read(self, text: str, tools: Sequence[Any] | None) -> Message:
        """``text`` still has its special tokens, since they may be what marks a call."""
        return self._read(text, tools or (), self.form(with_tools=bool(tools)))

    def form(self, *, with_tools: bool) -> CallForm:
        """The form that reads back a call as it was. Rows with tools may have another template."""
        if with_tools not in self._forms:
            probe = Conversation(_EXCHANGE, [_TOOL] if with_tools else None)
            _, text = Turns(self._template).turn(probe)  # Its warnings are about no row.
            read = ((form, self._read(text, [_TOOL], form)) for form in FORMS.values())
            found = next((form for form, each in read if each.get("tool_calls") == [_CALL]), None)
            if found is None:
                raise ChatTemplateError(
                    f"writes tool calls in a form that cannot be read back: {text!r:.200}. "
                    f"The known forms are {', '.join(FORMS)}"
                )
            self._forms[with_tools] = found
        return self._forms[with_tools]

    def _read(self, text: str, tools: Sequence[Any], form: CallForm) -> Message:
        position = _end_of_reasoning(text)
        content, functions, invalid = self._special.sub("", text[:position]), [], []
        while start := re.compile(form.start).search(text, position):
            content += self._special.sub("", text[position : start.start()])
            found, position = _call_at(start, form)
            functions += found
            if not found:
                rest = self._special.sub("", text[start.end() : position])
                invalid.append(start[0] + rest)
                content += invalid[-1]
        content += self._special.sub("", text[position:])
        calls = [{"type": "function", "function": _typed(each, tools)} for each in functions]
        lists = {"tool_calls": calls, INVALID_CALLS: invalid}
        return {"role": "assistant", "content": content.strip()} | {
            key: value for key, value in lists.items() if value
        }


def _end_of_reasoning(text: str) -> int:
    """A call that the model only thinks about is not made."""
    before, end, _ = text.partition(END_THINK)
    return len(before + end) if end or text.lstrip().startswith(THINK) else 0


def _call_at(start: re.Match[str], form: CallForm) -> tuple[list[Function], int]:
    """The calls that begin at ``start``, or none if they are malformed, and where they end."""
    text = start.string
    for end in re.compile(form.end).finditer(text, start.end()):  # An argument may hold the mark.
        try:
            return form.read(text[start.end() : end.start()]), end.end()
        except (ValueError, RecursionError):
            continue
    following = start.re.search(text, max(start.end(), start.start() + 1))
    return [], following.start() if following else len(text)


def _typed(function: Function, tools: Sequence[Any]) -> Function:
    described = map(function_of, tools)
    tool: Any = next((each for each in described if each.get("name") == function["name"]), {})
    schemas = (tool.get("parameters") or {}).get("properties") or {}
    arguments = {
        key: value.typed(schemas.get(key)) if isinstance(value, Untyped) else value
        for key, value in function["arguments"].items()
    }
    return function | {"arguments": arguments}
