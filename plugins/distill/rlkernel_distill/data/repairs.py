"""Rewritings of a conversation, for chat templates that cannot render it as it stands."""

import copy
import itertools
import json
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import REASONING, Message

Repair: TypeAlias = Callable[[Conversation], Conversation]

THINK, END_THINK = "<think>", "</think>"


def system_as_user(conversation: Conversation) -> Conversation:
    """Each system message joined to the user's message that it stands beside."""
    return _as_user(conversation, "system", "{}")


def later_system_as_user(conversation: Conversation) -> Conversation:
    """As ``system_as_user``, but an opening system message stays."""
    first, *rest = conversation.messages
    if first["role"] != "system":
        return conversation
    rest = system_as_user(conversation.with_messages(rest)).messages
    return conversation.with_messages([first, *rest])


def results_as_user(conversation: Conversation) -> Conversation:
    return _as_user(conversation, "tool", "<tool_response>{}</tool_response>")


def calls_as_text(conversation: Conversation) -> Conversation:
    def spelt(message: Message) -> Message:
        calls = [_tagged("tool_call", call["function"]) for call in message.get("tool_calls", ())]
        rest = {key: value for key, value in message.items() if key != "tool_calls"}
        return rest | {"content": "\n".join(filter(None, [message["content"], *calls]))}

    return conversation.with_messages([spelt(message) for message in conversation.messages])


def tools_as_system(conversation: Conversation) -> Conversation:
    if not conversation.tools:
        return conversation
    messages = list(conversation.messages)
    system = [messages.pop(0)["content"]] if messages[0]["role"] == "system" else []
    content = "\n".join([*system, _tagged("tools", conversation.tools)])
    messages.insert(0, {"role": "system", "content": content})
    return attrs.evolve(conversation, messages=messages, tools=None)


def complete_schemas(conversation: Conversation) -> Conversation:
    """Tools in OpenAI's present form, which templates expect. Older rows give only the function."""

    def complete(tool: dict[str, Any]) -> dict[str, Any]:
        if "function" in tool or "name" not in tool:
            return tool
        return {"type": "function", "function": {k: v for k, v in tool.items() if k != "type"}}

    return attrs.evolve(conversation, tools=[*map(complete, conversation.tools or ())] or None)


def arguments_as_json(conversation: Conversation) -> Conversation:
    messages = copy.deepcopy(conversation.messages)
    for call in (call for message in messages for call in message.get("tool_calls", ())):
        function = call["function"]
        function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
    return conversation.with_messages(messages)


def numbered_calls(conversation: Conversation) -> Conversation:
    """Calls and their results with ids of nine letters and digits, which Mistral requires."""
    numbers = itertools.count(1)
    waiting: dict[str, str | None] = {}  # The row's own id, by the new one.
    messages = []
    for original in conversation.messages:
        message = dict(original)
        if calls := message.get("tool_calls"):
            ids = [call.get("id") for call in calls]
            new = [own if _is_short(own) else f"call{next(numbers):05}" for own in ids]
            waiting = dict(zip(new, ids, strict=True))
            message["tool_calls"] = [c | {"id": n} for c, n in zip(calls, new, strict=True)]
        elif message["role"] == "tool" and waiting:
            matching = (new for new, own in waiting.items() if own == message.get("tool_call_id"))
            message["tool_call_id"] = next(matching, next(iter(waiting)))
            del waiting[message["tool_call_id"]]
        messages.append(message)
    return conversation.with_messages(messages)


def reasoning_as_field(conversation: Conversation) -> Conversation:
    """Reasoning moved out of <think> tags, for a template that writes it in its own way."""

    def moved(message: Message) -> Message:
        reasoning, answer = split_reasoning(message)
        own = reasoning and message["role"] == "assistant"
        return answer | {"reasoning_content": reasoning} if own else message

    return conversation.with_messages([moved(message) for message in conversation.messages])


def split_reasoning(message: Message) -> tuple[str, Message]:
    """A message's reasoning, from its own field or from <think> tags, and the rest of it."""
    rest = {key: value for key, value in message.items() if key not in REASONING}
    if fields := [message[key] for key in REASONING if key in message]:
        return fields[0], rest
    reasoning, end, answer = message["content"].partition(END_THINK)
    if not end or not reasoning.lstrip().startswith(THINK):
        return "", rest
    return reasoning.replace(THINK, "", 1).strip(), rest | {"content": answer.lstrip("\n")}


def think_block(reasoning: str) -> str:
    return "\n".join([THINK, reasoning.strip("\n"), END_THINK, "", ""])


def _as_user(conversation: Conversation, role: str, form: str) -> Conversation:
    """Messages of one role made the user's. They join their neighbours, as roles may alternate."""
    messages: list[Message] = []
    joinable = False
    for original in conversation.messages:
        moved = original["role"] == role
        message = (
            {"role": "user", "content": form.format(original["content"])} if moved else original
        )
        if (moved or joinable) and messages and messages[-1]["role"] == message["role"] == "user":
            message = message | {"content": f"{messages.pop()['content']}\n\n{message['content']}"}
        messages.append(message)
        joinable = moved
    return conversation.with_messages(messages)


def _is_short(call_id: str | None) -> bool:
    return call_id is not None and len(call_id) == 9 and call_id.isalnum()


def _tagged(tag: str, value: object) -> str:
    return f"<{tag}>{json.dumps(value, ensure_ascii=False)}</{tag}>"
