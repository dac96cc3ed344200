"""Whether what a template wrote has all that it was given.

A short text may be found by chance, so a conversation is also rendered with a unique mark in
place of each text.
"""

import json
from collections.abc import Iterator
from typing import Any

from rlkernel_distill.data import repairs
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import REASONING, Message, function_of


def marked(conversation: Conversation) -> Conversation:
    return conversation.with_messages([_marked(*each) for each in enumerate(conversation.messages)])


def missing_from_prompt(conversation: Conversation, text: str) -> str | None:
    """Name the first thing that a prompt lacks.

    Templates leave out earlier reasoning by design, and some count as such the words before a call.
    """
    wanted = [("the tool " + repr(name), name) for name in _tool_names(conversation.tools or [])]
    for message in conversation.messages:
        if message["role"] == "assistant":
            answer = message["content"].rpartition(repairs.END_THINK)[2]
            wanted += _parts(message | {"content": "" if "tool_calls" in message else answer})
        else:
            wanted += _parts(message)
    return _first_missing(wanted, text)


def missing_from_reply(message: Message, text: str) -> str | None:
    reasoning, answer = repairs.split_reasoning(message)
    return _first_missing([("the assistant's reasoning", reasoning), *_parts(answer)], text)


def _marked(place: int, message: Message) -> Message:
    marks = {key: f"mark{place}text" for key in ["content"] if message[key]}
    marks |= {key: f"mark{place}reasoning" for key in REASONING if key in message}
    calls = [
        call | {"function": call["function"] | {"name": f"mark{place}call{number}x"}}
        for number, call in enumerate(message.get("tool_calls", ()))
    ]
    return message | marks | ({"tool_calls": calls} if calls else {})


def _parts(message: Message) -> Iterator[tuple[str, str]]:
    """What a message holds, each part with its name."""
    calls = message.get("tool_calls", ())
    beside = " that also calls a tool" * bool(calls)
    article = "an" if message["role"] == "assistant" else "a"
    yield f"the text of {article} {message['role']} message{beside}", message["content"]
    for call in calls:
        yield (
            "a tool call" + " among several in one message" * (len(calls) > 1),
            call["function"]["name"],
        )
        arguments = call["function"]["arguments"]
        for value in arguments.values() if isinstance(arguments, dict) else ():
            if type(value) in (str, int):
                yield "an argument of a tool call", str(value)


def _tool_names(tools: list[Any]) -> list[str]:
    return [str(each["name"]) for each in map(function_of, tools) if "name" in each]


def _first_missing(wanted: list[tuple[str, str]], text: str) -> str | None:
    """A template may change white space, and may quote a text as JSON."""
    for name, part in wanted:
        if part not in text:
            forms = (part, json.dumps(part, ensure_ascii=False)[1:-1], json.dumps(part)[1:-1])
            if not any("".join(form.split()) in "".join(text.split()) for form in forms):
                return name
    return None
