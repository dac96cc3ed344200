from typing import Literal

import attrs
from attrs.validators import ge, gt

import rlkernel
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen(kw_only=True)
class Length:
    """1 for a completion whose length is in a range, and less the further outside it is."""

    min: int = attrs.field(default=1, validator=ge(0))
    """A shorter one scores its length over this."""
    max: int = attrs.field(default=50, validator=gt(0))
    """A longer one scores this over its length. One that was cut off scores 0."""
    unit: Literal["words", "tokens", "characters"] = "words"

    def __attrs_post_init__(self) -> None:
        if self.min > self.max:
            raise ValueError("min must be at most max")

    @rlkernel.hookimpl
    def compute_reward(self, batch: TextBatch) -> list[float]:
        lengths = {
            "words": [len(text.split()) for text in batch.completions],
            "tokens": [len(ids) - 1 for ids in batch.completion_ids],
            "characters": [len(text.strip()) for text in batch.completions],
        }[self.unit]
        pairs = zip(lengths, batch.truncated, strict=True)
        return [0.0 if cut else self._score(length) for length, cut in pairs]

    def _score(self, length: int) -> float:
        if length < self.min:
            return length / self.min
        return self.max / length if length > self.max else 1.0
