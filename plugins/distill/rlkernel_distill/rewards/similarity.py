import difflib

from rlkernel_distill.data import strict_json
from rlkernel_distill.rewards.references import matches, references
from rlkernel_distill.text_batch import TextBatch


def similarity(batch: TextBatch, column: str | None = None) -> list[float | None]:
    """1 for the row's answer, or its `column`, and partial credit for coming near it.

    Characters in common earn up to 0.5. If the answer is a JSON object, being one too earns 0.1,
    and the fields that are right up to 0.3.
    """
    return [
        None if wanted is None else _credit(text.strip(), wanted.strip())
        for text, wanted in zip(batch.completions, references(batch, column), strict=True)
    ]


def _credit(text: str, wanted: str) -> float:
    if matches(text, wanted):
        return 1.0
    credit = 0.5 * difflib.SequenceMatcher(None, text, wanted, autojunk=False).ratio()
    given, fields = strict_json.parse(text), strict_json.parse(wanted)
    if isinstance(given, dict) and isinstance(fields, dict) and fields:
        right = sum(
            key in given and strict_json.equal(given[key], value) for key, value in fields.items()
        )
        credit += 0.1 + 0.3 * right / len(fields | given)
    return credit
