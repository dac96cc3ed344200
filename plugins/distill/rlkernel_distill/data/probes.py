"""What a chat template can do, found by giving it small conversations."""

import functools
from collections.abc import Sequence
from typing import Any

from rlkernel_distill.data import repairs
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import Message
from rlkernel_distill.data.repairs import Repair
from rlkernel_distill.data.templates import ChatTemplate, ChatTemplateError

QUESTION: Message = {"role": "user", "content": "probe_question"}
ANSWER: Message = {"role": "assistant", "content": "probe_answer"}
_RESULT: Message = {"role": "tool", "content": "probe_result"}
_ARGUMENTS = {"key": "value"}
_FUNCTION = {"name": "probe_call", "arguments": _ARGUMENTS}
_CALL: Message = ANSWER | {
    "content": "",
    "tool_calls": [{"type": "function", "function": _FUNCTION}],
}
_SCHEMA = {"type": "object", "properties": {"key": {"type": "string", "description": "A key."}}}
_TOOL = {
    "type": "function",
    "function": {"name": "probe_tool", "description": "A tool.", "parameters": _SCHEMA},
}
_NATIVE_CALLS: tuple[list[Repair], ...] = (
    [],
    [repairs.arguments_as_json],
    [repairs.numbered_calls],
    [repairs.arguments_as_json, repairs.numbered_calls],
)


class Probes:
    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._tool_repairs: dict[bool, list[Repair]] = {}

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

    @property
    def has_system_role(self) -> bool:
        system = {"role": "system", "content": "probe_system"}
        return "probe_system" in self._render([system, QUESTION], generation_prompt=True)

    def missing_generation_prompt(self) -> str:
        """The assistant's header, if the template has one and never ends a prompt with it."""
        prompt = self._render([QUESTION], generation_prompt=True)
        before = self._render([QUESTION, ANSWER]).partition(ANSWER["content"])[0]
        header = before[len(prompt) :] if prompt and before.startswith(prompt) else ""
        ignored = prompt == self._render([QUESTION]) and not self.surplus.strip()
        return header if ignored and header.strip() else ""

    def tool_repairs(self, *, with_tools: bool) -> list[Repair]:
        """The template's own way with tools as far as it has one, and text for the rest.

        A tokenizer may have another template for conversations that list tools.
        """
        if with_tools not in self._tool_repairs:
            listed = with_tools and "probe_tool" in self._render([QUESTION], [_TOOL])
            tools = [_TOOL] if listed else None
            native = (each for each in _NATIVE_CALLS if self._writes_calls(tools, each))
            chosen = next(native, [repairs.calls_as_text])
            if _RESULT["content"] not in self._render([QUESTION, _CALL, _RESULT], tools, chosen):
                chosen = [*chosen, repairs.results_as_user]
            listing = repairs.complete_schemas if listed else repairs.tools_as_system
            self._tool_repairs[with_tools] = [*chosen, listing]
        return self._tool_repairs[with_tools]

    def _writes_calls(self, tools: list[Any] | None, chosen: Sequence[Repair]) -> bool:
        """A template that expects the arguments as JSON text may print a mapping as Python."""
        text = self._render([QUESTION, _CALL], tools, chosen)
        return "probe_call" in text and repr(_ARGUMENTS) not in text

    def _after_answer(self, messages: list[Message]) -> str:
        return self._render(messages).partition(ANSWER["content"])[2]

    def _render(
        self,
        messages: list[Message],
        tools: list[Any] | None = None,
        chosen: Sequence[Repair] = (),
        *,
        generation_prompt: bool = False,
    ) -> str:
        """Empty if the template refuses."""
        probe = Conversation(messages, tools)
        for repair in chosen:
            probe = repair(probe)
        try:
            return self._template.render(probe, generation_prompt=generation_prompt)
        except ChatTemplateError:
            return ""
