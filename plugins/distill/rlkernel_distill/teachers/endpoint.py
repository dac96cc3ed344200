"""Answers from a model behind an OpenAI-compatible endpoint."""

import concurrent.futures
import functools
import json
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import torch

import rlkernel
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.teachers import chat_format
from rlkernel_distill.teachers.cache import Cache, digest, root
from rlkernel_distill.teachers.client import Client
from rlkernel_distill.teachers.completions import Completion, Failure
from rlkernel_distill.teachers.endpoint_options import EndpointOptions
from rlkernel_distill.teachers.writer import Answer, Request

_FORMAT = 2  # Part of every key: raise it to have all answers asked for again.
_MOST_FAILED_ROWS = 16  # When so many fail one after another, the fault is not in their prompts.


def endpoint_cache(options: EndpointOptions, model: str, folder: Path | None) -> Cache:
    """A model's answers at an endpoint. ``folder`` is ``trainer.cache.folder``."""
    name = f"{model} at {options.base_url.rstrip('/')}"
    return Cache(root(folder) / digest(name), name)


@attrs.frozen(slots=False)
class EndpointWriter:
    shares_tokens: ClassVar = False

    options: EndpointOptions
    model: str
    cache: Cache
    max_new_tokens: int
    temperature: float
    owner: str = "trainer"
    """The component whose options ``endpoint`` and ``max_new_tokens`` these are, for messages."""
    _uncached: dict[str, Answer] = attrs.field(init=False, factory=dict)
    """What the server failed to answer. This run does not ask again, and the next one does."""

    def write(self, requests: Sequence[Request]) -> list[Answer]:
        bodies = list(map(self._row_body, requests))
        # The number too, since `parameters` may take the seed out.
        keys = [digest((_FORMAT, b, each.number)) for b, each in zip(bodies, requests, strict=True)]
        missing = {
            key: body
            for key, body in zip(keys, bodies, strict=True)
            if key not in self._uncached and key not in self.cache
        }
        if missing:
            self._fetch(missing, list(zip(keys, requests, strict=True)))
        return list(map(self._answer, keys))

    def say(self, conversation: Conversation, max_new_tokens: int, temperature: float) -> str:
        body = self._body(conversation, max_tokens=max_new_tokens, temperature=temperature)
        reply = self._client.complete(body, threading.Event())
        if isinstance(reply, Failure):
            raise self._error("the chat", reply)
        return reply.text

    def release(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    def _row_body(self, request: Request) -> dict[str, Any]:
        seed = rlkernel.derive_seed(digest(request.conversation.messages), request.number) % 2**31
        sampling = {"temperature": self.temperature, "seed": seed} if request.number else {}
        settings = {"max_tokens": self.max_new_tokens, "temperature": 0} | sampling
        return self._body(request.conversation, **settings)

    def _body(self, conversation: Conversation, **settings: Any) -> dict[str, Any]:
        messages = chat_format.messages(conversation.messages)
        if conversation.tools:
            settings["tools"] = chat_format.tools(conversation.tools)
        settings |= self.options.safe_parameters
        given = {key: value for key, value in sorted(settings.items()) if value is not None}
        return {"model": self.model, "messages": messages, **given}

    def _fetch(
        self, missing: Mapping[str, dict[str, Any]], requests: Sequence[tuple[str, Request]]
    ) -> None:
        """Each answer is kept by its own thread, so those in flight outlast another's failure."""
        client, cancelled = self._client, threading.Event()
        fatal: list[tuple[str, Failure]] = []

        def fetch(key: str) -> Failure | None:
            if cancelled.is_set():
                return None
            reply = client.complete(missing[key], cancelled)
            if isinstance(reply, Completion):
                self._keep(key, reply)
                return None
            if not reply.of_prompt:
                fatal.append((dict(requests)[key].place, reply))
                cancelled.set()
            return reply

        pool = concurrent.futures.ThreadPoolExecutor(self.options.concurrency)
        try:
            futures = {key: pool.submit(fetch, key) for key in missing}
            failed_rows: set[str] = set()
            for key, request in rlkernel.track(requests, f"Asking {self.model}"):
                failure = futures[key].result() if key in futures else None
                if fatal:
                    raise self._error(*fatal[0])
                if failure is None:
                    failed_rows.clear()
                    continue
                failed_rows.add(request.place)
                if len(failed_rows) == _MOST_FAILED_ROWS:
                    raise self._error(f"{len(failed_rows)} rows, up to {request.place}", failure)
                problem = f"for {request.place}, the endpoint {failure.problem}"
                self._uncached[key] = Answer("", failure=problem)
        finally:
            cancelled.set()
            pool.shutdown()

    def _keep(self, key: str, reply: Completion) -> None:
        """Cache a reply, unless it met a limit of the server's, which may yet be raised."""
        option, most = self._limit
        if reply.truncated and most is None:
            self._uncached[key] = Answer(reply.text, limit="the server's own limit")
        elif reply.truncated and most and (reply.tokens or most) < most:
            limit = f"the server's own limit or context size, short of {option}={most}"
            self._uncached[key] = Answer(reply.text, limit=limit)
        else:
            encoded = json.dumps([reply.text, reply.truncated, *reply.tool_calls]).encode()
            self.cache.add({key: {"json": torch.tensor(list(encoded), dtype=torch.uint8)}})

    def _answer(self, key: str) -> Answer:
        if key in self._uncached:
            return self._uncached[key]
        text, truncated, *calls = json.loads(self.cache[key]["json"].numpy().tobytes())
        option, most = self._limit
        return Answer(
            text, limit=f"{option}={most}" if truncated else None, tool_calls=tuple(calls)
        )

    @property
    def _limit(self) -> tuple[str, int | None]:
        """The option that limits an answer's tokens, and its value if there is a limit."""
        parameters = self.options.parameters
        for name in ("max_completion_tokens", "max_tokens"):
            if isinstance(parameters.get(name), int):
                return f"{self.owner}.endpoint.parameters.{name}", parameters[name]
        most = None if "max_tokens" in parameters else self.max_new_tokens
        return f"{self.owner}.max_new_tokens", most

    def _error(self, place: str, failure: Failure) -> rlkernel.InputError:
        option, server = f"{self.owner}.endpoint", self.options.base_url
        return rlkernel.InputError(f"{option}: for {place}, {server} {failure.problem}")

    @functools.cached_property
    def _client(self) -> Client:
        return Client(self.options, self.owner)
