"""The shapes of row that users bring, read into one."""

from typing import Any, TypeAlias

import attrs

import rlkernel
from rlkernel_distill.data.records import Record

Message: TypeAlias = dict[str, Any]

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "function": "tool",
    "observation": "tool",
}
MAX_MESSAGES = 2_000
_PASSED_ON = ("name", "tool_call_id", "reasoning_content", "thinking")
_SHAPES = (
    "`messages`, `conversations`, `prompt` and `completion`, `instruction` and `output`, "
    "`input` and `output`, or `text`"
)


@attrs.frozen
class Conversation:
    """Messages as chat templates take them, or else plain ``text``."""

    messages: list[Message] = attrs.Factory(list)
    tools: list[Any] | None = None
    text: str | None = None

    @property
    def teaches(self) -> bool:
        """Whether the row has any text to learn from."""
        return bool(self.text) or any(each["role"] == "assistant" for each in self.messages)

    @property
    def awaits_answer(self) -> bool:
        return bool(self.messages) and self.messages[-1]["role"] != "assistant"

    def without_answer(self) -> "Conversation":
        return self if self.awaits_answer else attrs.evolve(self, messages=self.messages[:-1])


def read(record: Record) -> Conversation:
    if "messages" in record:
        messages = _messages(record, "messages")
    elif "conversations" in record:
        messages = _messages(record, "conversations")
    elif "instruction" in record or "input" in record:
        parts = [
            record.text(name) for name in ("instruction", "context", "input") if name in record
        ]
        messages = [{"role": "user", "content": "\n\n".join(parts)}]
        messages += _turns(record, "assistant", "output", "response")
    elif "prompt" in record:
        messages = _turns(record, "user", "prompt")
        messages += _turns(record, "assistant", "completion", "response", "output")
    elif "text" in record:
        return Conversation(text=record.text("text"))
    else:
        raise record.mistake(f"a row needs {_SHAPES}; found {', '.join(record.fields) or 'none'}")
    if len(messages) > MAX_MESSAGES:
        raise record.mistake(f"the row is over the limit of {MAX_MESSAGES:,} messages")
    if messages[0]["role"] != "system":
        messages = _turns(record, "system", "system") + messages
    if messages[0]["role"] == "assistant":
        raise record.mistake("the assistant speaks first; put a user or system message before it")
    tools = record.structure("tools") if "tools" in record else None
    return Conversation(messages, tools or None)


def _turns(record: Record, role: str, *names: str) -> list[Message]:
    """The first of these fields that the row has: text for ``role``, or a list of messages."""
    for name in names:
        if isinstance(record.fields.get(name), list):
            return _messages(record, name)
        if name in record:
            return [{"role": role, "content": record.text(name)}]
    return []


def _messages(record: Record, name: str) -> list[Message]:
    messages = [_message(record.nested(name, item)) for item in record.items(name)]
    if kept := [message for message in messages if message]:
        return kept
    raise record.mistake(f"`{name}` holds only an empty system message")


def _message(record: Record) -> Message | None:
    speaker, body = ("from", "value") if "from" in record else ("role", "content")
    name = record.text(speaker).strip()
    if (role := _ROLES.get(name.lower())) is None:
        raise record.mistake(f"unknown role {name!r}; {rlkernel.suggest(name, _ROLES)}")
    if role == "system" and body not in record:
        return None
    message: Message = {"role": role, "content": ""}
    message |= {key: record.text(key) for key in _PASSED_ON if key in record}
    if record.fields.get("tool_calls"):
        calls = record.items("tool_calls")
        message["tool_calls"] = [_call(record.nested("tool_calls", call)) for call in calls]
    if isinstance(record.fields.get(body), list):
        parts = record.items(body)
        message["content"] = "".join(record.nested(body, part).text("text") for part in parts)
    elif body in record or not (role == "tool" or "tool_calls" in message):
        message["content"] = record.text(body)
    return message


def _call(record: Record) -> dict[str, Any]:
    """A tool call as templates take it. OpenAI's logs hold the arguments as JSON text."""
    call = {"id": record.text("id")} if "id" in record else {}
    if "function" in record:
        record = record.nested("function", record.structure("function"))
    arguments = record.structure("arguments") if "arguments" in record else {}
    function = {"name": record.text("name"), "arguments": arguments}
    return {**call, "type": "function", "function": function}
