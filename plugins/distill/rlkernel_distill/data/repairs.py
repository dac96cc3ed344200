"""Rewritings of a conversation, for chat templates that cannot render it as it stands.

``repairs.jinja`` makes them, ahead of the template, so an export makes the same ones as training.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import attrs

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import REASONING, Message

THINK, END_THINK = "<think>", "</think>"
_SOURCE = re.sub(r"\{#.*#\}", "", Path(__file__).with_suffix(".jinja").read_text("utf-8"))
JINJA = re.sub(r"(?<=[%}]\}) (?=\{[%{])", "", " ".join(_SOURCE.split()))
"""One line that writes nothing. It reads ``Repairs.variable`` as ``repairs``."""


@attrs.frozen
class Wording:
    """How tools and calls are written as the text of messages."""

    listing: Literal["signatures", "schemas", "verbatim"] = "signatures"
    """The first two are the same whatever a server does to the JSON. The last is that JSON."""
    without_system: str = "<tools>\n"
    after_system: str = "\n<tools>\n"
    between_tools: str = "\n"
    after_tools: str = "\n</tools>"
    before_call: str = "<tool_call>"
    after_call: str = "</tool_call>"
    is_own: bool = False
    """It is the template's own, so that only the JSON within it is changed."""


@attrs.frozen
class Repairs:
    """The repairs that a template needs."""

    wording: Wording = Wording()
    tools_as_system: bool = False
    calls_as_text: bool = False
    results_as_user: bool = False
    arguments_as_json: bool = False
    numbered_calls: bool = False
    """Calls and their results get ids of nine letters and digits, which Mistral requires."""
    reasoning_as_field: bool = False
    """Reasoning leaves its <think> tags, for a template that writes it in its own way."""
    system_as_user: list[str] = attrs.Factory(list)
    """If a prompt opens with a system message and ends with one of these roles, each system message
    is joined to the user's message beside it."""
    second_system_as_user: bool = False
    """A system message that does not open the conversation is joined, if another opens it."""
    late_system_as_user: bool = False
    """The same, if no other opens it."""

    @property
    def variable(self) -> dict[str, Any]:
        flags = attrs.asdict(self)
        return dict(flags.pop("wording") | flags)

    def warnings(self, conversation: Conversation) -> Iterator[str]:
        """How the form of a conversation is changed. Each goes on from "the template"."""
        first, *later = (message["role"] for message in conversation.messages)
        calls = [call for each in conversation.messages for call in each.get("tool_calls", ())]
        lists = bool(conversation.tools) and self.tools_as_system
        if lists and not self.wording.is_own:
            yield "does not list tools, so they are put in <tools> in a system message"
        if calls and self.calls_as_text and not self.wording.is_own:
            yield "does not write tool calls, so they are put in <tool_call> in the text"
        if "tool" in later and self.results_as_user:
            yield "has no tool role, so the user gives results, in <tool_response>"
        if self.numbered_calls and any(len(call.get("id", "")) != 9 for call in calls):
            yield "wants tool call ids of nine characters, so they are numbered anew"
        opens, asked = first == "system" or lists, conversation.without_answer().messages
        joins_later = self.second_system_as_user if opens else self.late_system_as_user
        if opens and asked[-1]["role"] in self.system_as_user:
            yield "drops or refuses a system message, so it is joined to the user's"
        elif "system" in later and joins_later:
            yield "takes one system message, so others are joined to the user's"


def may_apply(conversation: Conversation) -> bool:
    """False for a plain exchange, which no repair changes."""
    return bool(conversation.tools) or any(
        each["role"] in ("system", "tool") or "tool_calls" in each or END_THINK in each["content"]
        for each in conversation.messages
    )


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
