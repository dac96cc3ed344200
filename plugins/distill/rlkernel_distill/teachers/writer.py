"""What every teacher can do, whatever its tokenizer and wherever it runs."""

from collections.abc import Sequence
from typing import Protocol

import attrs

from rlkernel_distill.data.calls import Call
from rlkernel_distill.data.conversations import Conversation, Message
from rlkernel_distill.data.encoding import Example


@attrs.frozen
class Request:
    conversation: Conversation
    """It awaits an answer. It may have tools, and earlier calls with their results."""
    number: int
    """Answer 0 is greedy. Any other is a sample, whose seed follows from this and the prompt."""
    place: str
    """The row's file and line, for messages."""


@attrs.frozen
class Answer:
    text: str
    """Without its calls."""
    limit: str | None = None
    """The limit at which it was cut off, if it was, as in ``trainer.max_new_tokens=128``."""
    failure: str | None = None
    """Why the teacher gave no answer, if it gave none."""
    example: Example | None = None
    """The very tokens that were read and written, if the teacher has the student's tokenizer."""
    tool_calls: Sequence[Call] = ()

    @property
    def message(self) -> Message:
        message: Message = {"role": "assistant", "content": self.text}
        return message | ({"tool_calls": list(self.tool_calls)} if self.tool_calls else {})

    @property
    def truncated(self) -> bool:
        return self.limit is not None


class Writer(Protocol):
    @property
    def shares_tokens(self) -> bool:
        """Whether the teacher has the student's tokenizer and chat template."""

    def write(self, requests: Sequence[Request]) -> list[Answer]:
        """Answer each request, from the cache if it has been answered before."""

    def say(self, conversation: Conversation, max_new_tokens: int, temperature: float) -> str:
        """Answer in a chat, with no cache."""

    def release(self) -> None:
        """Free the memory that writing takes, until it is next needed."""
