"""Slot-value substitution, the usual data augmentation for task-oriented dialogue.

Shown the same few dozen names again and again, a small model learns the names, and then miscopies
a new one. So a value that a call copies from earlier in the conversation is changed throughout.
"""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.episodes.examples import Worked

_WORD = re.compile(r"(?<![^\W_])[A-Za-z]{3,}(?![^\W_])")


@attrs.frozen(slots=False)
class Substitution:
    _encoder: Encoder

    def apply(self, worked: Worked, rng: np.random.Generator) -> Worked:
        """Change one word of each copied value, unless the tools or a system message have it."""
        conversation = worked.conversation
        system = [each["content"] for each in conversation.messages if each["role"] == "system"]
        fixed = set(_WORD.findall("\n".join([json.dumps(conversation.tools), *system]).lower()))
        new: dict[str, str] = {}
        for value in dict.fromkeys(_copied(conversation)):
            if words := [word for word in _WORD.findall(value) if word.lower() not in fixed]:
                word = words[rng.integers(len(words))]
                alike = self._words[word.islower()] or [word]
                new[word.lower()] = alike[rng.integers(len(alike))].lower()
        if not new:
            return worked
        changed = conversation.with_messages([_in_message(m, new) for m in conversation.messages])
        with contextlib.suppress(ChatTemplateError):  # The student may have written anything.
            examples = self._encoder.examples(changed)
            if not any(each.truncated for each in examples):
                return Worked(changed, examples)
        return worked

    @functools.cached_property
    def _words(self) -> dict[bool, list[str]]:
        """The tokenizer's own words, by whether they are in lower case: the others are names.

        The first quarter of a vocabulary is left out, since it has the words of grammar.
        """
        tokenizer = self._encoder.tokenizer
        texts = tokenizer.batch_decode([[0, n] for n in range(len(tokenizer) // 4, len(tokenizer))])
        ends = (text.rpartition(" ") for text in texts)  # A word's first token has its space.
        words = [word for _, space, word in ends if space and _WORD.fullmatch(word)]
        return {lower: [w for w in words if w.islower() == lower] for lower in (True, False)}


def _copied(conversation: Conversation) -> Iterator[str]:
    """The text arguments that the user or a tool had said before."""
    said = ""
    for message in conversation.messages:
        if message["role"] != "assistant":
            said += message["content"].lower() + "\n"
        for call in message.get("tool_calls", ()):
            texts = (each for each in call["function"]["arguments"].values() if type(each) is str)
            yield from (text for text in texts if text.lower() in said)


def _in_message(message: Mapping[str, Any], new: Mapping[str, str]) -> dict[str, Any]:
    changed = {**message, "content": _replaced(message["content"], new)}
    if calls := message.get("tool_calls"):
        functions = (call["function"] for call in calls)
        changed["tool_calls"] = [
            call | {"function": each | {"arguments": _replaced(each["arguments"], new)}}
            for call, each in zip(calls, functions, strict=True)
        ]
    return changed


def _replaced(value: Any, new: Mapping[str, str]) -> Any:
    def in_its_case(found: re.Match[str]) -> str:
        if (word := new.get(found[0].lower())) is None:
            return found[0]
        return word.upper() if found[0].isupper() else word.title() if found[0].istitle() else word

    if isinstance(value, str):
        return _WORD.sub(in_its_case, value)
    if isinstance(value, dict):
        return {key: _replaced(each, new) for key, each in value.items()}
    return [_replaced(each, new) for each in value] if isinstance(value, list) else value
