"""The batch that rewards are given."""

import copy
import types
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.data.calls import Call
from rlkernel_distill.data.conversations import Message
from rlkernel_distill.data.encoding import Encoder, Tokens
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.models.language_model import LanguageModel


@attrs.frozen(kw_only=True, eq=False)
class TextBatch(rlkernel.Batch):
    """``B`` completions. A reward gives each a number, or ``None`` where it does not apply."""

    marker_parameters: ClassVar = "completions", "completion_ids", "environments"

    prompts: Sequence[str | list[Message]]
    """Text, or messages if the row gave messages."""
    completions: Sequence[str]
    """What the model wrote, without special tokens. Of an episode, its last message's text."""
    completion_ids: Sequence[list[int]]
    """With the end token, if the model came to one."""
    truncated: NDArray[np.bool_]
    """``(B,)``: the completion was cut off at ``max_new_tokens``."""
    answers: Sequence[str | None]
    """Each row's reference answer, where it has one."""
    columns: Mapping[str, list[Any]]
    """Every column of the rows, by its name in the file. A row that lacks one has ``None``."""
    messages: Sequence[list[Message]] = attrs.field()
    """Those that followed each prompt. In a row with tools, the assistant's have their calls."""
    reference_calls: Sequence[list[Call] | None] = attrs.field()
    """The calls of each reference answer, or ``None`` if the row has no tools or no answer."""
    environments: Sequence[Any] = ()
    """For episodes: the instance of ``env.factory`` that each was played in, as it was left."""
    _run: rlkernel.Run | None = None

    @messages.default
    def _plain_messages(self) -> list[list[Message]]:
        return [[_plain(text)] for text in self.completions]

    @reference_calls.default
    def _no_reference_calls(self) -> list[None]:
        return [None] * len(self.completions)

    @classmethod
    def of(
        cls,
        run: rlkernel.Run,
        model: LanguageModel,
        prompts: Sequence[Prompt],
        replies: Sequence[Tokens],
        columns: Sequence[str],
    ) -> Self:
        ids, stops = [list(reply) for reply in replies], model.stops
        texts = model.encoder.tokenizer.batch_decode(ids, skip_special_tokens=True)
        truncated = [reply[-1] not in stops for reply in replies]
        return cls.of_texts(run, model.encoder, prompts, texts, ids, truncated, columns)

    @classmethod
    def of_texts(
        cls,
        run: rlkernel.Run,
        encoder: Encoder,
        prompts: Sequence[Prompt],
        texts: Sequence[str],
        ids: Sequence[list[int]],
        truncated: Sequence[bool],
        columns: Sequence[str],
    ) -> Self:
        return cls(
            prompts=[prompt.as_given for prompt in prompts],
            completions=texts,
            completion_ids=ids,
            truncated=np.array(truncated),
            answers=[prompt.answer for prompt in prompts],
            columns={name: [each.columns.get(name) for each in prompts] for name in columns},
            messages=[
                [encoder.message(own, each.conversation.tools) if each.uses_tools else _plain(text)]
                for each, text, own in zip(prompts, texts, ids, strict=True)
            ],
            reference_calls=[_reference_calls(prompt, encoder) for prompt in prompts],
            work=np.array([len(reply) for reply in ids]),
            run=run,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.completions),)

    @property
    def tool_calls(self) -> list[list[Call]]:
        """The well-formed calls in each sample's ``messages``, in order."""
        return [
            [call for message in messages for call in message.get("tool_calls", ())]
            for messages in self.messages
        ]

    def as_arguments(self) -> Mapping[str, Any]:
        """What TRL's ``GRPOTrainer`` passes to a reward function."""
        samples = zip(self.prompts, self.completions, self.messages, strict=True)
        arguments: dict[str, Any] = {k: list(v) for k, v in self.columns.items() if k != "prompt"}
        arguments |= {
            "prompts": list(self.prompts),
            "completions": [
                text if isinstance(prompt, str) else copy.deepcopy(messages)
                for prompt, text, messages in samples
            ],
            "completion_ids": list(self.completion_ids),
        }
        if any(calls is not None for calls in self.reference_calls):
            arguments.setdefault("reference_calls", list(self.reference_calls))
        if self.environments:
            arguments["environments"] = list(self.environments)
        if run := self._run:
            steps = {"global_step": max(0, run.step - 1), "max_steps": run.config.stop.updates or 0}
            arguments["trainer_state"] = types.SimpleNamespace(**steps)
            arguments["log_metric"] = run.record
            arguments["log_extra"] = lambda column, values: None  # We keep no table to add to.
        return arguments


def _plain(text: str) -> Message:
    return {"role": "assistant", "content": text}


def _reference_calls(prompt: Prompt, encoder: Encoder) -> list[Call] | None:
    if prompt.answer is None or not prompt.uses_tools:
        return None
    spelt = encoder.message_of_text(prompt.answer, prompt.conversation.tools)
    return [*spelt.get("tool_calls", ()), *prompt.calls]
