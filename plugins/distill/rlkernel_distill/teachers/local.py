"""Answers from a teacher that is loaded in this process."""

import contextlib
from collections.abc import Sequence

import attrs
import torch

import rlkernel
from rlkernel_distill.data.conversations import Conversation, Message
from rlkernel_distill.data.encoding import Encoder, Example, Tokens
from rlkernel_distill.data.replies import INVALID_CALLS
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.teachers.cache import digest
from rlkernel_distill.teachers.logits import Teacher
from rlkernel_distill.teachers.writer import Answer, Request


@attrs.frozen
class LocalWriter:
    teacher: Teacher
    encoder: Encoder
    """The teacher's own, unless it has the student's tokenizer."""
    shares_tokens: bool
    max_new_tokens: int
    temperature: float

    def write(self, requests: Sequence[Request]) -> list[Answer]:
        cache, prompts = self.teacher.cache, list(map(self._prompt, requests))
        keys = [self._key(p, each.number) for p, each in zip(prompts, requests, strict=True)]
        greedy: dict[str, Tokens] = {}
        sampled: dict[str, Tokens] = {}
        for key, prompt, request in zip(keys, prompts, requests, strict=True):
            if key not in cache:
                (sampled if request.number else greedy)[key] = prompt
        self._generate(greedy, 0.0)
        self._generate(sampled, self.temperature)
        replies = (tuple(cache[key]["tokens"].tolist()) for key in keys)
        return list(map(self._answer, requests, prompts, replies))

    def say(self, conversation: Conversation, max_new_tokens: int, temperature: float) -> str:
        prompt = self.encoder.prompt(conversation, max_new_tokens)
        (tokens,) = self.teacher.load().generate([prompt], max_new_tokens, temperature)
        return self.encoder.decode(tokens)

    def release(self) -> None:
        if not self.shares_tokens:  # Otherwise its logits are still to be asked for.
            self.teacher.release()

    def _prompt(self, request: Request) -> Tokens:
        conversation = request.conversation
        try:
            if conversation.uses_tools and not self.shares_tokens:
                self.encoder.require_readable_calls(conversation.tools)
            return self.encoder.prompt(conversation, self.max_new_tokens)
        except ChatTemplateError as error:
            problem = f"the teacher's chat template {error.problem}"
            raise rlkernel.InputError(f"{request.place}: {problem}") from None

    def _key(self, prompt: Tokens, number: int) -> str:
        sampling = (number, self.temperature) if number else ()
        return digest(("answer", self.max_new_tokens, prompt, *sampling))

    def _generate(self, prompts: dict[str, Tokens], temperature: float) -> None:
        """Cache an answer under each key, a batch at a time, so that a kill loses little."""
        keys = sorted(prompts, key=lambda key: (len(prompts[key]), prompts[key]))
        with rlkernel.progress("The teacher is writing", len(keys)) as phase:
            while keys:
                model = self.teacher.load()
                batch, keys = keys[: model.limits.sequences], keys[model.limits.sequences :]
                seeds = [rlkernel.derive_seed(key) for key in batch]
                asked = [prompts[key] for key in batch]
                written = model.generate(asked, self.max_new_tokens, temperature, seeds=seeds)
                entries = [{"tokens": torch.tensor(tokens)} for tokens in written]
                self.teacher.cache.add(dict(zip(batch, entries, strict=True)))
                phase.advance(len(batch))

    def _answer(self, request: Request, prompt: Tokens, tokens: Tokens) -> Answer:
        last, short = tokens[-1], len(tokens) < self.max_new_tokens
        # A model may declare more end tokens than its template has.
        ended = last in self.encoder.stops or (
            short and last in self.encoder.tokenizer.added_tokens_decoder
        )
        limit = f"trainer.max_new_tokens={self.max_new_tokens}"
        if short:
            limit = f"the {self.encoder.max_length} tokens of a row (trainer.max_length)"
        message, failure = self._message(request.conversation, tokens), None
        if ended and (invalid := message.get(INVALID_CALLS)):
            failure = f"for {request.place}, it has a malformed tool call: {invalid[0]!r:.200}"
        return Answer(
            message["content"],
            limit=None if ended else limit,
            failure=failure,
            example=Example.of_reply(prompt, tokens) if self.shares_tokens else None,
            tool_calls=tuple(message.get("tool_calls", ())),
        )

    def _message(self, conversation: Conversation, tokens: Tokens) -> Message:
        if conversation.uses_tools:
            # The student's own tokens can be learnt even in a form that cannot be read.
            with contextlib.suppress(ChatTemplateError):
                return self.encoder.message(tokens, conversation.tools)
        return {"role": "assistant", "content": self.encoder.decode(tokens)}
