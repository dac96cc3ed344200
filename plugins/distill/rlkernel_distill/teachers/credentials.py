"""Which key a server is sent: the one that the user names, or for OpenAI alone its own."""

import os
import re
from typing import Self

import attrs
import httpx2

import rlkernel
from rlkernel_distill.teachers.endpoint_options import HIDDEN, EndpointOptions

_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_PLACEHOLDER = re.compile(r"\w{,7}|\W")  # Local servers take a key such as "EMPTY" or "-".


@attrs.frozen
class Credentials:
    hint: str
    """Where the key is from, to be said if a server refuses it."""
    headers: dict[str, str] = attrs.field(repr=False)
    _key: str = attrs.field(repr=False)

    @classmethod
    def read(cls, options: EndpointOptions, owner: str) -> Self:
        option = f"{owner}.endpoint.api_key_env"
        to_openai = _is_openai(httpx2.URL(options.base_url))
        variable = options.api_key_env or ("OPENAI_API_KEY" if to_openai else None)
        if variable is None:
            return cls(f"no key was sent: name its variable in {option}", {}, "")
        if not (key := _header_value(variable)):
            raise rlkernel.InputError(f"{option}: ${variable} is not set")
        headers = {"Authorization": f"Bearer {key}"}
        if to_openai:
            account = {header: _header_value(name) for header, name in _OPENAI_ACCOUNT.items()}
            headers |= {header: value for header, value in account.items() if value}
        return cls(f"the key is read from ${variable}", headers, key)

    def hide(self, text: str) -> str:
        """A server's words, without the key that it may have repeated."""
        return text.replace(self._key, HIDDEN) if self._key else text

    def hide_in_answer(self, text: str) -> str:
        """As ``hide``, but a key that is only a short word is one that an answer may mean."""
        return text if _PLACEHOLDER.fullmatch(self._key) else self.hide(text)


def _is_openai(url: httpx2.URL) -> bool:
    """Its regions, such as eu.api.openai.com, count. The URL is parsed as it is for sending."""
    secure = url.scheme == "https" and url.port in (None, 443)
    return secure and f".{url.host}".endswith(".api.openai.com")


def _header_value(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):  # The HTTP library's error would quote it.
        raise rlkernel.InputError(f"${variable} has a character that no key has")
    return value
