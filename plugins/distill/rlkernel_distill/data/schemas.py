"""Tools' JSON schemas: what a prompt keeps of them, and the order that they give arguments."""

from collections.abc import Iterator
from typing import Any

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import function_of
from rlkernel_distill.data.templates import ChatTemplateError

# All that Ollama passes to a template, and so all that `repairs.jinja` writes.
_OF_FUNCTION = {"type", "name", "description", "parameters"}
_OF_PARAMETERS = {"type", "properties", "required"}
_OF_PROPERTY = _OF_PARAMETERS | {"description", "enum", "items", "anyOf"}
_SAY_NOTHING = {"title", "strict", "$schema"}


def check(tools: list[Any], *, rewritten: bool) -> list[str]:
    """Refuse a tool that is not in OpenAI's form, and warn of each keyword that a prompt loses.

    Unless the repairs have ``rewritten`` the parameters, the template is given those whole.
    """
    lost: set[str] = set()
    for function in map(function_of, tools):
        if not isinstance(name := function.get("name"), str):
            raise ChatTemplateError(f"is given a tool with no `name`: {function!r:.60}")
        parameters = function.get("parameters") or {}
        is_elsewhere = {"input_schema", "inputSchema"} & function.keys()
        if is_elsewhere or (rewritten and not _is_schema(parameters)):
            raise ChatTemplateError(
                f"cannot list the tool {name!r}. Give its `parameters` as a JSON schema, with a "
                "schema for each under `properties`, and the names of any that are `required`"
            )
        lost |= function.keys() - _OF_FUNCTION
        lost |= {*_lost(parameters, _OF_PARAMETERS)} if rewritten else set()
    return [
        f"the student is not shown a tool's `{keyword}`, since servers drop it. "
        + ("Write the schema in its place" if keyword == "$ref" else "Say it in a `description`")
        for keyword in sorted(lost - _SAY_NOTHING - {"$defs"})
    ]


def with_ordered_arguments(conversation: Conversation) -> Conversation:
    """Each call's arguments in the one order that llama.cpp's grammar lets a model write."""
    functions = map(function_of, conversation.tools or ())
    parameters = {f["name"]: f["parameters"] for f in functions if _is_schema(f.get("parameters"))}

    def ordered(call: dict[str, Any]) -> dict[str, Any]:
        function = call["function"]
        schema = parameters.get(function["name"], {})
        arguments = _ordered(function["arguments"], schema, schema.get("$defs", {}))
        return call | {"function": function | {"arguments": arguments}}

    return conversation.with_messages(
        [
            each | {"tool_calls": [*map(ordered, each["tool_calls"])]}
            if "tool_calls" in each
            else each
            for each in conversation.messages
        ]
    )


def _parts(schema: dict[str, Any]) -> list[Any]:
    items = [schema["items"]] if isinstance(schema.get("items"), dict) else []
    return [*(schema.get("properties") or {}).values(), *(schema.get("anyOf") or ()), *items]


def _is_schema(schema: Any) -> bool:
    """Some data sets put each parameter where a keyword belongs."""
    kinds = {"properties": dict, "required": list, "anyOf": list, "enum": list}
    if not isinstance(schema, dict):
        return False
    if any(schema.get(key) and not isinstance(schema[key], kind) for key, kind in kinds.items()):
        return False
    misplaced = schema.keys().isdisjoint(_OF_PROPERTY) and any(
        isinstance(value, dict) and "type" in value for value in schema.values()
    )
    return not misplaced and all(map(_is_schema, _parts(schema)))


def _lost(schema: dict[str, Any], kept: set[str]) -> Iterator[str]:
    for key, value in schema.items():
        is_tuple = key == "items" and isinstance(value, list)
        if (key not in kept or is_tuple) and (key, value) != ("additionalProperties", False):
            yield key
    for part in _parts(schema):
        yield from _lost(part, _OF_PROPERTY)


def _ordered(value: Any, schema: dict[str, Any], definitions: dict[str, Any]) -> Any:
    """An object has its required keys and then the others, each as the schema lists them."""
    if not isinstance(value, dict | list):
        return value
    wanted = "properties" if isinstance(value, dict) else "items"
    choices = (
        definitions.get(str(each.get("$ref")).removeprefix("#/$defs/"), each)
        for each in [schema, *(schema.get("anyOf") or ())]
    )
    if (found := next((c for c in choices if isinstance(c.get(wanted), dict)), None)) is None:
        return value
    if isinstance(value, list):
        return [_ordered(item, found["items"], definitions) for item in value]
    properties, required = found["properties"], found.get("required") or ()
    keys = dict.fromkeys([*sorted(properties, key=lambda key: key not in required), *value])
    return {k: _ordered(value[k], properties.get(k, {}), definitions) for k in keys if k in value}
