"""A user's tools: plain functions, and the methods of an environment, as TRL takes them."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

import rlkernel

Tool: TypeAlias = Callable[..., Any]

_NOT_TOOLS = ("reset", "get_reward")


@attrs.frozen(eq=False)
class Environment:
    """What one episode acts on."""

    instance: Any
    """What ``env.factory`` made, or ``None`` if there are only functions."""
    tools: Mapping[str, Tool]

    @classmethod
    def of(cls, instance: Any, functions: Sequence[Tool]) -> "Environment":
        tools: dict[str, Tool] = {}
        # The class is searched, since the instance would run its properties.
        methods = inspect.getmembers(type(instance), inspect.isfunction)
        public = [name for name, _ in methods if name not in _NOT_TOOLS and name[0] != "_"]
        for tool in [*functions, *(getattr(instance, name) for name in public)]:
            if tools.setdefault(tool.__name__, tool) is not tool:
                raise rlkernel.InputError(f"env: two tools are named {tool.__name__}")
        if instance is not None and not callable(getattr(instance, "reset", None)):
            name = type(instance).__name__
            raise rlkernel.InputError(f"env.factory: {name} needs a method reset(self, **row)")
        if not tools:
            raise rlkernel.InputError("env has no tool: no public method, and no env.functions")
        return cls(instance, tools)

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """The tools as a client sends them to a server."""
        return [_schema(tool) for tool in self.tools.values()]

    @property
    def has_reward(self) -> bool:
        return hasattr(self.instance, "get_reward")

    @property
    def required_columns(self) -> set[str]:
        named = (p for p in self._parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        return {each.name for each in named if each.default is each.empty}

    @property
    def done(self) -> bool:
        return getattr(self.instance, "done", False) is True

    def reset(self, row: Mapping[str, Any]) -> str:
        """Begin an episode, and return any text for the user's last message."""
        if self.instance is None:
            return ""
        if not any(each.kind == each.VAR_KEYWORD for each in self._parameters):
            row = {each.name: row[each.name] for each in self._parameters if each.name in row}
        said = rlkernel.awaited(self.instance.reset(**copy.deepcopy(row)))
        return "" if said is None else as_text(said)

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """What a tool returns, which may be yet to await."""
        if name not in self.tools:
            raise ValueError(f"there is no tool called {name}")
        return self.tools[name](**copy.deepcopy(arguments))

    @property
    def _parameters(self) -> list[inspect.Parameter]:
        """Those of ``reset``."""
        if self.instance is None:
            return []
        return list(inspect.signature(self.instance.reset).parameters.values())


def as_text(result: object) -> str:
    """A tool's result as the model reads it. Mappings and lists are JSON, unless they are text."""
    parts = result if isinstance(result, list) else []
    kinds = {part.get("type") if _is_part(part) else None for part in parts}
    if kinds == {"text"}:
        return "".join(str(part["text"]) for part in parts)
    if kinds and None not in kinds:
        raise rlkernel.InputError("env: a tool gave an image, and only text can be trained on")
    if isinstance(result, dict | list):
        return json.dumps(result, ensure_ascii=False, default=str)
    return str(result)


def _is_part(part: object) -> bool:
    """Whether it is a piece of a message, such as ``{"type": "text", "text": "Hi"}``."""
    return isinstance(part, dict) and any(
        part.get("type") == kind and part.keys() == {"type", kind} for kind in ("text", "image")
    )


def _schema(tool: Tool) -> dict[str, Any]:
    from transformers.utils import chat_template_utils as parser

    try:
        schema: dict[str, Any] = parser.get_json_schema(tool)
    except (parser.DocstringParsingException, parser.TypeHintParsingException, NameError) as error:
        raise rlkernel.InputError(
            f"env: the tool {tool.__name__} needs type hints, and a docstring that describes each "
            f"parameter under `Args:`. If it is no tool, begin its name with _. {error}"
        ) from None
    schema["function"].pop("return", None)  # No server's API has a place for it.
    # Ollama writes optional arguments in this order, whichever the model used.
    parameters = schema["function"]["parameters"]
    required, properties = parameters.get("required", []), parameters["properties"]
    order = [*required, *sorted(properties.keys() - required)]
    parameters["properties"] = {name: properties[name] for name in order}
    return schema
