"""Reference answers, and what it means to match one."""

import rlkernel
from rlkernel_distill.data import strict_json
from rlkernel_distill.data.conversations import answer_text, may_hold_answers
from rlkernel_distill.text_batch import TextBatch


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
