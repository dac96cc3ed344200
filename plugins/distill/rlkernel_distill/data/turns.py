"""Prompts and replies as text, checked against what the row says.

Three things hold for each turn that is trained, or it is refused by name:

- the prompt is the template's own rendering of the messages before it, as at inference;
- each message's text is in the prompt or the reply;
- the reply is the assistant's turn and its end token, and nothing else.
"""

import re
from collections.abc import Sequence

import attrs

from rlkernel_distill.data import coverage, repairs, schemas
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.probes import ANSWER, QUESTION, Probes
from rlkernel_distill.data.repairs import END_THINK, THINK
from rlkernel_distill.data.templates import ChatTemplate, ChatTemplateError

_UNITS = re.compile(r"<[^<>]*>|\w+|.", re.S)


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How far two sequences agree, from their start."""
    if first == second[: len(first)]:  # The usual case, and far quicker to see.
        return len(first)
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


@attrs.define
class Warnings:
    """What had to be done to rows that the user should know. Each is handed out once."""

    _new: list[str] = attrs.Factory(list)
    _seen: set[str] = attrs.Factory(set)

    def add(self, warning: str) -> None:
        if warning not in self._seen:
            self._seen.add(warning)
            self._new.append(warning)

    def take(self) -> list[str]:
        new, self._new = self._new, []
        return new


class Turns:
    """Renders one turn at a time."""

    def __init__(self, template: ChatTemplate) -> None:
        self.template = template
        self.warnings = Warnings()
        self._probes = Probes(template)
        self._sound: set[int] = set()  # Hashes of the marked conversations that have passed.
        self.ending = self._ended(self._probes.tail)
        """What follows the words of a reply, up to its end token."""
        if header := self._probes.missing_generation_prompt():
            wanted = "add_generation_prompt and messages[-1].role != 'assistant'"
            template.amend(after=f"{{% if {wanted} %}}{{{{ {header!r} }}}}{{% endif %}}")
            self._warn("has no generation prompt, so one is added, and saved with the model")

    def prompt(self, conversation: Conversation) -> str:
        """The text that an answer to ``conversation`` follows."""
        return self._prompt(self._fitted(conversation))

    def turn(self, conversation: Conversation) -> tuple[str, str]:
        """The prompt and the reply, for the assistant's message that ends ``conversation``."""
        fitted = self._fitted(conversation)
        prompt = self._prompt(fitted.without_answer())
        reply = self._reply(fitted, prompt)
        self._note_changes(conversation, prompt, reply)
        return prompt, reply

    def _fitted(self, conversation: Conversation) -> Conversation:
        """The conversation as a server would have it, if the repaired template loses none of it."""
        if repairs.may_apply(conversation):
            needed = self._probes.repairs(with_tools=bool(conversation.tools))
            if conversation.tools and needed.wording.listing != "verbatim":
                for warning in schemas.check(conversation.tools, rewritten=needed.tools_as_system):
                    self.warnings.add(warning)
                conversation = schemas.with_ordered_arguments(conversation)
            for warning in needed.warnings(conversation):
                self._warn(warning)
        self._check_marked(conversation)
        return conversation

    def _check_marked(self, conversation: Conversation) -> None:
        marked = coverage.marked(conversation)
        if (key := hash(repr(marked))) in self._sound:
            return
        prompt = self._prompt(marked.without_answer())
        if not marked.awaits_answer:
            reply = self._reply(marked, prompt)
            if any(each["content"] and each["content"] in reply for each in marked.messages[:-1]):
                raise ChatTemplateError("writes another message within the assistant's turn")
        self._sound.add(key)

    def _prompt(self, conversation: Conversation) -> str:
        text = self._probes.repaired(conversation, generation_prompt=True)
        if missing := coverage.missing_from_prompt(conversation, text):
            raise ChatTemplateError(f"leaves out or alters {missing}")
        return text

    def _reply(self, conversation: Conversation, prompt: str) -> str:
        *before, message = conversation.messages
        opened = prompt.rstrip().endswith(THINK)
        if opened and END_THINK in message["content"] and THINK not in message["content"]:
            message = message | {"content": THINK + message["content"]}
        reasoning, answer = repairs.split_reasoning(message)
        reply, continues = self._written(conversation, prompt)
        dropped = coverage.missing_from_reply(message, reply)
        closed = prompt.rstrip().endswith(END_THINK) or not (opened or continues or dropped)
        if reasoning and closed:
            raise ChatTemplateError(
                "has thinking turned off, and the row has reasoning. Turn it on in "
                "trainer.template_options, or remove the reasoning"
            )
        if reasoning and dropped:
            reply, _ = self._written(conversation.with_messages([*before, answer]), prompt)
            bare = reply.partition(END_THINK)[2].lstrip("\n") if END_THINK in reply else reply
            reply = repairs.think_block(reasoning) + bare
            self._warn("does not write reasoning, so it comes before the answer, in <think> tags")
        elif opened and END_THINK not in reply:
            reply = repairs.think_block("") + reply
        if opened and reply.startswith(THINK):
            reply = reply.removeprefix(THINK).removeprefix(prompt.rpartition(THINK)[2])
        if missing := coverage.missing_from_reply(message, reply):
            raise ChatTemplateError(f"leaves out or alters {missing}")
        return self._ended(reply)

    def _written(self, conversation: Conversation, prompt: str) -> tuple[str, bool]:
        """The last message as the template writes it, and whether that goes on from its prompt.

        Some templates rewrite earlier messages once an answer follows. The answer is then taken
        from a conversation that has nothing to rewrite.
        """
        text = self._probes.repaired(conversation)
        if text.startswith(prompt):
            return text[len(prompt) :], True
        alone = attrs.evolve(conversation, messages=[QUESTION], tools=None)
        prompt = self._probes.repaired(alone, generation_prompt=True)
        text = self._probes.repaired(alone.with_messages([QUESTION, conversation.messages[-1]]))
        if text.startswith(prompt):
            return text[len(prompt) :], True
        usual = self._probes.repaired(alone.with_messages([QUESTION, ANSWER]))
        header, units = usual.partition(ANSWER["content"])[0], _UNITS.findall(text)
        if text.startswith(header):
            return text[len(header) :], True
        return "".join(units[shared_length(_UNITS.findall(header), units) :]), False

    def _ended(self, reply: str) -> str:
        """A reply that closes with the token at which generation stops."""
        for text in (reply.removesuffix(self._probes.surplus), reply):
            if text.rstrip().endswith(self.template.special_tokens):
                return text.rstrip()
        return f"{reply.rstrip()}{self.template.tokenizer.eos_token}"

    def _note_changes(self, conversation: Conversation, prompt: str, reply: str) -> None:
        text = prompt + reply
        for message in conversation.messages:
            content = message["content"].rstrip()
            if content not in text and content.lstrip() in text:
                self._warn("trims the white space that begins a message")
            if message["role"] != "tool" and message.get("name", "") not in text:
                self._warn("does not write a message's `name`")
        answer = conversation.messages[-1]
        reasons = END_THINK in answer["content"] or repairs.split_reasoning(answer)[0]
        if END_THINK in reply and not reasons:
            self._warn(
                "has thinking on, so an answer with no reasoning teaches an empty <think> block. "
                "Many templates take trainer.template_options.enable_thinking=false"
            )

    def _warn(self, problem: str) -> None:
        self.warnings.add(f"the student's chat template {problem}")
