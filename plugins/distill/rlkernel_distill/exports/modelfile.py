"""Ollama's Modelfile.

Ollama takes a Go template, and only guesses at one from a model's Jinja. So the Go is made here,
from what the student's template writes around and between messages.
"""

import itertools
import json
import re
from collections.abc import Sequence

import attrs

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.templates import ChatTemplateError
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
# The system messages are joined in .System, and Ollama has joined any neighbours of one role.
_TEMPLATE = """\
{{- if .System }}BEFORE_SYSTEM{{ .System }}AFTER_SYSTEM{{ else }}OPENING{{ end }}
{{- $answered := false }}
{{- range .Messages }}
{{- if eq .Role "user" }}{{ if $answered }}AFTER_ANSWER{{ end }}{{ .Content }}
{{- $answered = false }}
{{- else if eq .Role "assistant" }}BEFORE_ANSWER{{ .Content }}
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

    def in_go(self) -> str:
        parts = {name.upper(): text for name, text in attrs.asdict(self).items()}
        return re.sub(
            "|".join(parts), lambda name: f"{{{{ {_quoted(parts[name[0]])} }}}}", _TEMPLATE
        )


def text(model: LanguageModel, source: str) -> str:
    """The Modelfile for the weights at the relative path ``source``."""
    stops = model.encoder.tokenizer.convert_ids_to_tokens(model.stops)
    lines = [
        f'FROM "{source}"',
        f'TEMPLATE """{_Layout.of(model.encoder).in_go()}"""',
        *(f"PARAMETER stop {stop}" for stop in stops if re.fullmatch(r'[^\s"]+', stop or "")),
        "# Greedy answers with no penalty, as in the run's closing table.",
        "PARAMETER temperature 0",
        "PARAMETER repeat_penalty 1",
    ]
    return "".join(f"{line}\n" for line in lines)


def warning(encoder: Encoder) -> str | None:
    """What to tell the user, if Ollama would give the student other prompts than it trained on."""
    layout = _Layout.of(encoder)
    wrong = [
        name for name, each in _CHECKS.items() if layout.render(each) != _render(encoder, each)
    ]
    if not wrong:
        return None
    return f"The Modelfile's TEMPLATE differs from the student's chat template for {wrong[0]}"


def adds_bos(encoder: Encoder) -> bool:
    """Whether the tokenizer begins each text with a token of its own accord."""
    return bool(encoder.tokenizer("a").input_ids[0] == encoder.tokenizer.bos_token_id)


def _render(encoder: Encoder, roles: Sequence[str]) -> str:
    """The student's prompt for numbered marks, less any first token that the server will add."""
    messages = [{"role": role, "content": f"Mark{i}kram"} for i, role in enumerate(roles)]
    try:
        prompt = encoder.prompt_text(Conversation(messages))
    except ChatTemplateError:
        return ""
    return prompt.removeprefix(encoder.tokenizer.bos_token) if adds_bos(encoder) else prompt


def _quoted(text: str) -> str:
    """A string in Go. A Modelfile has no escapes of its own, and drops what is not printable."""
    literal = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in literal)
