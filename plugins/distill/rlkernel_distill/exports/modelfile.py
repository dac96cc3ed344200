"""Ollama's Modelfile. Ollama takes a Go template, and only guesses at one from a model's Jinja."""

import re
from pathlib import Path
from typing import Any

import rlkernel
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.exports.go_template import GoTemplate
from rlkernel_distill.models.language_model import LanguageModel

NAME = "Modelfile"
# For these, Ollama sets TEMPLATE aside and makes prompts by code of its own (server/create.go).
_OWN_RENDERERS = ("gemma4", "laguna", "nemotron_h")


def write(model: LanguageModel, file: Path, source: str, opening: str = "") -> None:
    """Write the Modelfile for the weights at the relative path ``source``, if it can be right.

    ``opening`` is text to put before every prompt.
    """
    encoder = model.encoder
    if obstacle(encoder, model.model.config):
        return
    stops = encoder.tokenizer.convert_ids_to_tokens(model.stops)
    lines = [
        from_line(source),
        f'TEMPLATE """{GoTemplate(encoder.template, opening).source()}"""',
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
    return GoTemplate(encoder.template).obstacle


def obstacle_to_tools(encoder: Encoder) -> str | None:
    """Why the Modelfile has no tools, so that Ollama refuses a request with any, if it has none."""
    return GoTemplate(encoder.template).obstacle_to_tools
