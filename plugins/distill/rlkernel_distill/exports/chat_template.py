"""The chat template that goes into an export."""

from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.probes import Probes
from rlkernel_distill.data.templates import Templates

# The repair `system_as_user`, for an opening system message. llama.cpp's own differs from it.
_SYSTEM_AS_USER = (
    "{% if messages | length > 1 and messages[0].role == 'system' and messages[1].role == 'user' %}"
    "{% set joined = messages[0].content + '\\n\\n' + messages[1].content %}"
    "{% set messages = [{'role': 'user', 'content': joined}] + messages[2:] %}{% endif %}"
)


def served(encoder: Encoder, opening: str = "") -> Templates:
    """The Jinja with which transformers and llama.cpp both render the prompts of training.

    ``opening`` is text to put before every prompt.
    """
    first = f"{{% if true %}}{{{{ {opening!r} }}}}{{% endif %}}" if opening else ""
    probes = Probes(encoder.template)
    first += _SYSTEM_AS_USER * (not probes.has_system_role)
    # Where llama.cpp sees that a template writes reasoning, it turns thinking off only if asked to.
    return encoder.template.for_export(may_stop_thinking=probes.writes_reasoning, first=first)


def as_listed(templates: Templates) -> str | list[dict[str, str]]:
    """Several templates in the form of ``tokenizer_config.json``, which GGUF's writer takes too."""
    if isinstance(templates, str):
        return templates
    return [{"name": name, "template": source} for name, source in templates.items()]
