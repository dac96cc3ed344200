from rlkernel_distill.rewards.references import matches, references
from rlkernel_distill.text_batch import TextBatch


def exact_match(
    batch: TextBatch, column: str | None = None, ignore_case: bool = False
) -> list[float | None]:
    """1 if the completion is the row's answer, or its `column`, but for space around it.

    A JSON object may have any spacing and order of keys.
    """
    fold = str.casefold if ignore_case else str
    return [
        None if wanted is None else float(matches(fold(text), fold(wanted)))
        for text, wanted in zip(batch.completions, references(batch, column), strict=True)
    ]
