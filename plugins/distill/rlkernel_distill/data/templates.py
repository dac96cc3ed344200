"""Chat templates: one for models that have none, and tool calls for those that know none."""

import json
from typing import Any

from rlkernel_distill.data.conversations import Message

PLAIN = (
    "{% for message in messages %}"
    "{{ message['role'] | capitalize }}: {{ message['content'] }}"
    "{% if message['role'] == 'assistant' %}{{ eos_token }}{% endif %}{{ '\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)


def spell_out_tools(messages: list[Message], tools: list[Any] | None) -> list[Message]:
    """The messages with the tools and their calls written into the text."""
    spelt = [{"role": message["role"], "content": _with_calls(message)} for message in messages]
    if not tools:
        return spelt
    system = [spelt.pop(0)["content"]] if spelt[0]["role"] == "system" else []
    return [{"role": "system", "content": "\n".join([*system, _tagged("tools", tools)])}, *spelt]


def _with_calls(message: Message) -> str:
    calls = [_tagged("tool_call", call["function"]) for call in message.get("tool_calls", ())]
    return "\n".join(filter(None, [message["content"], *calls]))


def _tagged(tag: str, value: object) -> str:
    return f"<{tag}>{json.dumps(value, ensure_ascii=False)}</{tag}>"
