"""Answers from a teacher behind an OpenAI-compatible endpoint."""

import concurrent.futures
import functools
import json
import os
import textwrap
from collections.abc import Sequence
from typing import Any

import attrs
import openai
import torch

import rlkernel
from rlkernel_distill.config import EndpointOptions
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.models.cache import Cache, digest
from rlkernel_distill.writers.writer import Answer, Request

_DEFAULT_KEY = "OPENAI_API_KEY"
_NO_KEY = "no-key"  # The client wants one, and a local server ignores it.


@attrs.frozen(slots=False)
class EndpointWriter:
    options: EndpointOptions
    model: str
    cache: Cache
    max_new_tokens: int
    temperature: float

    def write(self, requests: Sequence[Request]) -> list[Answer]:
        bodies = list(map(self._row_body, requests))
        # The number too, since `parameters` may take the seed out.
        keys = [digest((body, each.number)) for body, each in zip(bodies, requests, strict=True)]
        asked = zip(keys, bodies, requests, strict=True)
        if missing := {key: (body, r.place) for key, body, r in asked if key not in self.cache}:
            self._fetch(missing)
        return [Answer(*json.loads(self.cache[key]["json"].numpy().tobytes())) for key in keys]

    def say(self, conversation: Conversation, max_new_tokens: int, temperature: float) -> str:
        body = self._body(conversation, max_tokens=max_new_tokens, temperature=temperature)
        return self._ask(self._client, body, "the chat").text

    def release(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    def _row_body(self, request: Request) -> dict[str, Any]:
        seed = rlkernel.derive_seed(digest(request.conversation.messages), request.number) % 2**31
        sampling = {"temperature": self.temperature, "seed": seed} if request.number else {}
        settings = {"max_tokens": self.max_new_tokens, "temperature": 0} | sampling
        return self._body(request.conversation, **settings)

    def _body(self, conversation: Conversation, **settings: Any) -> dict[str, Any]:
        messages = [{key: m[key] for key in ("role", "content")} for m in conversation.messages]
        settings |= self.options.parameters
        given = {key: value for key, value in sorted(settings.items()) if value is not None}
        return {"messages": messages, "extra_body": given}

    def _fetch(self, missing: dict[str, tuple[dict[str, Any], str]]) -> None:
        """Each answer is cached by its own thread, so those in flight outlast another's failure."""
        client = self._client

        def fetch(key: str) -> None:
            answer = self._ask(client, *missing[key])
            encoded = json.dumps([answer.text, answer.truncated]).encode()
            self.cache.add({key: {"json": torch.tensor(list(encoded), dtype=torch.uint8)}})

        pool = concurrent.futures.ThreadPoolExecutor(self.options.concurrency)
        try:
            done = concurrent.futures.as_completed([pool.submit(fetch, key) for key in missing])
            for future in rlkernel.track(done, f"Asking {self.model}", len(missing)):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _ask(self, client: openai.OpenAI, body: dict[str, Any], place: str) -> Answer:
        try:
            choice = client.chat.completions.create(model=self.model, **body).choices[0]
            text = (choice.message.content or "").encode(errors="replace").decode()
        except openai.APIStatusError as error:
            said = error.body.get("message", error.body) if isinstance(error.body, dict) else None
            hint = f" (the key is read from ${self._key_name})" * (error.status_code in (401, 403))
            problem = (
                f"answered {place} with status {error.status_code}{hint}: {said or error.body}"
            )
        except openai.APITimeoutError:
            problem = f"took over {self.options.timeout:g} seconds; raise trainer.endpoint.timeout"
        except openai.APIConnectionError as error:
            problem = f"cannot be reached: {error.__cause__}"
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            problem = "did not send a chat completion; such a URL usually ends in /v1"
        else:
            filtered = choice.finish_reason == "content_filter"
            return Answer("" if filtered else text.strip(), choice.finish_reason == "length")
        # A server may repeat the key. Raising here keeps its words out of the traceback too.
        problem = textwrap.shorten(problem.replace(client.api_key, "[the key]"), 500)
        raise rlkernel.InputError(
            f"trainer.endpoint: {self.options.base_url} {rlkernel.printable(problem)}"
        )

    @property
    def _key_name(self) -> str:
        return self.options.api_key_env or _DEFAULT_KEY

    @functools.cached_property
    def _client(self) -> openai.OpenAI:
        options, key = self.options, os.environ.get(self._key_name, "").strip()
        if options.api_key_env and not key:
            raise rlkernel.InputError(f"trainer.endpoint.api_key_env: ${self._key_name} is not set")
        if not (key.isascii() and key.isprintable()):  # The HTTP library's error would quote it.
            raise rlkernel.InputError(f"${self._key_name} has a character that no key has")
        return openai.OpenAI(
            base_url=options.base_url,
            api_key=key or _NO_KEY,
            timeout=options.timeout,
            max_retries=options.max_retries,
        )
