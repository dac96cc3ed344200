"""The forms in which chat templates write tool calls, and how to read each."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from rlkernel_distill.data import strict_json

Function: TypeAlias = dict[str, Any]
"""A call's ``name`` and ``arguments``."""

_NAME = r"(?P<name>[\w.:/-]+)"


class Untyped(str):
    """An argument written as bare text, so that only the tool's schema says what type it has."""

    __slots__ = ()

    def typed(self, schema: Any) -> Any:
        types = _types(schema)
        if "null" in types and self in ("null", "None"):
            return None
        if "string" not in types:
            with contextlib.suppress(ValueError):
                return strict_json.loads(self)
            with contextlib.suppress(ValueError, SyntaxError, TypeError):
                return strict_json.loads(json.dumps(ast.literal_eval(self)))
        return str(self)


@attrs.frozen
class CallForm:
    """``start`` and ``end`` are regular expressions for the marks around a call."""

    start: str
    end: str
    read: Callable[[str], list[Function]]
    """Reads what lies between ``start`` and ``end``, or raises ``ValueError``."""


def _types(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    named = schema.get("type", [])
    types = {named} if isinstance(named, str) else set(map(str, named))
    types |= {"null"} if schema.get("nullable") else set()
    return types.union(*map(_types, [*schema.get("anyOf", ()), *schema.get("oneOf", ())]))


def _function(name: object, arguments: object) -> Function:
    if not (name and isinstance(name, str) and isinstance(arguments, dict)):
        raise ValueError("a call needs a name, and an object of arguments")
    return {"name": name, "arguments": arguments}


def _whole(pattern: str, text: str) -> re.Match[str]:
    if not (match := re.fullmatch(rf"\s*{pattern}\s*", text, re.DOTALL)):
        raise ValueError("not a call")
    return match


def _json(text: str, key: str = "arguments") -> list[Function]:
    """An object with a name and arguments, or a list of them."""
    value = strict_json.loads(text)
    calls = value if isinstance(value, list) else [value]
    if not (calls and all(isinstance(call, dict) for call in calls)):
        raise ValueError("not a call")
    return [_function(call.get("name"), call.get(key)) for call in calls]


def _name_and_json(pattern: str, text: str) -> list[Function]:
    match = _whole(pattern, text)
    return [_function(match["name"], strict_json.loads(match["arguments"]))]


def _name_and_tags(pattern: str, argument: str, text: str) -> list[Function]:
    match = _whole(pattern, text)
    tags = re.compile(argument, re.DOTALL)
    if tags.sub("", match["arguments"]).strip():
        raise ValueError("text between the arguments")
    arguments = {key: Untyped(value) for key, value in tags.findall(match["arguments"])}
    return [_function(match["name"], arguments)]


def _gemma(quote: str, text: str) -> list[Function]:
    """JSON with bare keys, and a token of its own for quotation marks."""
    match = _whole(rf"call:{_NAME}(?P<arguments>\{{.*\}})", text)
    arguments = _parse(match["arguments"], "json", unquoted_keys=True, string_delims=[[quote] * 2])
    return [_function(match["name"], arguments)]


def _python(text: str) -> list[Function]:
    """Calls with keyword arguments, as a list or one to a line."""
    text = text.strip()
    listed = text if text.startswith("[") else "[" + text.replace(")\n", "),") + "]"
    if not (calls := _parse(listed, "python-call-list")):
        raise ValueError("not a call")
    return [_function(call["name"], call["arguments"]) for call in calls]


def _parse(text: str, parser: str, **options: Any) -> Any:
    from transformers.utils.chat_parsing.content_parsers import parse_content  # A slow import.

    return parse_content(text, parser, options)


_ARGUMENTS = "(?P<arguments>.*)"
_AFTER_JSON = r"(?<=[}\]])"

FORMS = {
    "Hermes": CallForm("<tool_call>", "</tool_call>", _json),  # Ours too, and Qwen's up to 3.
    "Qwen XML": CallForm(
        "<tool_call>",
        "</tool_call>",
        functools.partial(
            _name_and_tags,
            f"<function={_NAME}>{_ARGUMENTS}</function>",
            r"<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>",
        ),
    ),
    "GLM": CallForm(
        "<tool_call>",
        "</tool_call>",
        functools.partial(
            _name_and_tags,
            _NAME + _ARGUMENTS,
            r"<arg_key>([^<]+)</arg_key>\s*<arg_value>(.*?)</arg_value>",
        ),
    ),
    "MiniCPM": CallForm(
        "<function name=",
        "</function>",
        functools.partial(
            _name_and_tags,
            f'"{_NAME}">{_ARGUMENTS}',
            r'<param name="([^"]+)">(?:<!\[CDATA\[)?(.*?)(?:\]\]>)?</param>',
        ),
    ),
    "Llama 3": CallForm(
        r'(?=\{\s*("type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*"[^"]*"\s*,\s*"parameters")',
        _AFTER_JSON,
        functools.partial(_json, key="parameters"),
    ),
    "Mistral": CallForm(r"\[TOOL_CALLS\]", _AFTER_JSON, _json),
    "Mistral 3": CallForm(
        r"\[TOOL_CALLS\]",
        _AFTER_JSON,
        functools.partial(_name_and_json, rf"{_NAME}(\[CALL_ID\]\w+)?\[ARGS\]{_ARGUMENTS}"),
    ),
    "Granite 3": CallForm(r"<\|tool_call\|>", _AFTER_JSON, _json),
    "DeepSeek": CallForm(
        "(<｜tool▁calls▁begin｜>)?<｜tool▁call▁begin｜>",  # noqa: RUF001
        "<｜tool▁call▁end｜>(<｜tool▁calls▁end｜>)?",  # noqa: RUF001
        functools.partial(
            _name_and_json,
            rf"(function<.tool▁sep.>)?{_NAME}(<.tool▁sep.>|\s*```json)(?P<arguments>.*?)(```)?",
        ),
    ),
    "Gemma 4": CallForm(r"<\|tool_call>", r"<tool_call\|>", functools.partial(_gemma, '<|"|>')),
    "FunctionGemma": CallForm(
        "<start_function_call>", "<end_function_call>", functools.partial(_gemma, "<escape>")
    ),
    "LFM2": CallForm(r"<\|tool_call_start\|>", r"<\|tool_call_end\|>", _python),
    "OLMo 3": CallForm("<function_calls>", "</function_calls>", _python),
}
