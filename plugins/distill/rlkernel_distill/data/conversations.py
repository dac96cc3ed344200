"""The shapes of row that users bring (OpenAI, ShareGPT, Alpaca and TRL), read into one."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from rlkernel_distill.data import messages, transcripts
from rlkernel_distill.data.messages import Message as Message
from rlkernel_distill.data.messages import Turn, given
from rlkernel_distill.data.records import CsvRecord, Record, as_flag, lacks

MAX_MESSAGES = 2_000
_CHATS = ("messages", "conversations")
_PROMPTS = ("instruction", "prompt", "input")
_QUESTIONS = ("question", "query", "problem")
_ANSWERS = ("completion", "response", "output")
_REFERENCES = ("answer", "solution")
_SYSTEMS = ("system", "system_prompt")
_TOOLS = ("tools", "functions")
_PREFERENCES = ("chosen", "rejected", "preferred_output", "non_preferred_output")
# It matches Python's spelling too, which pandas writes, so that such a cell is refused as not JSON.
_MESSAGE_LIST = re.compile(
    rf"""\s*\[\s*\{{(?=.*["'](role|from)["']\s*:\s*["']({"|".join(messages.ROLES)})["'])"""
    r""".*["'](content|value|tool_calls)["']""",
    re.DOTALL | re.IGNORECASE,
)
_SHAPES = (
    "`messages`, `conversations`, `prompt` and `completion`, `instruction` and `output`, "
    "`input` and `output`, `question` and `answer`, or `text`"
)


@attrs.frozen
class Conversation:
    """Messages as chat templates take them, or else plain ``text``."""

    messages: list[Message] = attrs.Factory(list)
    tools: list[Any] | None = None
    text: str | None = None
    context: frozenset[int] = frozenset()
    """The places of the assistant's messages that are read and not trained."""
    template_options: dict[str, Any] = attrs.Factory(dict)
    prefill: str = ""
    """The words that the last answer begins with. The model is given them, and goes on."""

    @property
    def answers(self) -> list[int]:
        """The places of the messages to train."""
        places = (i for i, each in enumerate(self.messages) if each["role"] == "assistant")
        return [place for place in places if place not in self.context]

    @property
    def teaches(self) -> bool:
        """Whether the row has any text to learn from."""
        return bool(self.text or self.answers)

    @property
    def awaits_answer(self) -> bool:
        return bool(self.messages) and self.messages[-1]["role"] != "assistant"

    @property
    def uses_tools(self) -> bool:
        return bool(self.tools) or any("tool_calls" in each for each in self.messages)

    @property
    def plain_prompt(self) -> str:
        """The words that the last answer follows, by which the row is held out."""
        return self.text or "\n".join(each["content"] for each in self.without_answer().messages)

    @property
    def earlier_prompts(self) -> Iterator[str]:
        """As ``plain_prompt``, for each answer before the last that is trained."""
        for place in self.without_answer().answers:
            yield "\n".join(each["content"] for each in self.messages[:place])

    def without_answer(self) -> "Conversation":
        return self if self.awaits_answer else self.with_messages(self.messages[:-1])

    def with_messages(self, messages: list[Message]) -> "Conversation":
        return attrs.evolve(self, messages=messages)

    def after(self, examples: Iterable["Conversation"]) -> "Conversation":
        """The few-shot prompt: some worked examples as earlier turns, after any system message."""
        start = int(self.messages[0]["role"] == "system")
        shots = [turn for each in examples for turn in each.messages if turn["role"] != "system"]
        return self.with_messages([*self.messages[:start], *shots, *self.messages[start:]])

    def with_answer(self, text: str) -> "Conversation":
        """With the assistant's message that ``text`` is, or completes if there is a prefill."""
        answer = {"role": "assistant", "content": self.prefill + text}
        return self.with_messages([*self.messages, answer])

    def with_reference(self, text: str) -> "Conversation":
        """As ``with_answer``, for a text that was not written to follow the prefill."""
        runs_on = re.search(r"[\w:,.=]\Z", self.prefill) and not text[:1].isspace()
        return self.with_answer(f" {text}" if runs_on else text)


def read(record: Record, *, learn_reference: bool = False) -> Conversation:
    """A row to train on. Each field that bears on what is learnt is honoured or refused.

    With ``learn_reference``, a row with nothing else to learn is answered by its ``solution`` or
    ``answer``.
    """
    _refuse_unsupported(record)
    _refuse_preferences(record)
    if turns := _turns(record):
        _refuse_bad_examples(record)
        conversation = _conversation(record, turns)
        if learn_reference and not conversation.teaches:
            name = _first(record, _REFERENCES[::-1])
            return conversation.with_reference(_answer(record, name)) if name else conversation
        return conversation
    if "text" not in record:
        raise lacks(record, f"a row needs {_SHAPES}")
    for name in (*_ANSWERS, *_SYSTEMS, *_TOOLS, "history"):
        if given(record, name):
            raise record.mistake(f"`{name}` cannot go with plain `text`; rename `text` to `prompt`")
    return Conversation(text=record.text("text"))


def read_preference(record: Record) -> tuple[str | Conversation, list[str]]:
    """A preference row's prompt, as text if it is one question, and its two replies."""
    _refuse_unsupported(record)
    turns, replies = _pair(record)
    prompt = _conversation(record, turns).without_answer()
    question = prompt.messages[0]["content"]
    plain = prompt == Conversation([{"role": "user", "content": question}])
    return question if plain else prompt, replies


def _pair(record: Record) -> tuple[list[Turn], list[str]]:
    *before, chosen = _field(record, "assistant", "chosen")
    *also_before, rejected = _field(record, "assistant", "rejected")
    if before != also_before:
        raise record.mistake("`chosen` and `rejected` must differ only in their last message")
    for message, trained in (chosen, rejected):
        if (
            message["role"] != "assistant"
            or message.keys() - {"role", "content"}
            or trained is False
        ):
            raise record.mistake("`chosen` and `rejected` must end with the assistant's plain text")
    replies = [chosen.message["content"], rejected.message["content"]]
    if before:  # Whole conversations repeat any prefill.
        return before, [reply.removeprefix(_prefill(record)) for reply in replies]
    if turns := _turns(record):
        return turns, replies
    if _holds_messages(record, "chosen"):
        raise record.mistake("a pair needs `prompt`, or the user's message in each conversation")
    return transcripts.read_pair(record)


def read_prompt(record: Record) -> tuple[Conversation, str | None]:
    """A row to be answered, and its reference answer if it has one.

    Nothing in the row is trained on, so fields such as ``label`` and ``weight`` are only data.
    """
    messages.refuse_unsupported(record)
    if not (turns := _turns(record, with_answer=False)):
        raise lacks(record, "a row needs `prompt`, `question`, `instruction` or `messages`")
    whole = _conversation(record, turns)
    if not whole.awaits_answer:
        return whole.without_answer(), whole.messages[-1]["content"]
    name = _first(record, (*_ANSWERS, *_REFERENCES))
    return whole, name and _answer(record, name)


def read_transcript(record: Record) -> Conversation:
    """All the messages of a row that ``read_prompt`` takes, those of its answer included."""
    turns, name = _turns(record, with_answer=False), _first(record, (*_ANSWERS, *_REFERENCES))
    if name and turns[-1].message["role"] != "assistant" and _holds_messages(record, name):
        turns += _messages(record, name)
    return _conversation(record, turns)


def _answer(record: Record, name: str) -> str:
    if _holds_messages(record, name):
        return str(_messages(record, name)[-1].message["content"])
    is_text = isinstance(record.fields[name], str)
    return record.text(name) if is_text else answer_text(record.fields[name]) or ""


def answer_text(value: object) -> str | None:
    """A cell as the text that a model should write for it."""
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def is_chat(record: Record) -> bool:
    """Whether the row gives its prompt as messages."""
    lead = _lead(record)
    return bool(_first(record, _CHATS) or (lead and _holds_messages(record, lead)))


def prompt_fields(record: Record) -> list[str]:
    """The fields that together are the row's prompt, if it is not in `messages`."""
    if (lead := _lead(record)) is None:
        return []
    names = [name for name in ("context", "input") if name in record]
    return names if lead == "input" else [lead, *names]


def may_hold_answers(columns: Iterable[str]) -> bool:
    """Whether ``read_prompt`` could find a reference answer in a row with these columns."""
    return any(name.casefold() in {*_CHATS, *_ANSWERS, *_REFERENCES} for name in columns)


def _turns(record: Record, *, with_answer: bool = True) -> list[Turn]:
    """The row's own messages, in whichever shape it has them."""
    answers = _ANSWERS[::-1] if "instruction" in record or "input" in record else _ANSWERS
    answer = _first(record, answers) if with_answer else None
    if chat := _first(record, _CHATS):
        turns = _messages(record, chat)
        if answer and turns[-1].message["role"] != "assistant":
            turns += _field(record, "assistant", answer)
        return turns
    if (lead := _lead(record)) is None:
        return []
    names = prompt_fields(record)
    replies = _field(record, "assistant", answer) if answer else []
    if not _holds_messages(record, lead):
        return [_said("user", "\n\n".join(map(record.text, names))), *replies]
    if extra := [name for name in names if name != lead]:
        raise record.mistake(f"`{extra[0]}` cannot be added to the list of messages in `{lead}`")
    # As in TRL, the answers within a prompt are not trained.
    turns = [Turn(message, bool(trained)) for message, trained in _messages(record, lead)]
    if not (prefill := _prefill(record)):
        return turns + replies
    if not replies:
        return turns[:-1]
    (message, trained), *later = replies
    if later or message["role"] != "assistant":
        raise record.mistake(f"`{lead}` begins an answer, so `{answer}` must be the rest of it")
    return [*turns[:-1], Turn(message | {"content": prefill + message["content"]}, trained)]


def _lead(record: Record) -> str | None:
    """The field that holds the prompt. Beside plain `text`, a `question` is only a note."""
    return _first(record, _PROMPTS if "text" in record else (*_PROMPTS, *_QUESTIONS))


def _prefill(record: Record) -> str:
    """As in TRL, the assistant's words at the end of a prompt are the start of its answer."""
    lead = None if _first(record, _CHATS) else _lead(record)
    if not (lead and _holds_messages(record, lead)):
        return ""
    *before, (message, _) = _messages(record, lead)
    if message["role"] != "assistant":
        return ""
    follows_another = before and before[-1].message["role"] != "assistant"
    if not follows_another or message.keys() - {"role", "content"}:
        raise record.mistake(
            f"the assistant's message that ends `{lead}` is the start of its answer, so it must "
            "be plain text, and follow someone else's message"
        )
    return str(message["content"])


def _conversation(record: Record, turns: list[Turn]) -> Conversation:
    opening = turns[:1] if turns[0].message["role"] == "system" else []
    rest = turns[len(opening) :]
    if name := _first(record, _SYSTEMS):
        system = _field(record, "system", name)
        if opening and opening[0].message["content"] != system[0].message["content"]:
            raise record.mistake(f"`{name}` differs from the row's system message; keep one")
        opening = opening or system
    turns = [*opening, *_history(record), *rest]
    if len(turns) > MAX_MESSAGES:
        raise record.mistake(f"the row is over the limit of {MAX_MESSAGES:,} messages")
    if turns[0].message["role"] == "assistant":
        raise record.mistake("the assistant speaks first; put a user or system message before it")
    conversation = Conversation(
        [turn.message for turn in turns],
        [tool for name in _TOOLS for tool in read_tools(record, name)] or None,
        context=frozenset(
            place
            for place, (message, trained) in enumerate(turns)
            if message["role"] == "assistant" and trained is False
        ),
        template_options=_template_options(record),
        prefill=_prefill(record),
    )
    if not (conversation.teaches or conversation.awaits_answer):
        raise record.mistake("`weight` or `train` leaves no message to train; remove the row")
    return conversation


def _first(record: Record, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in record), None)


def _said(role: str, text: str) -> Turn:
    return Turn({"role": role, "content": text})


def _holds_messages(record: Record, name: str) -> bool:
    value = record.fields.get(name)
    if isinstance(record, CsvRecord):
        return bool(value and _MESSAGE_LIST.match(value))
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and not {"role", "from"}.isdisjoint(value)


def _field(record: Record, role: str, name: str) -> list[Turn]:
    """A field that is either text for ``role``, or messages."""
    return (
        _messages(record, name)
        if _holds_messages(record, name)
        else [_said(role, record.text(name))]
    )


def _messages(record: Record, name: str) -> list[Turn]:
    value = record.fields[name]
    items = [value] if isinstance(value, dict) else record.items(name)
    if turns := [turn for item in items if (turn := messages.read(record.nested(name, item)))]:
        return turns
    raise record.mistake(f"`{name}` holds only an empty system message")


def _history(record: Record) -> list[Turn]:
    """Alpaca's earlier exchanges. Their answers are trained too, as in LLaMA-Factory."""
    if not given(record, "history"):
        return []
    pairs = record.items("history")
    if all(isinstance(pair, dict) for pair in pairs):
        return _messages(record, "history")
    turns = []
    for pair in pairs:
        if not isinstance(pair, list) or len(pair) != 2:
            raise record.mistake(f"`history` must hold [prompt, answer] pairs, got {pair!r:.60}")
        both = record.nested("history", {"prompt": pair[0], "answer": pair[1]})
        turns += [_said("user", both.text("prompt")), _said("assistant", both.text("answer"))]
    return turns


def read_tools(record: Record, name: str) -> list[Any]:
    tools = record.structure(name) if name in record else None
    if tools and not (isinstance(tools, list) and all(isinstance(each, dict) for each in tools)):
        raise record.mistake(f"`{name}` must be a list of JSON schemas, got {tools!r:.60}")
    return tools or []


def _template_options(record: Record) -> dict[str, Any]:
    name = "chat_template_kwargs"
    options = record.structure(name) if name in record else {}
    if not isinstance(options, dict):
        raise record.mistake(f"`{name}` must be an object, got {options!r:.60}")
    if given(record, "documents"):
        options = options | {"documents": record.items("documents")}
    return {key: value for key, value in options.items() if value not in (None, "", [])}


def _refuse_unsupported(record: Record) -> None:
    messages.refuse_unsupported(record)
    if messages.trained_flag(record, messages.ROW_WEIGHTS) is False:
        raise record.mistake("`weight` or `train` says not to train this row; remove the row")
    if given(record, "completions"):
        raise record.mistake("`completions` is not supported: give one answer, as `completion`")
    # `labels` may as well be topics. Those that mask tokens hold PyTorch's ignore index.
    for name, value in record.fields.items():
        if name == "loss_mask" or (name == "labels" and "-100" in str(value)):
            raise record.mistake(f"`{name}` is not supported: whole messages are trained or not")


def _refuse_preferences(record: Record) -> None:
    """A preference may stand beside the row's own answer, if that is the chosen one."""
    if (name := _first(record, _PREFERENCES)) is None:
        return
    if name != "chosen" or _turns(record)[-1:] != _field(record, "assistant", name)[-1:]:
        raise record.mistake(
            f"`{name}` marks a preference row. Train on `prompt`, `chosen` and `rejected` with "
            "the recipe distill/preferences, or keep only the better answer, as `completion`"
        )


def _refuse_bad_examples(record: Record) -> None:
    """KTO's rows say whether their answer is a good one."""
    for name, value in record.fields.items():
        if name in ("label", "kto_tag") and as_flag(value) is not None and not record.flag(name):
            raise record.mistake(
                f"`{name}` is false, which marks an answer to avoid, and it would be learnt. "
                "Remove such rows, or rename the field if it means something else"
            )
