"""The Go template with which Ollama gives the prompts of training.

It is made from what the student's Jinja, with its repairs, writes around and between messages. Each
message plays a *part*: its role, or ``opening`` for a first system message, ``preface`` for one
that the list of ``tools`` follows, and ``caller`` for an answer that has calls.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.messages import Message
from rlkernel_distill.data.probes import Probes
from rlkernel_distill.data.repairs import think_block
from rlkernel_distill.data.templates import ChatTemplate, ChatTemplateError, adds_bos

Gaps: TypeAlias = dict[tuple[str, str], str]
"""The text between two parts. A prompt begins at ``start``, and goes on to ``end``."""

_SOURCE = Path(__file__).with_name("conversation.gotmpl")
_SECTION = re.compile(r"\{\{/\* (\w+) \*/\}\}(.*?)\{\{/\* end \*/\}\}", re.DOTALL)
# Ollama has a schema in one of three types of Go's, by where it stands.
_KEYWORDS = """\
{{ $types := 0 }}{{ $description := 0 }}{{ $enum := 0 }}{{ $choices := 0 }}{{ $items := 0 }}
{{ $properties := 0 }}{{ $required := 0 }}{{ $map := "map[string]interface {}" }}
{{ if eq (printf "%T" .) $map }}
{{ $types = .type }}{{ $description = .description }}{{ $enum = .enum }}{{ $choices = .anyOf }}
{{ $items = .items }}{{ $properties = .properties }}{{ $required = .required }}
{{ else if eq (printf "%T" .) "api.ToolProperty" }}
{{ $types = .Type }}{{ $description = .Description }}{{ $enum = .Enum }}{{ $choices = .AnyOf }}
{{ $items = .Items }}{{ $properties = .Properties.ToMap }}{{ $required = .Required }}
{{ else }}{{ $properties = .Properties }}{{ $required = .Required }}{{ end }}
{{ if ne (printf "%T" $items) $map }}{{ $items = 0 }}{{ end }}"""

_ROLES = {"opening": "system", "preface": "system", "caller": "assistant"}
_MARK = re.compile(r"Mark\d+kram")
_CALL = {"name": "probe", "arguments": {}}
_NO_PARAMETERS = {"type": "object", "properties": {}}
_AWKWARD = '"é\n\\<'  # It does not survive a template that writes a result as JSON.
_TURNS = "user assistant user assistant user"
_NEEDED = {
    "a single question": "user",
    "a system message": "opening user",
    "several turns": _TURNS,
    "several turns after a system message": f"opening {_TURNS}",
}
_EPISODE = "user caller tool caller tool tool assistant user caller tool"
_NEEDED_FOR_TOOLS = (f"tools {_EPISODE}", f"preface tools {_EPISODE}", "tools user", _EPISODE)
_ALL_NEEDED = (*_NEEDED.values(), *_NEEDED_FOR_TOOLS)
_OTHERS = (
    *("user system", "user system assistant user", "user assistant system user", "opening"),
    *("opening user assistant system user", "user caller tool user", "user caller tool system"),
    *("user system caller tool system user", "user caller user", "preface tools"),
)
_HEADS = ("", "opening", "tools", "preface tools")


class GoTemplate:
    """``opening`` is text to put before every prompt."""

    def __init__(self, template: ChatTemplate, opening: str = "") -> None:
        self._probes, self._tokenizer, self._opening = Probes(template), template.tokenizer, opening
        self._repairs = self._probes.repairs(with_tools=True)

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why there can be no such template, if there cannot."""
        gaps: Gaps = {}
        for name, shape in _NEEDED.items():
            if not self._learn(gaps, shape):
                return f"its TEMPLATE could not follow the student's chat template for {name}"
        return None

    @functools.cached_property
    def obstacle_to_tools(self) -> str | None:
        """Why it can have no tools, if it cannot."""
        repairs, gaps = self._repairs, Gaps()
        if repairs.wording.listing == "verbatim":
            return "the run is of an earlier release, which wrote their JSON as each row had it"
        is_text = repairs.tools_as_system and repairs.calls_as_text
        has_tag = re.fullmatch(r'\s*[^\s{}"]+\s*', repairs.wording.before_call)
        keeps_results = _AWKWARD in self._render("user caller tool", {2: _AWKWARD + "{}"})
        can_write = is_text and has_tag and keeps_results
        if can_write and all(self._learn(gaps, shape) for shape in _ALL_NEEDED):
            return None
        return "its TEMPLATE cannot write them as the student's chat template does"

    def source(self) -> str:
        wording, gaps = self._repairs.wording, self._gaps()
        pairs = [pair for pair in gaps if pair[1] not in ("end", "tools")]
        at_start, at_end = (
            [" ".join(pair) for pair in pairs if self._trims(pair, pad)] for pad in (" {}", "{} ")
        )
        forgets = self._forgets()
        tools = not self.obstacle_to_tools
        sections = {"tools": tools, wording.listing: tools}
        sections |= {"reasoning": bool(forgets), "trimming": bool(at_start or at_end)}
        source = _SECTION.sub(
            lambda found: found[2] * sections.get(found[1], False), _SOURCE.read_text("utf-8")
        )
        branches = (
            f'{{{{ else if eq . "{before} {after}" }}}}{{{{ {_quoted(text)} }}}}'
            for (before, after), text in gaps.items()
        )
        words = {
            "KEYWORDS": _KEYWORDS,
            "GAPS": "\n".join(branches),
            "FORGETS": f"(or {forgets})",
            "TRIMMED_AT_START": " ".join(map(_quoted, at_start or [""])),
            "TRIMMED_AT_END": " ".join(map(_quoted, at_end or [""])),
            "CALL_TAG": wording.before_call.strip(),
            "BEFORE_CALL": _quoted(wording.before_call),
            "AFTER_CALL": _quoted(wording.after_call),
            "BETWEEN_TOOLS": _quoted(wording.between_tools),
        }
        source = re.sub(r"\{\{/\*.*\*/\}\}", "", source)
        source = re.sub("|".join(words), lambda name: words[name[0]], source)
        lines = filter(None, map(str.strip, source.split("\n")))
        return "\n".join(f"{{{{-{line[2:]}" for line in lines)

    def _gaps(self) -> Gaps:
        gaps: Gaps = {}
        unlike = [shape for shape in self._shapes() if not self._learn(gaps, shape)]
        doubtful = {pair for shape in filter(self._render, unlike) for pair in _pairs(shape)}
        for pair in doubtful.difference(*map(_pairs, _ALL_NEEDED)):
            gaps.pop(pair, None)  # As when a template moves a later system message to the top.
        # Ollama drops the oldest messages of a long chat, so any part may come first. Where the
        # template refuses that, the dropped ones are written as empty.
        ways = ["assistant"], ["caller"], ["caller", "tool"]
        for head, way in itertools.product(("start", "opening", "tools"), ways):
            pairs = list(itertools.pairwise([head, "user", *way]))
            if all(pair in gaps for pair in pairs):
                gaps.setdefault((head, way[-1]), "".join(gaps[pair] for pair in pairs))
        return {pair: self._opening * (pair[0] == "start") + text for pair, text in gaps.items()}

    def _shapes(self) -> Iterator[str]:
        """Orders of parts, the commonest first. Together they have every pair that may occur."""
        tails = ("assistant user", "caller tool", "tool")
        cut = (f"{head} {tail}" for head in _HEADS for tail in tails)
        for shape in (*_ALL_NEEDED, *_OTHERS, *cut):
            if not (self.obstacle_to_tools and re.search("tool|caller", shape)):
                yield shape

    def _learn(self, gaps: Gaps, shape: str) -> bool:
        """Add the gaps of one order of parts, if it is written in order and agrees with those."""
        parts, text = shape.split(), self._render(shape)
        if _MARK.findall(text) != [_mark(place) for place in range(len(parts))]:
            return False
        found = dict(gaps)
        pairs = zip(_pairs(shape), _MARK.split(text), strict=True)
        if any(found.setdefault(pair, gap) != gap for pair, gap in pairs):
            return False
        gaps |= found
        return True

    def _trims(self, pair: tuple[str, str], padded: str) -> bool:
        """Whether the second of two parts loses the white space that ``padded`` gives it."""
        for shape in self._shapes():
            if pair in (pairs := list(_pairs(shape))) and (plain := self._render(shape)):
                return self._render(shape, {pairs.index(pair): padded}) == plain
        return False

    def _forgets(self) -> str:
        """Go's conditions under which an answer loses the reasoning that it begins with."""
        cases = {
            "(lt $place $asked)": ("user assistant user", "Hm."),
            "(gt $place $asked)": ("user caller tool", "Hm."),
            "$is_empty": ("user caller tool", ""),
        }
        return " ".join(
            condition
            for condition, (shape, reasoning) in cases.items()
            if self._render(shape, {1: think_block(reasoning) + "{}"}) == self._render(shape) != ""
        )

    def _render(self, shape: str, forms: Mapping[int, str] | None = None) -> str:
        """The student's prompt with a mark for each part, less a first token that Ollama adds.

        ``forms`` put other text around the marks at some places.
        """
        parts, wording = shape.split(), self._repairs.wording
        name = _mark(parts.index("tools")) if "tools" in parts else ""
        function = {"name": name, "description": "", "parameters": _NO_PARAMETERS}
        tool = {"type": "function", "function": function}
        messages = list(_messages(parts, forms or {}))
        try:
            text = self._probes.repaired(
                Conversation(messages, [tool] if name else None), generation_prompt=True
            )
        except ChatTemplateError:
            return ""
        text = text.replace(f"\n{wording.before_call}{json.dumps(_CALL)}{wording.after_call}", "")
        if name:
            text = text.replace(json.dumps(tool) if wording.is_own else f"{name}()", name)
        return text.removeprefix(self._tokenizer.bos_token) if adds_bos(self._tokenizer) else text


def _messages(parts: Sequence[str], forms: Mapping[int, str]) -> Iterator[Message]:
    for place, part in enumerate(parts):
        text = forms.get(place, "{}").format(_mark(place))
        message: Message = {"role": _ROLES.get(part, part), "content": text}
        if part == "caller":
            message["tool_calls"] = [{"type": "function", "function": _CALL}]
        if part != "tools":
            yield message


def _pairs(shape: str) -> Iterator[tuple[str, str]]:
    return itertools.pairwise(["start", *shape.split(), "end"])


def _mark(place: int) -> str:
    return f"Mark{place}kram"


def _quoted(text: str) -> str:
    """A string in Go. A Modelfile has no escapes of its own, and drops what is not printable."""
    literal = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in literal)
