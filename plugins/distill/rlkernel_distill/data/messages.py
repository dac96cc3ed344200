"""One message of a row, in OpenAI's or ShareGPT's fields, read as chat templates take it."""

import json
from typing import Any, NamedTuple, TypeAlias

import rlkernel
from rlkernel_distill.data.records import Record, as_flag

Message: TypeAlias = dict[str, Any]

REASONING = ("reasoning_content", "thinking", "reasoning")
_CALLERS = ("function_call", "tool_call")
ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "human": "user",
    **dict.fromkeys(["gpt", "model", *_CALLERS], "assistant"),
    **dict.fromkeys(["function", "observation", "ipython"], "tool"),
    **dict.fromkeys(["function_response", "tool_response"], "tool"),
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
ROW_WEIGHTS = ("weight", "loss_weight", "sample_weight", "train")
_WEIGHTS = (*ROW_WEIGHTS, "training", "loss", "loss_scale", "loss_mask", "step_loss_mask")
_UNSUPPORTED = {
    **dict.fromkeys(
        ["image", "images", "image_url", "video", "videos", "audio", "audios"],
        "only text can be trained on",
    ),
    **dict.fromkeys(
        [
            *("mask", "train_detail", "training_detail", "segments", "input_ids"),
            *("completion_mask", "assistant_mask", "assistant_masks"),
        ],
        "whole messages are trained or not; give a message `weight: 0` to leave it out",
    ),
}


class Turn(NamedTuple):
    message: Message
    trained: bool | None = None
    """What the row says about it, if anything."""


def given(record: Record, name: str) -> bool:
    """Whether a field has a value. A table gives an empty list to the rows that have none."""
    return record.fields.get(name) not in (None, [], {}, "[]", "{}")


def refuse_unsupported(record: Record) -> None:
    for name, reason in _UNSUPPORTED.items():
        if name in record and given(record, name):
            raise record.mistake(f"`{name}` is not supported: {reason}")


def trained_flag(record: Record, names: tuple[str, ...] = _WEIGHTS) -> bool | None:
    """Whether a row, a message or a part of one asks to be trained, if it says."""
    flags = {name: as_flag(record.fields[name]) for name in names if name in record}
    if "masked" in record:
        flags["masked"] = not record.flag("masked")
    for name, flag in flags.items():
        if flag is None:
            value = record.fields[name]
            raise record.mistake(
                f"`{name}` must be 0 or 1, or true or false, got {value!r:.60}; "
                "rename the field if it is not about what to train"
            )
    if len(set(flags.values())) > 1:
        raise record.mistake(" and ".join(f"`{name}`" for name in flags) + " disagree")
    return next(iter(flags.values()), None)


def read(record: Record) -> Turn | None:
    """A message, or nothing for an empty system message."""
    speaker, body = ("from", "value") if "from" in record else ("role", "content")
    name = record.text(speaker).strip()
    if (role := ROLES.get(name.lower())) is None:
        raise record.mistake(f"unknown role {name!r}; {rlkernel.suggest(name, ROLES)}")
    if role == "system" and body not in record:
        return None
    refuse_unsupported(record)
    flag = trained_flag(record)
    flags: set[bool | None] = set()

    def text(field: str) -> str:
        """A text field's value, which may be in parts that have flags of their own."""
        pieces = _pieces(record, field)
        flags.update(flag if own is None else own for _, own in pieces)
        return "".join(piece for piece, _ in pieces)

    message: Message = {"role": role, "content": ""}
    message |= {key: record.text(key) for key in ("name", "tool_call_id") if key in record}
    message |= {key: text(key) for key in REASONING if given(record, key)}
    if name.lower() in _CALLERS:
        message["tool_calls"] = _calls(record, body)
    else:
        fields = [field for field in ("tool_calls", "function_call") if given(record, field)]
        if calls := [call for field in fields for call in _calls(record, field)]:
            message["tool_calls"] = calls
        if role == "tool" and _is_data(record.fields.get(body)):
            message["content"] = json.dumps(record.fields[body], ensure_ascii=False)
        elif body not in record and "refusal" in record:
            message["content"] = text("refusal")
        elif body in record or not (role == "tool" or calls):
            message["content"] = text(body)
    return Turn(message, _checked(record, message, flags or {flag}))


def _checked(record: Record, message: Message, flags: set[bool | None]) -> bool | None:
    """The one flag of a message's parts, if the message is one that can be trained as it asks."""
    role = message["role"]
    if role != "assistant":
        if misplaced := [key for key in (*REASONING, "tool_calls") if key in message]:
            raise record.mistake(f"`{misplaced[0]}` belongs to the assistant, and not to {role!r}")
        if True in flags:
            raise record.mistake(
                f"`weight` or `train` asks to train a {role} message; only the assistant's can be"
            )
        return None
    if len({message[key] for key in REASONING if key in message}) > 1:
        raise record.mistake("`reasoning_content`, `thinking` and `reasoning` differ; keep one")
    if False in flags and len(flags) > 1:
        raise record.mistake(
            "`weight` or `train` differs between the parts of a message; it is trained whole or not"
        )
    return False if False in flags else (True in flags or None)


def _pieces(record: Record, name: str) -> list[tuple[str, bool | None]]:
    if not isinstance(record.fields.get(name), list):
        return [(record.text(name), None)]
    pieces = []
    for item in record.items(name):
        fields = {"text": item} if isinstance(item, str) else item
        part = record.nested(name, fields)
        kind = part.text("type") if "type" in part else "text"
        if kind not in _TEXT_PARTS:
            raise part.mistake(f"a part of type {kind!r} is not supported: only text is")
        refuse_unsupported(part)
        key = "refusal" if kind == "refusal" else "text"
        spacing = key not in part and isinstance(fields.get(key), str)
        pieces.append((fields[key] if spacing else part.text(key), trained_flag(part)))
    return pieces


def _is_data(content: object) -> bool:
    """Whether a tool's result is a JSON value, and not text or parts of text."""
    if isinstance(content, list):
        return not any(isinstance(part, dict) and {"type", "text"} & {*part} for part in content)
    return isinstance(content, dict)


def _calls(record: Record, name: str) -> list[dict[str, Any]]:
    value = record.structure(name)
    return [
        _call(record.nested(name, call)) for call in (value if isinstance(value, list) else [value])
    ]


def _call(record: Record) -> dict[str, Any]:
    """A tool call as templates take it. OpenAI's logs hold the arguments as JSON text."""
    call = {"id": record.text("id")} if "id" in record else {}
    if (kind := record.fields.get("type", "function")) not in ("function", "tool_call"):
        raise record.mistake(f"a tool call of type {kind!r:.60} is not supported")
    if "function" in record:
        record = record.nested("function", record.structure("function"))
    key = next((key for key in ("arguments", "parameters", "args") if key in record), None)
    function = {"name": record.text("name"), "arguments": record.structure(key) if key else {}}
    return {**call, "type": "function", "function": function}


def function_of(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool's name, description and parameters. Older rows give only those."""
    function = tool.get("function")
    return function if isinstance(function, dict) else tool
