from rlkernel_distill.rewards.references import comparisons
from rlkernel_distill.text_batch import TextBatch


def exact_match(
    batch: TextBatch, column: str | None = None, ignore_case: bool = False
) -> list[float | None]:
    """1 if the completion is the row's answer, or its `column`, but for space around it.

    A JSON object may have any spacing and order of keys. Tool calls match by name and arguments.
    """
    fold = str.casefold if ignore_case else str
    return [float(each.matches(fold)) if each else None for each in comparisons(batch, column)]
