import re

import attrs

import rlkernel
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen(kw_only=True)
class Regex:
    """1 if the completion matches a regular expression."""

    pattern: str = attrs.field()
    """In Python's syntax. A dot matches a line break too."""
    whole: bool = True
    """Match all of the completion, but for space around it. If false, any part will do."""

    @pattern.validator
    def _compiles(self, _field: object, pattern: str) -> None:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}") from None

    @rlkernel.hookimpl
    def compute_reward(self, batch: TextBatch) -> list[bool]:
        match = re.fullmatch if self.whole else re.search
        return [bool(match(self.pattern, text.strip(), re.DOTALL)) for text in batch.completions]
