"""The chat template that goes into an export."""

from rlkernel_distill.data import repairs
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.probes import Probes
from rlkernel_distill.data.templates import Templates


def served(encoder: Encoder, opening: str = "") -> Templates:
    """The Jinja with which transformers and llama.cpp both render the prompts of training.

    ``opening`` is text to put before every prompt.
    """
    first = f"{{% if true %}}{{{{ {opening!r} }}}}{{% endif %}}" if opening else ""
    probes = Probes(encoder.template)
    listed, unlisted = (probes.repairs(with_tools=each).variable for each in (True, False))
    chosen = repr(listed) + f" if tools else {unlisted!r}" * (listed != unlisted)
    first += f"{{% set repairs = {chosen} %}}{repairs.JINJA}"
    # Where llama.cpp sees that a template writes reasoning, it turns thinking off only if asked to.
    return encoder.template.for_export(may_stop_thinking=probes.writes_reasoning, first=first)


def as_listed(templates: Templates) -> str | list[dict[str, str]]:
    """Several templates in the form of ``tokenizer_config.json``, which GGUF's writer takes too."""
    if isinstance(templates, str):
        return templates
    return [{"name": name, "template": source} for name, source in templates.items()]
