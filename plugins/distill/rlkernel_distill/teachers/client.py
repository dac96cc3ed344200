"""Sending requests for chat completions, and sending again those that fail.

This is plain HTTP, since the ``openai`` client adds headers from ``$OPENAI_*`` for any server.
"""

import contextlib
import http
import json
import random
import textwrap
import threading
import time
from collections.abc import Mapping
from typing import Any

import attrs
import httpx2

import rlkernel
from rlkernel_distill.teachers import completions
from rlkernel_distill.teachers.completions import Completion, Failure
from rlkernel_distill.teachers.credentials import Credentials
from rlkernel_distill.teachers.endpoint_options import EndpointOptions

# Seconds. Each pause is twice the last, so the fourth after a rate limit ends past the minute.
_FIRST_PAUSE, _FIRST_RATE_LIMIT_PAUSE, _LONGEST_PAUSE = 0.5, 5.0, 60.0
_LONGEST_RETRY_AFTER = 600


class Client:
    """A connection to an endpoint, which threads may share. Nothing that it returns has the key."""

    def __init__(self, options: EndpointOptions, owner: str) -> None:
        self._options, self._owner = options, owner
        self._credentials = Credentials.read(options, owner)
        self._rate_limited = threading.Lock()
        self._http = httpx2.Client(
            base_url=options.base_url,
            headers={"Content-Type": "application/json", **self._credentials.headers},
            timeout=options.timeout,
            limits=httpx2.Limits(max_connections=options.concurrency),
            follow_redirects=True,  # httpx2 sends the key on to no other origin.
        )

    def complete(self, body: Mapping[str, Any], cancelled: threading.Event) -> Completion | Failure:
        """The completion, or the last failure. Setting ``cancelled`` ends the retries."""
        retries, has_turn = 0, False
        with contextlib.ExitStack() as turn:
            while isinstance(reply := self._send(body), Failure):
                if not reply.transient or retries == self._options.max_retries:
                    return self._worded(reply)
                due = time.monotonic() + _pause(reply, retries)
                if reply.status == http.HTTPStatus.TOO_MANY_REQUESTS and not has_turn:
                    # One at a time, or the rest could take every opening until this one gave up.
                    has_turn = turn.enter_context(self._rate_limited)
                if cancelled.wait(due - time.monotonic()):
                    return self._worded(reply)
                retries += 1
        return reply.with_texts(self._credentials.hide_in_answer)

    def close(self) -> None:
        self._http.close()

    def _send(self, body: Mapping[str, Any]) -> Completion | Failure:
        try:
            reply = completions.read(self._http.post("chat/completions", content=json.dumps(body)))
        except httpx2.TimeoutException:
            advice = f"raise {self._owner}.endpoint.timeout"
            return Failure(f"took over {self._options.timeout:g} seconds; {advice}", transient=True)
        except httpx2.HTTPError as error:
            return Failure(f"cannot be reached: {error}", transient=True)
        if isinstance(reply, Failure) and (reply.retry_after or 0) > _LONGEST_RETRY_AFTER:
            return Failure(
                f"asks for a wait of {reply.retry_after:,.0f} seconds: it {reply.problem}"
            )
        return reply

    def _worded(self, failure: Failure) -> Failure:
        problem = textwrap.shorten(self._credentials.hide(failure.problem), 500)
        if failure.status in (http.HTTPStatus.UNAUTHORIZED, http.HTTPStatus.FORBIDDEN):
            problem += f" ({self._credentials.hint})"
        if failure.status == http.HTTPStatus.NOT_FOUND and "/v1" not in self._options.base_url:
            problem += "; such a URL usually ends in /v1"
        return attrs.evolve(failure, problem=rlkernel.printable(problem))


def _pause(failure: Failure, retries: int) -> float:
    if failure.retry_after:
        return failure.retry_after
    limited = failure.status == http.HTTPStatus.TOO_MANY_REQUESTS
    pause = (_FIRST_RATE_LIMIT_PAUSE if limited else _FIRST_PAUSE) * 2.0 ** min(retries, 10)
    # The jitter parts the threads. It must not draw from the generator that the run has seeded.
    return min(pause, _LONGEST_PAUSE) * random.SystemRandom().uniform(1, 1.25)
