"""A tokenizer's chat template, rendered with the run's options and date."""

import datetime
import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import jinja2
import jinja2.meta

import rlkernel
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.repairs import JINJA, Repairs, Wording

Templates: TypeAlias = str | dict[str, str]
"""A tokenizer's Jinja source, or several by name."""

PLAIN = (
    "{% for message in messages %}"
    "{{ message['role'] | capitalize }}: {{ message['content'] }}"
    "{% if message['role'] == 'assistant' %}{{ eos_token }}{% endif %}{{ '\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
_RESERVED = {"messages", "tools", "add_generation_prompt", "raise_exception", "strftime_now"}
_GENERATION = re.compile(r"\{%[-+]?\s*(end)?generation\s*[-+]?%\}")  # A tag of transformers' own.
# transformers lets only plain data into a template, so its clock is shadowed from within.
_FIXED_CLOCK = (
    "{% macro strftime_now(format) %}{% set date = namespace(text=format) %}"
    "{% for code, value in date_codes.items() %}"
    "{% set date.text = date.text | replace(code, value) %}"
    "{% endfor %}{{ date.text }}{% endmacro %}"
)
# llama.cpp gives these a value in every request, and Ollama through it.
_SET_BY_SERVERS = ("enable_thinking", "date_string", "datetime")
_PREAMBLE = "{# Serve the prompts of training. #}"


class ChatTemplateError(rlkernel.InputError):
    """A conversation that the template cannot render faithfully."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"the student's chat template {problem}")
        self.problem = problem


class ChatTemplate:
    """Changes are made to the tokenizer's own template, so a saved model renders as it trained."""

    def __init__(self, tokenizer: Any, options: Mapping[str, Any], date: datetime.date) -> None:
        self.tokenizer = tokenizer
        self.wording = Wording()
        """For tools, where the template has no way of its own. Set it before rendering any."""
        if not tokenizer.chat_template:
            tokenizer.chat_template = "{{ bos_token }}" * adds_bos(tokenizer) + PLAIN
        tokenizer.chat_template = _each(tokenizer.chat_template, _without_preamble)
        special = (token for token in tokenizer.added_tokens_decoder.values() if token.special)
        self.special_tokens = (tokenizer.eos_token, *(token.content for token in special))
        self._date_codes = _date_codes(date)
        self._variables = _variables(tokenizer.chat_template)
        self._require_known(options, "trainer.template_options")
        self.set_defaults(options)

    def set_defaults(self, options: Mapping[str, Any]) -> None:
        """Give those of these options that the template has a value, which a caller may change."""
        known = (name for name in options if name in self._variables - _RESERVED)
        self.amend(before="".join(_default(name, options[name]) for name in known))

    def amend(self, before: str = "", after: str = "") -> None:
        """Add Jinja to the template."""

        def amended(source: str) -> str:
            # Jinja leaves out a template's last line break, and the one that follows a block.
            start = before and before + "\n"
            return start + (source.removesuffix("\n") + after if after else source)

        self.tokenizer.chat_template = _each(self.tokenizer.chat_template, amended)

    def for_export(self, *, may_stop_thinking: bool, first: str = "") -> Templates:
        """The template with the run's date, and proof against the variables that servers set.

        transformers alone defines ``documents``, and its callers' arguments are left to hold. With
        ``may_stop_thinking``, so is a server's ``enable_thinking=false``. ``first`` is a line
        of Jinja blocks to run before the template.
        """
        blocks = [first] if first else []
        if "strftime_now" in self._variables:
            blocks += [f"{{% set date_codes = {self._date_codes!r} %}}", _FIXED_CLOCK]
        for name in filter(self._variables.__contains__, _SET_BY_SERVERS):
            only_if_on = f" and {name}" * (name == "enable_thinking" and may_stop_thinking)
            blocks.append(
                f"{{% if documents is not defined{only_if_on} %}}"
                f"{{% set {name} = no_such_variable %}}{{% endif %}}"
            )
        preamble = f"{_PREAMBLE}{''.join(blocks)}\n" if blocks else ""
        return _each(self.tokenizer.chat_template, lambda source: preamble + source)

    @functools.cached_property
    def special_pattern(self) -> re.Pattern[str]:
        """Matches any of ``special_tokens``."""
        return re.compile("|".join(map(re.escape, self.special_tokens)))

    def render(
        self,
        conversation: Conversation,
        repairs: Repairs | None = None,
        *,
        generation_prompt: bool = False,
    ) -> str:
        options = dict(conversation.template_options)
        self._require_known(options, "the row")
        try:
            source = self.tokenizer.get_chat_template(None, conversation.tools)
            if "strftime_now" in self._variables:
                source, options["date_codes"] = f"{_FIXED_CLOCK}\n{source}", self._date_codes
            if repairs:
                source, options["repairs"] = f"{JINJA}\n{source}", repairs.variable
            text: str = self.tokenizer.apply_chat_template(
                conversation.messages,
                tools=conversation.tools,
                chat_template=source,
                add_generation_prompt=generation_prompt,
                tokenize=False,
                **options,
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            raise ChatTemplateError(f"refuses it: {error}") from None
        return text

    def _require_known(self, options: Mapping[str, Any], source: str) -> None:
        for name in options:
            if name in _RESERVED or name not in self._variables:
                hint = rlkernel.suggest(name, sorted(self._variables - _RESERVED))
                raise ChatTemplateError(f"has no option `{name}`, which {source} sets; {hint}")


def adds_bos(tokenizer: Any) -> bool:
    """Whether a tokenizer begins each text with a token of its own accord."""
    return bool(tokenizer("a").input_ids[0] == tokenizer.bos_token_id)


def _each(templates: Templates, change: Callable[[str], str]) -> Templates:
    if isinstance(templates, dict):
        return {name: change(source) for name, source in templates.items()}
    return change(templates)


def _without_preamble(source: str) -> str:
    """An exported model may be a student in turn, with another date and other options."""
    return source.partition("\n")[2] if source.startswith(_PREAMBLE) else source


def _variables(templates: Templates) -> set[str]:
    """The names that a template reads and that are not its own."""
    environment = jinja2.Environment(extensions=["jinja2.ext.loopcontrols"])
    names: set[str] = set()
    for source in templates.values() if isinstance(templates, dict) else [templates]:
        try:
            tree = environment.parse(_GENERATION.sub("", source))
            names |= jinja2.meta.find_undeclared_variables(tree)
        except jinja2.TemplateError as error:
            raise ChatTemplateError(f"is not valid Jinja: {error}") from None
    return names


def _default(name: str, value: object) -> str:
    """Jinja that gives a variable this value unless the caller gives another."""
    literal = repr(json.loads(json.dumps(value, default=str)))
    return f"{{% if {name} is not defined %}}{{% set {name} = {literal} %}}{{% endif %}}"


def _date_codes(date: datetime.date) -> dict[str, str]:
    """What each of ``strftime``'s codes stands for, at the midnight that begins ``date``."""
    codes = {f"%{code}": date.strftime(f"%{code}") for code in "aAbBcdDeFfGHIjmMpRSTuUVwWxXyYzZ"}
    unpadded = {f"%-{code}": str(int(codes[f"%{code}"])) for code in "dHIjmMS"}
    return codes | unpadded
