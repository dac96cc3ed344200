"""Reading what an OpenAI-compatible server sends back: a chat completion, or why there is none."""

import contextlib
import datetime
import email.utils
import http
from collections.abc import Callable, Sequence
from typing import Any, Self

import attrs
import httpx2

from rlkernel_distill.data.calls import Call
from rlkernel_distill.teachers import chat_format

# OpenAI's name is first. The others are from TGI, Together, Mistral and gateways to Anthropic.
_NATURAL_STOPS = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
_LIMITS = ("length", "model_length", "max_tokens")
_DECLINED = ("content_filter", "tool_calls", "function_call")
# A prompt that is too long or is filtered gets a 4xx; llama-server answers some with 500.
_PROMPT_STATUSES = (400, 413, 422, 451, 500)


@attrs.frozen
class Completion:
    text: str
    truncated: bool
    tokens: int | None
    """How many the server wrote, with any reasoning, if it says."""
    tool_calls: Sequence[Call] = ()

    def with_texts(self, change: Callable[[str], str]) -> Self:
        """With ``change`` made to its text, and to each text in its calls."""

        def changed(value: Any) -> Any:
            if isinstance(value, dict):
                return {change(key): changed(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(changed, value))
            return change(value) if isinstance(value, str) else value

        calls = tuple(map(changed, self.tool_calls))
        return attrs.evolve(self, text=change(self.text), tool_calls=calls)


@attrs.frozen
class Failure:
    problem: str
    """What the server did, as in "sent no content"."""
    transient: bool = False
    """Asking again may help."""
    of_prompt: bool = False
    """The server may still answer other prompts."""
    status: int | None = None
    retry_after: float | None = None
    """The seconds that the server asks for."""


def read(response: httpx2.Response) -> Completion | Failure:
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if not response.is_success:
        return _error(response.status_code, body, response)
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            # A gateway has sent 200 before its provider failed, and gives that status as a code.
            code = str(error.get("code")) if isinstance(error, dict) else ""
            known = code.isdecimal() and 400 <= int(code) < 600
            failure = _error(int(code) if known else http.HTTPStatus.BAD_GATEWAY, error, response)
            return attrs.evolve(failure, problem=f"sent an error: {_message(error)}")
        case {"choices": [dict(choice), *_]}:
            return _choice(choice, body.get("usage"))
        case {"choices": [] | None}:
            return Failure("did not send a chat completion: it has no choices", transient=True)
    return Failure("did not send a chat completion; such a URL usually ends in /v1")


def _choice(choice: dict[str, Any], usage: object) -> Completion | Failure:
    message = choice["message"] if isinstance(choice.get("message"), dict) else {}
    text, given = _text(message.get("content")).strip(), message.get("tool_calls")
    reason = str(choice.get("finish_reason") or "none").lower()
    if message.get("refusal"):
        return Failure(f"declined: {message['refusal']}", of_prompt=True)
    calls = []
    if isinstance(given, list) and reason in (*_NATURAL_STOPS, "tool_calls"):
        calls = list(filter(None, map(chat_format.read_call, given)))
        if len(calls) < len(given):
            return Failure(f"sent a malformed tool call: {given}", of_prompt=True)
    if calls or reason in _LIMITS or (reason in _NATURAL_STOPS and text):
        completion = Completion(text, reason in _LIMITS, _tokens_written(usage), calls)
        # JSON can hold half of a surrogate pair, which no tokenizer takes.
        return completion.with_texts(lambda each: each.encode(errors="replace").decode())
    problem = "sent no content" if reason in _NATURAL_STOPS else f"gave the finish_reason {reason}"
    return Failure(problem, transient=reason not in _DECLINED, of_prompt=True)


def _text(content: object) -> str:
    """Content is text, or a list of parts in which others, such as reasoning, may stand too."""
    match content:
        case str(text) | {"type": "text" | "output_text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(map(_text, parts))
    return ""


def _tokens_written(usage: object) -> int | None:
    match usage:  # Some servers leave reasoning out of completion_tokens.
        case {"total_tokens": int(total), "prompt_tokens": int(prompt)} if total > prompt:
            return total - prompt
    return None


def _error(status: int, body: object, response: httpx2.Response) -> Failure:
    out_of_credit = "insufficient_quota" in response.text  # OpenAI's is a 429 too.
    return Failure(
        f"gave status {status}: {_message(body)}",
        transient=(status in (408, 409, 429) or status >= 500) and not out_of_credit,
        of_prompt=status in _PROMPT_STATUSES,
        status=status,
        retry_after=_retry_after(response.headers),
    )


def _message(body: object) -> str:
    match body:
        case {"error": inner} | {"message": inner} | {"detail": inner} | [inner] if inner:
            return _message(inner)
    return str(body)


def _retry_after(headers: httpx2.Headers) -> float | None:
    """``Retry-After`` is seconds or a date (RFC 9110). OpenAI adds one in milliseconds."""
    for name, unit in ("Retry-After-Ms", 0.001), ("Retry-After", 1):
        with contextlib.suppress(KeyError, ValueError):
            return max(0, float(headers[name]) * unit)
    with contextlib.suppress(KeyError, TypeError, ValueError):
        date = email.utils.parsedate_to_datetime(headers["Retry-After"])
        return max(0, (date - datetime.datetime.now(datetime.UTC)).total_seconds())
    return None
