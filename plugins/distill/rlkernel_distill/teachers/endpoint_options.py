"""The options of an endpoint, for a teacher or a judge. They are stored, so they hold no key."""

import os
import re
import urllib.parse
from typing import Any

import attrs
from attrs.validators import ge, gt

import rlkernel

HIDDEN = "[the key]"
"""What stands in place of a key, in a config and in whatever a server says."""

# Names such as api_key, x-api-key and accessToken, but not prompt_cache_key or eos_token.
_SECRET_NAME = re.compile(
    r"(^|[-_]|api|access|secret)(?<!cache_)key$"
    r"|(^|[-_]|api|access|auth)(?<![be]os_)(?<!stop_)(?<!pad_)token$"
    r"|(^|[-_])auth$|(authorization|secret|password|credentials?|cookie|headers)$",
    re.IGNORECASE,
)
# A bearer token, or a key as OpenAI, Anthropic, Hugging Face, Groq, xAI or Google issues it.
_SECRET_TEXT = re.compile(r"^Bearer \S+$|\b(sk-|hf_|gsk_|xai-|AIza)[\w-]{30,}", re.ASCII)
_SHORTEST_SECRET = 16  # A shorter value, such as "lm-studio", may be a word that is meant.


def _hide_in_text(text: str) -> str:
    """Hide what has a key's form, and the value of any variable that has a key's name."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST_SECRET:
            text = text.replace(value.strip(), HIDDEN)
    return _SECRET_TEXT.sub(HIDDEN, text)


def _hide_keys(value: Any, *, secret: bool = False) -> Any:
    """Hide the keys at any depth. ``secret`` says that the value is under a key's name."""
    if isinstance(value, dict):
        return {
            # A JSON schema's properties are named for the user's data.
            name: item
            if name in ("properties", "$defs")
            else _hide_keys(item, secret=secret or bool(_SECRET_NAME.search(name)))
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_hide_keys(item, secret=secret) for item in value]
    if secret and value and value is not True:
        return HIDDEN
    return _hide_in_text(value) if isinstance(value, str) else value


@attrs.frozen(kw_only=True)
class EndpointOptions:
    base_url: str = attrs.field(converter=_hide_in_text, metadata=rlkernel.ADJUSTABLE)
    """Such as https://api.openai.com/v1, or Ollama's http://localhost:11434/v1."""
    api_key_env: str | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """The environment variable that holds the key. For OpenAI alone, by default OPENAI_API_KEY."""
    concurrency: int = attrs.field(default=8, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """Requests in flight at once, on each rank."""
    max_retries: int = attrs.field(default=5, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """After a rate limit, a server's error or a lost connection, with growing pauses."""
    timeout: float = attrs.field(default=600.0, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """Seconds to wait for each answer."""
    parameters: dict[str, Any] = attrs.field(factory=dict, converter=_hide_keys)
    """More fields for each request, as in {top_p: 0.9}. A null takes one of ours out."""

    @property
    def safe_parameters(self) -> dict[str, Any]:
        """Those that were not given a key."""
        return {name: value for name, value in self.parameters.items() if HIDDEN not in str(value)}

    def check_keys(self, run: rlkernel.Run, owner: str = "trainer") -> None:
        """Refuse a new run that was given a key among these options. A stored one still opens.

        ``owner`` is the component that has them, as messages name it.
        """
        names = [f"parameters.{n}" for n in self.parameters if n not in self.safe_parameters]
        names += ["base_url"] * (HIDDEN in self.base_url)
        for name in names:
            message = (
                f"{owner}.endpoint.{name} holds a key, which would be stored with the run. Put it "
                f"in an environment variable, and name that in {owner}.endpoint.api_key_env"
            )
            if run.training and run.step == 0:
                raise rlkernel.InputError(message)
            run.log.warning("key_in_config", message=f"{message}. This one is not sent")

    # No message repeats a value, which may be a key that was put in the wrong place.
    @base_url.validator
    def _is_plain_url(self, _field: object, url: str) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("must be a URL that begins with http:// or https://")
        if "@" in parts.netloc or parts.query:
            raise ValueError("is stored with the run, so it takes no password or query")

    @api_key_env.validator
    def _is_a_name(self, _field: object, name: str | None) -> None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("must be a variable's name, in capitals, and not the key itself")
