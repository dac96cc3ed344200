"""The loop of an episode: a model takes a turn, its calls are made, and it reads their results."""

import asyncio
import enum
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import attrs

import rlkernel
from rlkernel_distill.data.conversations import Conversation, Message
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.episodes.environment import Environment, as_text


class End(enum.StrEnum):
    """Why an episode ended."""

    ANSWERED = enum.auto()
    """The model took a turn with no call."""
    DONE = enum.auto()
    """The environment set ``done``."""
    MALFORMED_CALL = enum.auto()
    REPEATED_ERROR = enum.auto()
    """The same calls failed in the same way, in two turns running."""
    MAX_TURNS = enum.auto()
    MAX_NEW_TOKENS = enum.auto()
    MAX_LENGTH = enum.auto()
    NO_REPLY = enum.auto()
    """A teacher gave none that can be used."""


@attrs.define
class Turn:
    message: Message | None = None
    end: End | None = None
    """What went wrong, if anything did."""
    example: Example | None = None
    """The very tokens that the student read and wrote."""
    errors: int = 0
    """Its calls that raised an exception."""


@attrs.define(eq=False)
class Episode:
    number: int
    """Its place among those that are played together."""
    place: str
    """The row's file and line, for messages."""
    prompt: Prompt
    """Its conversation lists the tools, and has any text from the environment's ``reset``."""
    environment: Environment
    messages: list[Message] = attrs.Factory(list)
    """The model's and the tools', after the prompt."""
    turns: list[Turn] = attrs.Factory(list)
    end: End | None = None

    @property
    def conversation(self) -> Conversation:
        opening = self.prompt.conversation
        return opening.with_messages([*opening.messages, *self.messages])

    @property
    def is_complete(self) -> bool:
        return self.end in (End.ANSWERED, End.DONE)

    @property
    def errors(self) -> int:
        return sum(turn.errors for turn in self.turns)

    @property
    def tokens(self) -> list[int]:
        """Those that the student wrote."""
        return [token for example in self.examples() for token in example.labels]

    @property
    def transcript(self) -> str:
        """A line for each call, result and text."""
        lines = []
        for message in self.messages:
            if text := " ".join(message["content"].split()):
                lines.append(f"→ {text}" if message["role"] == "tool" else text)
            for function in (call["function"] for call in message.get("tool_calls", ())):
                arguments = ", ".join(f"{k}={v!r}" for k, v in function["arguments"].items())
                lines.append(f"{function['name']}({arguments})")
        return "\n".join(lines)

    def examples(self, *, sound_only: bool = False) -> tuple[Example, ...]:
        """Sequences in which only the student's own tokens are supervised.

        Turns share one, unless the template rewrites the earlier ones. With ``sound_only``, a
        turn whose call failed is read and not trained.
        """
        sequences: list[Example] = []
        for turn in self.turns:
            if (example := turn.example) and not (sound_only and turn.errors):
                last = sequences[-1].tokens if sequences else None
                if last and example.prompt[: len(last)] == last:
                    example = Example(
                        example.tokens, sequences.pop().supervised + example.supervised
                    )
                sequences.append(example)
        return tuple(sequences)

    def as_row(self) -> dict[str, Any]:
        """A row for fine-tuning, which trains on the model's turns but for any that failed."""
        opening = self.prompt.conversation
        trained = [turn.message for turn in self.turns if not turn.errors]
        messages = [
            each | {"weight": 0}
            if each["role"] == "assistant" and not any(each is own for own in trained)
            else each
            for each in self.conversation.messages
        ]
        options = {"chat_template_kwargs": opening.template_options}
        return {"messages": messages, "tools": opening.tools} | (
            options if opening.template_options else {}
        )

    def add(self, turn: Turn) -> None:
        self.turns.append(turn)
        self.end = turn.end
        if turn.message:
            self.messages.append(turn.message)
            if not (self.end or turn.message.get("tool_calls")):
                self.end = End.ANSWERED


Player: TypeAlias = Callable[[Sequence[Episode]], Iterable[Turn]]
"""Takes the next turn in each of some episodes."""


def play(episodes: Sequence[Episode], player: Player, max_turns: int) -> None:
    """Play the episodes side by side, until each has an ``end``."""
    for _ in range(max_turns):
        if not (playing := [each for each in episodes if not each.end]):
            return
        for episode, turn in zip(playing, player(playing), strict=True):
            episode.add(turn)
        _make_calls([each for each in playing if not each.end])
        for episode in playing:
            if not episode.end and _repeats_an_error(episode):
                episode.end = End.REPEATED_ERROR
    for episode in episodes:
        episode.end = episode.end or End.MAX_TURNS


def _repeats_an_error(episode: Episode) -> bool:
    if not episode.turns[-1].errors:
        return False
    size = 1 + len((episode.turns[-1].message or {})["tool_calls"])
    return episode.messages[-size:] == episode.messages[-2 * size : -size]


def _make_calls(episodes: Sequence[Episode]) -> None:
    """An episode's calls are made in order. Async ones wait beside those of the other episodes."""
    waiting = {episode: list(episode.messages[-1]["tool_calls"]) for episode in episodes}
    while calls := {each: left.pop(0) for each, left in waiting.items() if left and not each.end}:
        results = [_started(episode.environment, call) for episode, call in calls.items()]
        if any(map(inspect.isawaitable, results)):
            results = rlkernel.awaited(_gathered(results))
        for (episode, call), result in zip(calls.items(), results, strict=True):
            failed = isinstance(result, Exception)
            content = as_text({"error": str(result) or repr(result)} if failed else result)
            name = call["function"]["name"]
            episode.messages.append({"role": "tool", "name": name, "content": content})
            episode.turns[-1].errors += failed
            episode.end = End.DONE if episode.environment.done else None


def _started(environment: Environment, call: dict[str, Any]) -> Any:
    try:
        return environment.call(call["function"]["name"], call["function"]["arguments"])
    except Exception as error:  # A tool is the user's program, and can fail in any way.
        return error


async def _gathered(results: Sequence[Any]) -> list[Any]:
    ready = (each if inspect.isawaitable(each) else asyncio.sleep(0, each) for each in results)
    return await asyncio.gather(*ready, return_exceptions=True)
