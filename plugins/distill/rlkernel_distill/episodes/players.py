"""The models that take an episode's turns: the student, or any teacher."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.data.replies import INVALID_CALLS
from rlkernel_distill.episodes.episode import End, Episode, Turn
from rlkernel_distill.models.kv_cache import KVCache
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.teachers.writer import Request, Writer


@attrs.frozen(kw_only=True)
class StudentPlayer:
    """Each turn's prompt is rendered anew from the parsed calls, as a server will render it."""

    model: LanguageModel
    max_new_tokens: int
    temperature: float = 0.0
    shots: Sequence[Conversation] = ()
    """Worked conversations to put before each prompt, as many as fit."""
    scripts: Sequence[Sequence[Tokens]] = ()
    """By an episode's ``number``, the tokens that its first turns must begin with."""
    cache: KVCache = attrs.Factory(KVCache)

    def __call__(self, episodes: Sequence[Episode]) -> Iterator[Turn]:
        prompts = {each: prompt for each in episodes if (prompt := self._prompt(each))}
        replies = {each: self._scripted(each) for each in prompts}
        unfinished = [each for each, reply in replies.items() if not self._has_ended(reply)]
        asked = [prompts[each] + replies[each] for each in unfinished]
        made = self.model.generate(asked, self.max_new_tokens, self.temperature, cache=self.cache)
        for episode, rest in zip(unfinished, made, strict=True):
            replies[episode] = (replies[episode] + rest)[: self.max_new_tokens]
        for each in episodes:
            fits = each in prompts
            yield (
                self._turn(each, prompts[each], replies[each]) if fits else Turn(end=End.MAX_LENGTH)
            )

    def _prompt(self, episode: Episode) -> Tokens | None:
        return self.model.encoder.whole_prompt(
            episode.conversation, self.max_new_tokens, self.shots
        )

    def _scripted(self, episode: Episode) -> Tokens:
        script = self.scripts[episode.number] if self.scripts else ()
        return script[len(episode.turns)] if len(episode.turns) < len(script) else ()

    def _has_ended(self, reply: Tokens) -> bool:
        return bool(reply) and reply[-1] in self.model.stops

    def _turn(self, episode: Episode, prompt: Tokens, reply: Tokens) -> Turn:
        message = self.model.encoder.message(reply, episode.prompt.conversation.tools)
        end = End.MALFORMED_CALL if INVALID_CALLS in message else None
        end = end if self._has_ended(reply) else End.MAX_NEW_TOKENS
        return Turn(message, end, Example.of_reply(prompt, reply))


@attrs.frozen
class TeacherPlayer:
    writer: Writer
    attempt: int
    """The first, 0, is greedy."""

    def __call__(self, episodes: Sequence[Episode]) -> Iterator[Turn]:
        # A row's template options are for the student's template.
        own: dict[str, Any] = {} if self.writer.shares_tokens else {"template_options": {}}
        requests = [
            Request(attrs.evolve(each.conversation, **own), self.attempt, each.place)
            for each in episodes
        ]
        for answer in self.writer.write(requests):
            if answer.failure:
                yield Turn(end=End.NO_REPLY)
            else:
                yield Turn(answer.message, End.MAX_NEW_TOKENS if answer.truncated else None)
