"""A row that the student is to answer, for rewards to score."""

from collections.abc import Sequence
from typing import Any, Self

import attrs

from rlkernel_distill.data import conversations
from rlkernel_distill.data.conversations import Conversation, Message
from rlkernel_distill.data.encoding import as_conversation
from rlkernel_distill.data.records import Record, columns


@attrs.frozen
class Prompt:
    conversation: Conversation
    answer: str | None
    """The row's reference answer."""
    columns: dict[str, Any]
    is_chat: bool = False
    """The row gave messages, and not a text."""

    @classmethod
    def read(cls, record: Record) -> Self:
        return cls(
            *conversations.read_prompt(record), columns(record), conversations.is_chat(record)
        )

    @classmethod
    def of_pair(cls, record: Record) -> Self:
        """The question of a preference row. Its reference answer is the chosen reply."""
        question, (chosen, _) = conversations.read_preference(record)
        return cls(
            as_conversation(question), chosen, columns(record), not isinstance(question, str)
        )

    @property
    def as_given(self) -> str | list[Message]:
        """The text of the question if the row gave text, or else all the messages."""
        messages = self.conversation.messages
        if not self.is_chat:
            return str(messages[-1]["content"])
        begun = self.conversation.with_answer("").messages
        return list(map(dict, begun if self.conversation.prefill else messages))

    def after(self, examples: Sequence["Prompt"]) -> Conversation:
        """The few-shot prompt: some worked examples as earlier turns, after any system message."""
        messages = self.conversation.messages
        system = messages[:1] if messages[0]["role"] == "system" else []
        shots: list[Message] = []
        for each in examples:
            answered = each.conversation.with_reference(each.answer or "")
            shots += [turn for turn in answered.messages if turn["role"] != "system"]
        return self.conversation.with_messages([*system, *shots, *messages[len(system) :]])
