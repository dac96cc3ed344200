"""Reference answers, and what it means to match one."""

from collections.abc import Callable, Sequence
from typing import Self

import attrs

import rlkernel
from rlkernel_distill.data import calls, strict_json
from rlkernel_distill.data.calls import Call
from rlkernel_distill.data.conversations import answer_text, may_hold_answers
from rlkernel_distill.data.replies import INVALID_CALLS
from rlkernel_distill.text_batch import TextBatch


@attrs.frozen
class Comparison:
    """A completion beside its reference answer."""

    text: str
    wanted: str
    calls: Sequence[Call] = ()
    wanted_calls: Sequence[Call] | None = None
    """``None`` in a row without tools."""
    has_invalid_call: bool = False

    @classmethod
    def of(cls, batch: TextBatch, texts: Sequence[str | None]) -> list[Self | None]:
        """One for each completion that has a reference among ``texts``."""
        invalid = [any(INVALID_CALLS in each for each in own) for own in batch.messages]
        parts = (batch.completions, texts, batch.tool_calls, batch.reference_calls, invalid)
        return [
            None if wanted is None else cls(text, wanted, made, wanted_calls, is_invalid)
            for text, wanted, made, wanted_calls, is_invalid in zip(*parts, strict=True)
        ]

    @property
    def names_match(self) -> bool:
        """Whether it calls the tools that the reference does, if any, and nothing else."""
        same = calls.names(self.calls) == calls.names(self.wanted_calls or ())
        return self.wanted_calls is None or (same and not self.has_invalid_call)

    def matches(self, fold: Callable[[str], str] = str) -> bool:
        """A reference with calls is matched by them alone, whatever words stand beside them."""
        if not self.wanted_calls:
            return self.names_match and matches(fold(self.text), fold(self.wanted))
        made, wanted = (map(fold, calls.canonical(c)) for c in (self.calls, self.wanted_calls))
        return self.names_match and sorted(made) == sorted(wanted)


def comparisons(batch: TextBatch, column: str | None) -> list[Comparison | None]:
    return Comparison.of(batch, references(batch, column))


def references(batch: TextBatch, column: str | None) -> list[str | None]:
    """A column as text, or by default the rows' own answers."""
    if column is None:
        if not (any(batch.answers) or may_hold_answers(batch.columns)):
            pairs = ". Pairs are for the recipe distill/preferences" * ("chosen" in batch.columns)
            raise rlkernel.InputError(
                f"a reward compares with each row's `answer`, and the rows have only "
                f"{', '.join(batch.columns)}. Name a column as its option `column`, or use your "
                f"own function in its place: rewards.task.use=FILE.py:NAME{pairs}"
            )
        return list(batch.answers)
    if column not in batch.columns:
        hint = rlkernel.suggest(column, batch.columns)
        raise rlkernel.InputError(f"a reward needs the column {column!r}; {hint}")
    return [answer_text(value) for value in batch.columns[column]]


def matches(text: str, wanted: str) -> bool:
    """Equal but for space around them or, for a JSON object, for its spacing and key order."""
    if isinstance(fields := strict_json.parse(wanted), dict):
        return strict_json.equal(strict_json.parse(text), fields)
    return text.strip() == wanted.strip()
