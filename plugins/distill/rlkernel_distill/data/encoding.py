"""From conversations to token sequences that know which tokens are to be learnt."""

import datetime
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import attrs
import jinja2

from rlkernel_distill.data import templates
from rlkernel_distill.data.conversations import Conversation, Message

Tokens: TypeAlias = tuple[int, ...]

_LONGEST_TOKEN = 32  # characters, on average over a whole row


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How far two sequences agree, from their start."""
    if first == second[: len(first)]:  # The usual case, and far quicker to see.
        return len(first)
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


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
    def inputs(self) -> Tokens:
        """All that comes before the last supervised token."""
        return self.tokens[: self.supervised[-1]]

    @property
    def labels(self) -> Tokens:
        return tuple(self.tokens[place] for place in self.supervised)


class Encoder:
    """The student's tokenizer and chat template."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length
        if not tokenizer.chat_template:
            starts_with_bos = tokenizer("a").input_ids[0] == tokenizer.bos_token_id
            tokenizer.chat_template = "{{ bos_token }}" * starts_with_bos + templates.PLAIN
        # Some templates print the date. At midnight, no row would be in the teacher's cache.
        self._today = datetime.date.today()
        special = (token for token in tokenizer.added_tokens_decoder.values() if token.special)
        self._endings = (tokenizer.eos_token, *(token.content for token in special))

    def exchange(self, prompt: str, reply: str, *, stop: bool = True) -> Example:
        """One question and its supervised reply. Unless ``stop``, the reply is left unfinished."""
        messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
        text, start = self._turn(messages, None)
        end = len(text) if stop else text.index(reply.strip(), start) + len(reply.strip())
        return self._example(text[:end], [(start, end)])

    def prompt(self, prompt: str | Conversation, room: int) -> Tokens:
        """The tokens that a reply would follow, cut from the left to leave it ``room``."""
        if isinstance(prompt, str):
            prompt = Conversation([{"role": "user", "content": prompt}])
        if prompt.text:
            whole = self.examples(prompt)[0].tokens
            tokens = whole[: len(whole) // 2]
        else:
            text = self._render(prompt.without_answer().messages, prompt.tools, to_answer=True)
            tokens = self._tokens(text)
        excess = len(tokens) - max(self.max_length - room, self.max_length // 2)
        return tokens[:1] + tokens[1 + max(0, excess) :]

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self.tokenizer.decode(list(tokens), skip_special_tokens=True)
        return text.strip()

    def examples(self, conversation: Conversation) -> tuple[Example, ...]:
        """Sequences in which each assistant turn, with its stop token, is supervised once.

        Templates' own masks are not used, since many mark nothing. Most templates give one
        sequence; one that rewrites earlier turns gives a sequence for each turn.
        """
        if conversation.text:
            tokens = (*self.tokenizer(conversation.text, verbose=False).input_ids,)
            if tokens[-1] != self.tokenizer.eos_token_id or len(tokens) == 1:
                tokens += (self.tokenizer.eos_token_id,)
            return (self._fitted(tokens, range(1, len(tokens))),)
        texts: list[tuple[str, list[tuple[int, int]]]] = []
        for index, message in enumerate(conversation.messages):
            if message["role"] == "assistant":
                text, start = self._turn(conversation.messages[: index + 1], conversation.tools)
                earlier = texts.pop()[1] if texts and text.startswith(texts[-1][0]) else []
                texts.append((text, [*earlier, (start, len(text))]))
                if earlier and len(self._tokens(text[earlier[0][0] :])) > self.max_length:
                    break  # All later turns would be cut, and each costs the whole row to find.
        return tuple(self._example(text, spans) for text, spans in texts)

    @functools.cached_property
    def stops(self) -> list[int]:
        """The tokens that end a reply."""
        return sorted({self.tokenizer.eos_token_id, self.exchange("a", "b").tokens[-1]})

    def _turn(self, messages: list[Message], tools: list[Any] | None) -> tuple[str, int]:
        """The text up to the end of the last message, and where that message starts in it."""
        before = self._render(messages[:-1], tools, to_answer=True)
        text = self._render(messages, tools).rstrip()
        if not text.endswith(self._endings):
            text += self.tokenizer.eos_token
        return text, shared_length(before, text)

    def _render(
        self, messages: list[Message], tools: list[Any] | None, *, to_answer: bool = False
    ) -> str:
        if not self._knows_tools:
            messages, tools = templates.spell_out_tools(messages, tools), None
        text: str = self.tokenizer.apply_chat_template(
            messages,
            tools=tools,
            add_generation_prompt=to_answer,
            tokenize=False,
            strftime_now=self._today.strftime,
        )
        return text

    @functools.cached_property
    def _knows_tools(self) -> bool:
        function = {"name": "a_probe", "arguments": {}}
        call = {"id": "123456789", "type": "function", "function": function}
        messages = [
            {"role": "user", "content": "a"},
            {"role": "assistant", "content": "", "tool_calls": [call]},
        ]
        try:
            return "a_probe" in self.tokenizer.apply_chat_template(messages, tokenize=False)
        except jinja2.TemplateError:
            return False

    def _tokens(self, text: str) -> Tokens:
        return tuple(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _example(self, text: str, spans: list[tuple[int, int]]) -> Example:
        # Tokenizing costs most, so first drop the text that is sure to be cut.
        first, reach = spans[0][0], _LONGEST_TOKEN * self.max_length
        gap = max(0, first - 2 * reach)
        text = text[:reach] + text[reach + gap : first + reach]
        spans = [(start - gap, end - gap) for start, end in spans]
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        supervised = [
            place
            for place, (left, right) in enumerate(encoded.offset_mapping)
            if place and any(right > start and left < end for start, end in spans)
        ]
        return self._fitted(tuple(encoded.input_ids), supervised)

    def _fitted(self, tokens: Tokens, supervised: Sequence[int]) -> Example:
        """Cut the prompt before the answer, down to a quarter of the room; then cut the end.

        The first token stays, since models lean on it. An answer that is cut gets no stop token.
        """
        excess = max(0, len(tokens) - self.max_length)
        cut = min(excess, max(0, supervised[0] - self.max_length // 4))
        kept = (tokens[:1] + tokens[1 + cut :])[: self.max_length]
        places = tuple(place - cut for place in supervised if place - cut < len(kept))
        return Example(kept, places, truncated=excess > 0)
