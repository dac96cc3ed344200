"""Ollama's Modelfile.

Ollama takes a Go template, and only guesses at one from a model's Jinja. So the Go is made here,
from what the student's template writes around and between messages.
"""

import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

import rlkernel
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.templates import ChatTemplateError, adds_bos
from rlkernel_distill.models.language_model import LanguageModel

NAME = "Modelfile"
_MARK = re.compile(r"Mark\d+kram")
_ONE, _TWO = ["user"], ["user", "assistant", "user"]
_THREE = [*_TWO, "assistant", "user"]
_CHECKS = {
    "a single question": _ONE,
    "a system message": ["system", *_ONE],
    "several turns": _THREE,
    "several turns after a system message": ["system", *_THREE],
}
# For these, Ollama sets TEMPLATE aside and makes prompts by code of its own (server/create.go).
_OWN_RENDERERS = ("gemma4", "laguna", "nemotron_h")
# Go's templates cannot trim, so this drops a byte of white space from either end, and recurs.
_TRIM = """\
{{- define "trim" }}{{ if . }}{{ $last := len (slice . 1) }}
{{- if le (index . 0) 32 }}{{ template "trim" slice . 1 }}
{{- else if le (index . $last) 32 }}{{ template "trim" slice . 0 $last }}
{{- else }}{{ . }}{{ end }}{{ end }}{{ end }}
"""
# The system messages are joined in .System, and Ollama has joined any neighbours of one role.
_TEMPLATE = """\
{{- if .System }}BEFORE_SYSTEM{{ SYSTEM_TEXT }}AFTER_SYSTEM{{ else }}OPENING{{ end }}
{{- $answered := false }}
{{- range .Messages }}
{{- if eq .Role "user" }}{{ if $answered }}AFTER_ANSWER{{ end }}{{ USER_TEXT }}
{{- $answered = false }}
{{- else if eq .Role "assistant" }}BEFORE_ANSWER{{ ASSISTANT_TEXT }}
{{- $answered = true }}
{{- end }}
{{- end }}
{{- if not $answered }}GENERATION_PROMPT{{ end }}"""


@attrs.frozen
class _Layout:
    """The text around messages. ``opening`` holds any default system message."""

    opening: str
    before_system: str
    after_system: str
    before_answer: str
    after_answer: str
    generation_prompt: str

    @classmethod
    def of(cls, encoder: Encoder) -> "_Layout":
        rendered = (_render(encoder, roles) for roles in (_ONE, ["system", *_ONE], _TWO))
        alone, system, turns = ([*_MARK.split(each), "", "", ""] for each in rendered)
        return cls(alone[0], system[0], system[1], turns[1], turns[2], alone[1])

    def render(self, roles: Sequence[str]) -> str:
        """What the Go template gives, where ``_render`` gives the Jinja's."""
        gaps = {
            ("", "system"): self.before_system,
            ("", "user"): self.opening,
            ("system", "user"): self.after_system,
            ("user", "assistant"): self.before_answer,
            ("assistant", "user"): self.after_answer,
        }
        pairs = enumerate(itertools.pairwise(["", *roles]))
        return "".join(f"{gaps[pair]}Mark{i}kram" for i, pair in pairs) + self.generation_prompt

    def in_go(self, trimmed: Sequence[str]) -> str:
        """``trimmed`` are the roles whose messages lose the white space at their ends."""
        parts = {k.upper(): f"{{{{ {_quoted(text)} }}}}" for k, text in attrs.asdict(self).items()}
        for role in ("system", "user", "assistant"):
            field = ".System" if role == "system" else ".Content"
            parts[f"{role.upper()}_TEXT"] = 'template "trim" ' * (role in trimmed) + field
        body = re.sub("|".join(parts), lambda name: parts[name[0]], _TEMPLATE)
        return _TRIM * bool(trimmed) + body


def write(model: LanguageModel, file: Path, source: str, opening: str = "") -> None:
    """Write the Modelfile for the weights at the relative path ``source``, if it can be right.

    ``opening`` is text to put before every prompt.
    """
    encoder = model.encoder
    if obstacle(encoder, model.model.config):
        return
    layout = _Layout.of(encoder)
    layout = attrs.evolve(
        layout, opening=opening + layout.opening, before_system=opening + layout.before_system
    )
    probes = {"system": ["system", *_ONE], "user": _TWO, "assistant": _TWO}
    trimmed = [k for k, v in probes.items() if _render(encoder, v, k) == _render(encoder, v)]
    stops = encoder.tokenizer.convert_ids_to_tokens(model.stops)
    lines = [
        from_line(source),
        f'TEMPLATE """{layout.in_go(trimmed)}"""',
        *(f"PARAMETER stop {stop}" for stop in stops if re.fullmatch(r'[^\s"]+', stop or "")),
        "# Greedy answers with no penalty, as in the run's closing table.",
        "PARAMETER temperature 0",
        "PARAMETER repeat_penalty 1",
    ]
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def beside(file: Path, force: bool) -> Path:
    """``Modelfile``, which Ollama reads by default, or ``NAME.Modelfile`` if that is another's."""
    first_line = from_line(f"./{file.name}").encode()
    usual, named = file.with_name(NAME), file.with_suffix(f".{NAME}")
    try:
        is_its_own = first_line in usual.read_bytes().splitlines()
    except FileNotFoundError:
        return named if force and named.exists() else usual
    except OSError:
        return named
    return usual if force and is_its_own else named


def from_line(source: str) -> str:
    """A Modelfile has no escapes: a value ends at white space that follows its kind of quote."""
    if '"""' in source or not source.isprintable():
        raise rlkernel.InputError(
            f"a Modelfile cannot name {Path(source).name!r}; choose a name without three quotes in "
            "a row or unprintable characters"
        )
    quote = '"""' if '"' in source else '"'
    return f"FROM {quote}{source}{quote}"


def obstacle(encoder: Encoder, config: Any) -> str | None:
    """Why Ollama would give the student other prompts than it trained on, if it would."""
    if config.model_type.startswith(_OWN_RENDERERS):
        return f"Ollama makes prompts of its own for the architecture {config.model_type}"
    layout = _Layout.of(encoder)
    for name, roles in _CHECKS.items():
        if layout.render(roles) != _render(encoder, roles):
            return f"its TEMPLATE could not follow the student's chat template for {name}"
    return None


def _render(encoder: Encoder, roles: Sequence[str], padded: str = "") -> str:
    """The student's prompt for numbered marks, less any first token that the server will add.

    The messages of the role ``padded`` have spaces around them.
    """
    messages = [
        {"role": role, "content": f" Mark{i}kram " if role == padded else f"Mark{i}kram"}
        for i, role in enumerate(roles)
    ]
    try:
        prompt = encoder.prompt_text(Conversation(messages))
    except ChatTemplateError:
        return ""
    tokenizer = encoder.tokenizer
    return prompt.removeprefix(tokenizer.bos_token) if adds_bos(tokenizer) else prompt


def _quoted(text: str) -> str:
    """A string in Go. A Modelfile has no escapes of its own, and drops what is not printable."""
    literal = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in literal)
