"""The batch that rewards are given."""

import types
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_distill.data.conversations import Message
from rlkernel_distill.data.encoding import Tokens
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.models.language_model import LanguageModel


@attrs.frozen(kw_only=True, eq=False)
class TextBatch(rlkernel.Batch):
    """``B`` completions. A reward gives each a number, or ``None`` where it does not apply."""

    marker_parameter: ClassVar = "completions"

    prompts: Sequence[str | list[Message]]
    """Text, or messages if the row gave messages."""
    completions: Sequence[str]
    """What the model wrote, without special tokens."""
    completion_ids: Sequence[list[int]]
    """With the end token, if the model came to one."""
    truncated: NDArray[np.bool_]
    """``(B,)``: the completion was cut off at ``max_new_tokens``."""
    answers: Sequence[str | None]
    """Each row's reference answer, where it has one."""
    columns: Mapping[str, list[Any]]
    """Every column of the rows, by its name in the file. A row that lacks one has ``None``."""
    _run: rlkernel.Run | None = None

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
        return cls.of_texts(run, prompts, texts, ids, truncated, columns)

    @classmethod
    def of_texts(
        cls,
        run: rlkernel.Run,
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
            work=np.array([len(reply) for reply in ids]),
            run=run,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.completions),)

    def as_arguments(self) -> Mapping[str, Any]:
        """What TRL's ``GRPOTrainer`` passes to a reward function."""
        pairs = zip(self.prompts, self.completions, strict=True)
        arguments: dict[str, Any] = {k: list(v) for k, v in self.columns.items() if k != "prompt"}
        arguments |= {
            "prompts": list(self.prompts),
            "completions": [
                text if isinstance(prompt, str) else [{"role": "assistant", "content": text}]
                for prompt, text in pairs
            ],
            "completion_ids": list(self.completion_ids),
        }
        if run := self._run:
            steps = {"global_step": max(0, run.step - 1), "max_steps": run.config.stop.updates or 0}
            arguments["trainer_state"] = types.SimpleNamespace(**steps)
            arguments["log_metric"] = run.record
            arguments["log_extra"] = lambda column, values: None  # We keep no table to add to.
        return arguments
