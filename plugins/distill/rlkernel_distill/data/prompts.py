"""A row that the student is to answer, for rewards to score."""

from collections.abc import Sequence
from typing import Any, Self

import attrs

from rlkernel_distill.data import conversations
from rlkernel_distill.data.calls import Call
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
    calls: Sequence[Call] = ()
    """Those of the reference answer."""
    transcript: Conversation | None = None
    """The whole of a row with tools, which holds a reference for each of its ``decisions``."""

    @classmethod
    def read(cls, record: Record) -> Self:
        conversation, answer = conversations.read_prompt(record)
        whole = None if conversation.prefill else conversations.read_transcript(record)
        return cls(
            conversation,
            answer,
            columns(record),
            conversations.is_chat(record),
            transcript=whole if whole and whole.uses_tools else None,
        )

    @classmethod
    def of_pair(cls, record: Record) -> Self:
        """The question of a preference row. Its reference answer is the chosen reply."""
        question, (chosen, _) = conversations.read_preference(record)
        return cls(
            as_conversation(question), chosen, columns(record), not isinstance(question, str)
        )

    @property
    def uses_tools(self) -> bool:
        return bool(self.transcript) or self.conversation.uses_tools

    @property
    def decisions(self) -> list["Prompt"]:
        """What to judge: with tools, each message of the assistant, after the true history."""
        if (whole := self.transcript) is None:
            return [self]
        is_chat = self.is_chat or len(whole.messages) > len(self.conversation.messages) + 1
        worked = [
            attrs.evolve(
                self,
                conversation=whole.with_messages(whole.messages[:place]),
                answer=whole.messages[place]["content"],
                calls=whole.messages[place].get("tool_calls", ()),
                is_chat=is_chat,
            )
            for place in whole.answers
        ]
        is_open = whole.awaits_answer and whole.messages == self.conversation.messages
        return [*worked, self] if is_open or not worked else worked

    @property
    def as_given(self) -> str | list[Message]:
        """The text of the question if the row gave text, or else all the messages."""
        messages = self.conversation.messages
        if not self.is_chat:
            return str(messages[-1]["content"])
        begun = self.conversation.with_answer("").messages
        return list(map(dict, begun if self.conversation.prefill else messages))

    @property
    def worked(self) -> Conversation:
        """With its reference answer, as an example for a few-shot prompt."""
        *before, answer = self.conversation.with_reference(self.answer or "").messages
        answer |= {"tool_calls": list(self.calls)} if self.calls else {}
        return self.conversation.with_messages([*before, answer])
