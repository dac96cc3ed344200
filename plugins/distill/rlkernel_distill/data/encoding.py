"""From conversations to token sequences that know which tokens are to be learnt."""

import contextlib
import datetime
import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import Message
from rlkernel_distill.data.replies import Replies
from rlkernel_distill.data.templates import ChatTemplate, ChatTemplateError
from rlkernel_distill.data.turns import Turns

Tokens: TypeAlias = tuple[int, ...]

_LONGEST_TOKEN = 32  # characters, on average over a whole row
_CONTINUATION = "x"  # Stands for what follows a prefill, whose last space a template may trim.


@attrs.frozen
class Example:
    """A sequence for a model to read."""

    tokens: Tokens
    supervised: tuple[int, ...]
    """The ascending places, from 1, of the tokens that the model is to predict."""
    truncated: bool = False

    @classmethod
    def of_reply(cls, prompt: Tokens, reply: Tokens) -> "Example":
        return cls(prompt + reply, tuple(range(len(prompt), len(prompt) + len(reply))))

    @property
    def prompt(self) -> Tokens:
        """All that comes before the first supervised token."""
        return self.tokens[: self.supervised[0]]

    @property
    def inputs(self) -> Tokens:
        """All that comes before the last supervised token."""
        return self.tokens[: self.supervised[-1]]

    @property
    def labels(self) -> Tokens:
        return tuple(self.tokens[place] for place in self.supervised)


class Encoder:
    """The student's tokenizer and chat template. ``date`` is for a template that prints one."""

    def __init__(
        self,
        tokenizer: Any,
        max_length: int,
        template_options: Mapping[str, Any] | None = None,
        date: datetime.date | None = None,
    ) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length
        template = ChatTemplate(tokenizer, template_options or {}, date or datetime.date.today())
        self.template, self._turns = template, Turns(template)
        self.warnings = self._turns.warnings
        self._replies = Replies(template)

    def exchange(self, prompt: str | Conversation, reply: str, *, stop: bool = True) -> Example:
        """One question and its supervised reply. Unless ``stop``, the reply is left unfinished."""
        before, text = self._turn(as_conversation(prompt).with_answer(reply))
        if not stop:
            text = text[: _end_of(reply, text.removesuffix(self._turns.ending))]
        start, tokens = self._joined(before, text)
        return self._fitted(tokens, range(start, len(tokens)))

    def prompt(self, prompt: str | Conversation, room: int) -> Tokens:
        """The tokens that a reply would follow, cut from the left to leave it ``room``."""
        conversation = as_conversation(prompt)
        if conversation.text:
            whole = self.examples(conversation)[0].tokens
            tokens = whole[: len(whole) // 2]
        else:
            tokens = self._tokens(self.prompt_text(conversation))
        excess = len(tokens) - max(self.max_length - room, self.max_length // 2)
        return tokens[:1] + tokens[1 + max(0, excess) :]

    def whole_prompt(
        self, conversation: Conversation, room: int, examples: Sequence[Conversation] = ()
    ) -> Tokens | None:
        """After as many examples as fit, and never cut, since that would lose its tools.

        Nothing, if even alone it leaves no ``room``.
        """
        for count in range(len(examples), -1, -1):
            # An example may end in a call with no result, which some templates refuse.
            with contextlib.suppress(*[ChatTemplateError] if count else []):
                tokens = self.prompt(conversation.after(examples[:count]), 0)
                if len(tokens) + room <= self.max_length:
                    return tokens
        return None

    def prompt_text(self, conversation: Conversation) -> str:
        asked = conversation.without_answer()
        if asked.prefill:
            return self._turn(asked.with_answer(_CONTINUATION))[0]
        return self._turns.prompt(asked)

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self.tokenizer.decode(list(tokens), skip_special_tokens=True)
        return text.strip()

    def message(self, tokens: Sequence[int], tools: Sequence[Any] | None) -> Message:
        """What the model wrote, as the assistant's message, with any calls in ``tool_calls``.

        A malformed call stays in ``content``, and its text is also in ``invalid_tool_calls``.
        ``tools`` are those that the prompt listed.
        """
        text = self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False)
        return self._replies.read(text, tools)

    def message_of_text(self, text: str, tools: Sequence[Any] | None) -> Message:
        """As ``message``, for a text such as a row's answer, which may spell out its calls."""
        return self._replies.read(text, tools)

    def require_readable_calls(self, tools: Sequence[Any] | None) -> None:
        """Raise the error that ``message`` would, for a template whose calls it cannot read."""
        self._replies.form(with_tools=bool(tools))

    def examples(self, conversation: Conversation) -> tuple[Example, ...]:
        """Sequences in which each answer, with its stop token, is supervised once.

        Each follows the very tokens that it would at inference. Turns share a sequence as long as
        one's prompt begins with the one before; so a template that rewrites earlier turns gives a
        sequence for each. Templates' own masks are not used, since many mark nothing.
        """
        if conversation.text:
            tokens = (*self.tokenizer(conversation.text, verbose=False).input_ids,)
            if tokens[-1] != self.tokenizer.eos_token_id or len(tokens) == 1:
                tokens += (self.tokenizer.eos_token_id,)
            return (self._fitted(tokens, range(1, len(tokens))),)
        sequences: list[tuple[Tokens, list[int]]] = []
        for place in conversation.answers:
            so_far = conversation.with_messages(conversation.messages[: place + 1])
            if place < len(conversation.messages) - 1:
                so_far = attrs.evolve(so_far, prefill="")
            start, tokens = self._joined(*self._turn(so_far))
            continues = sequences and tokens[:start][: len(sequences[-1][0])] == sequences[-1][0]
            earlier = sequences.pop()[1] if continues else []
            sequences.append((tokens, [*earlier, *range(start, len(tokens))]))
            if earlier and len(tokens) - earlier[0] > self.max_length:
                break  # All later turns would be cut, and each costs the whole row to find.
        return tuple(self._fitted(tokens, supervised) for tokens, supervised in sequences)

    @functools.cached_property
    def stops(self) -> list[int]:
        """The tokens that end a reply."""
        return sorted({self.tokenizer.eos_token_id, self._tokens(self._turns.ending)[-1]})

    def _turn(self, conversation: Conversation) -> tuple[str, str]:
        """The text that the model is given, and the text of the last message that it writes."""
        for message in conversation.messages:
            if found := self.template.special_pattern.search(message["content"]):
                problem = f"a message holds {found[0]}, which the model reads as a control token"
                self.warnings.add(problem)
        prompt, reply = self._turns.turn(conversation)
        given = _length_of_prefill(conversation, reply)
        return prompt + reply[:given], reply[given:]

    def _tokens(self, text: str) -> Tokens:
        return tuple(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _joined(self, prompt: str, reply: str) -> tuple[int, Tokens]:
        """Where the reply starts, and the tokens of both. None of them spans the two."""
        # Tokenizing costs most, so first drop the text that is sure to be cut.
        reach = _LONGEST_TOKEN * self.max_length
        prompt, reply = prompt[:reach] + prompt[max(reach, len(prompt) - reach) :], reply[:reach]
        before, tokens = self._tokens(prompt), self._tokens(prompt + reply)
        if tokens[: len(before)] != before:
            # At the start of a text, SentencePiece would add a space. NUL merges with nothing.
            tokens = before + self._tokens("\0" + reply)[len(self._tokens("\0")) :]
        return len(before), tokens

    def _fitted(self, tokens: Tokens, supervised: Sequence[int]) -> Example:
        """Cut the prompt before the answer, down to a quarter of the room; then cut the end.

        The first token stays, since models lean on it. An answer that is cut gets no stop token.
        """
        excess = max(0, len(tokens) - self.max_length)
        cut = min(excess, max(0, supervised[0] - self.max_length // 4))
        kept = (tokens[:1] + tokens[1 + cut :])[: self.max_length]
        places = tuple(place - cut for place in supervised if place - cut < len(kept))
        return Example(kept, places, truncated=excess > 0)


def share_prompts(examples: Sequence[Example]) -> tuple[Example, ...]:
    """Where one example lost the start of a prompt, cut it from the others with that prompt too.

    A long reply leaves less room, and replies can be compared only if they follow the same tokens.
    """
    tails = sorted((each.prompt[1:] for each in examples if each.truncated), key=len)

    def shared(example: Example) -> Example:
        own = example.prompt[1:]
        cuts = (len(own) - len(tail) for tail in tails if tail and own[-len(tail) :] == tail)
        if not (cut := next(cuts, 0)):
            return example
        tokens = example.tokens[:1] + example.tokens[1 + cut :]
        return Example(tokens, tuple(place - cut for place in example.supervised), truncated=True)

    return tuple(map(shared, examples))


def as_conversation(prompt: str | Conversation) -> Conversation:
    return (
        Conversation([{"role": "user", "content": prompt}]) if isinstance(prompt, str) else prompt
    )


def _length_of_prefill(conversation: Conversation, reply: str) -> int:
    """How much of a reply, as the template writes it, is given to the model."""
    if not (prefill := conversation.prefill.lstrip()):
        return 0
    rest = conversation.messages[-1]["content"].removeprefix(conversation.prefill)
    if (start := reply.find((prefill + rest).rstrip())) < 0:
        raise ChatTemplateError("alters the words that the row gives as the start of the answer")
    return start + len(prefill if rest.strip() else prefill.rstrip())


def _end_of(words: str, text: str) -> int:
    """Where ``words`` end in a reply that the template may have wrapped."""
    start = text.rfind(words.strip())
    return len(text) if start < 0 else start + len(words.strip())
