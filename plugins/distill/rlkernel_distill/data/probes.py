"""What a chat template can do, found by giving it small conversations."""

import contextlib
import functools
import json
from collections.abc import Sequence
from typing import Any

import attrs

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import Message
from rlkernel_distill.data.repairs import Repairs, Wording, may_apply
from rlkernel_distill.data.templates import ChatTemplate, ChatTemplateError

QUESTION: Message = {"role": "user", "content": "probe_question"}
ANSWER: Message = {"role": "assistant", "content": "probe_answer"}
_SYSTEM: Message = {"role": "system", "content": "probe_system"}
_LATE: Message = {"role": "system", "content": "probe_late"}
_RESULT: Message = {"role": "tool", "content": "probe_result"}
_ARGUMENTS = {"key": "value"}
_FUNCTION = {"name": "probe_call", "arguments": _ARGUMENTS}
_CALLS = [{"type": "function", "function": _FUNCTION}]
_CALL: Message = ANSWER | {"content": "", "tool_calls": _CALLS}
_SCHEMA = {"type": "object", "properties": {"key": {"type": "string", "description": "A key."}}}
_TOOL = {
    "type": "function",
    "function": {"name": "probe_tool", "description": "A tool.", "parameters": _SCHEMA},
}
_NATIVE_CALLS: tuple[dict[str, Any], ...] = (
    {},
    {"arguments_as_json": True},
    {"numbered_calls": True},
    {"arguments_as_json": True, "numbered_calls": True},
)


class Probes:
    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._repairs: dict[bool, Repairs] = {}

    @functools.cached_property
    def tail(self) -> str:
        """What follows the words of the last answer."""
        return self._after_answer([QUESTION, ANSWER])

    @functools.cached_property
    def surplus(self) -> str:
        """What follows the last answer's end token, such as Phi's end of text."""
        eos, tail = self._template.tokenizer.eos_token, self.tail
        between = self._after_answer([QUESTION, ANSWER, QUESTION]).partition(QUESTION["content"])[0]
        if eos in tail and eos in between:
            return tail.partition(eos)[2]
        found = (token for token in self._template.special_tokens if token in tail)
        first = min(found, key=tail.index, default=None)
        return tail.partition(first)[2] if first else ""

    @functools.cached_property
    def writes_reasoning(self) -> bool:
        answer = ANSWER | {"reasoning_content": "probe_reasoning"}
        return "probe_reasoning" in self._render([QUESTION, answer])

    def missing_generation_prompt(self) -> str:
        """The assistant's header, if the template has one and never ends a prompt with it."""
        prompt = self._render([QUESTION], generation_prompt=True)
        before = self._render([QUESTION, ANSWER]).partition(ANSWER["content"])[0]
        header = before[len(prompt) :] if prompt and before.startswith(prompt) else ""
        ignored = prompt == self._render([QUESTION]) and not self.surplus.strip()
        return header if ignored and header.strip() else ""

    def repairs(self, *, with_tools: bool) -> Repairs:
        """The fewest repairs under which the template loses nothing.

        A tokenizer may have another template for conversations that list tools.
        """
        if with_tools not in self._repairs:
            tools = [_TOOL] if with_tools else None
            found = attrs.evolve(self._for_tools(tools), reasoning_as_field=self.writes_reasoning)
            self._repairs[with_tools] = self._for_systems(tools, found)
        return self._repairs[with_tools]

    def repaired(self, conversation: Conversation, *, generation_prompt: bool = False) -> str:
        """The template's rendering, after the repairs that it needs."""
        with_tools = bool(conversation.tools)
        needed = self.repairs(with_tools=with_tools) if may_apply(conversation) else None
        return self._template.render(conversation, needed, generation_prompt=generation_prompt)

    def _for_tools(self, tools: list[Any] | None) -> Repairs:
        """The template's own way with tools as far as it has one, and text for the rest."""
        if self._own_wording:
            return Repairs(self._own_wording, tools_as_system=True, calls_as_text=True)
        listed = "probe_tool" in self._render([QUESTION], tools)
        tools = tools if listed else None
        found = Repairs(self._template.wording, tools_as_system=not listed)
        native = (attrs.evolve(found, **each) for each in _NATIVE_CALLS)
        as_text = attrs.evolve(found, calls_as_text=True)
        found = next((each for each in native if self._writes_calls(tools, each)), as_text)
        loses = _RESULT["content"] not in self._render([QUESTION, _CALL, _RESULT], tools, found)
        return attrs.evolve(found, results_as_user=loses)

    def _for_systems(self, tools: list[Any] | None, found: Repairs) -> Repairs:
        def loses(*messages: Message) -> bool:
            text = self._render(messages, tools, found, generation_prompt=True)
            return any(each["content"] not in text for each in messages)

        prompts = [_SYSTEM], [_SYSTEM, QUESTION], [_SYSTEM, QUESTION, _CALL, _RESULT]
        return attrs.evolve(
            found,
            system_as_user=[each[-1]["role"] for each in prompts if loses(*each)],
            second_system_as_user=loses(_SYSTEM, QUESTION, ANSWER, _LATE, QUESTION),
            late_system_as_user=loses(QUESTION, ANSWER, _LATE, QUESTION),
        )

    @functools.cached_property
    def _own_wording(self) -> Wording | None:
        """The words around a template's tools and calls, if they are JSON within messages' text.

        Qwen's are. The repairs then write the same text, with JSON that every server can match.
        """
        if self._template.wording.listing == "verbatim":
            return None
        tool, two = json.dumps(_TOOL), [_TOOL, _TOOL]
        with contextlib.suppress(ValueError):  # The JSON is not there.
            alone = self._as_text(_SYSTEM, [_SYSTEM, QUESTION], self._render([QUESTION], two))
            without_system, between_tools, after_tools = alone.split(tool)
            both = self._render([_SYSTEM, QUESTION], [_TOOL])
            after_system, _ = both.partition(_SYSTEM["content"])[2].split(tool)
            call = self._as_text(ANSWER, [QUESTION, ANSWER], self._render([QUESTION, _CALL]))
            before_call, after_call = call.split(json.dumps(_FUNCTION))
            around = without_system, after_system, between_tools, after_tools
            wording = Wording("schemas", *around, before_call, after_call, is_own=True)
            repairs = Repairs(wording, tools_as_system=True, calls_as_text=True)
            turns = [
                QUESTION,
                ANSWER | {"tool_calls": _CALLS * 2},
                _RESULT,
                _RESULT,
                _CALL,
                _RESULT,
            ]
            for messages in (turns, [_SYSTEM, *turns, ANSWER, QUESTION]):
                text = self._render(messages, two)
                if _RESULT["content"] not in text or text != self._render(messages, two, repairs):
                    return None
            return wording
        return None

    def _as_text(self, message: Message, messages: list[Message], text: str) -> str:
        """What stands in ``text`` where the rendering of ``messages`` has this message's words."""
        before, after = self._render(messages).split(message["content"])
        return text.removeprefix(before).removesuffix(after)

    def _writes_calls(self, tools: list[Any] | None, repairs: Repairs) -> bool:
        """A template that expects the arguments as JSON text may print a mapping as Python."""
        text = self._render([QUESTION, _CALL], tools, repairs)
        return "probe_call" in text and repr(_ARGUMENTS) not in text

    def _after_answer(self, messages: list[Message]) -> str:
        return self._render(messages).partition(ANSWER["content"])[2]

    def _render(
        self,
        messages: Sequence[Message],
        tools: list[Any] | None = None,
        repairs: Repairs | None = None,
        *,
        generation_prompt: bool = False,
    ) -> str:
        """Empty if the template refuses."""
        probe = Conversation(list(messages), tools)
        try:
            return self._template.render(probe, repairs, generation_prompt=generation_prompt)
        except ChatTemplateError:
            return ""
