import difflib
import itertools

from rlkernel_distill.data import strict_json
from rlkernel_distill.data.calls import Call, canonical_json
from rlkernel_distill.rewards.references import Comparison, comparisons
from rlkernel_distill.text_batch import TextBatch


def similarity(batch: TextBatch, column: str | None = None) -> list[float | None]:
    """1 for the row's answer, or its `column`, and partial credit for coming near it.

    Characters in common earn up to 0.5. If the answer is a JSON object, being one too earns 0.1,
    and the fields that are right up to 0.3. A tool call earns 0.1, the right tool 0.4, and the
    arguments that are right up to 0.5.
    """
    return [_credit(each) if each else None for each in comparisons(batch, column)]


def _credit(each: Comparison) -> float:
    if each.matches():
        return 1.0
    if not each.wanted_calls:
        return _text_credit(each.text.strip(), each.wanted.strip()) if each.names_match else 0.0
    # The nearest calls pair off first. One that is missing, surplus or malformed earns nothing.
    pairs = itertools.product(enumerate(each.calls), enumerate(each.wanted_calls))
    scored = sorted(((_call_credit(a, b), i, j) for (i, a), (j, b) in pairs), reverse=True)
    total = 0.0
    while scored:
        credit, made, wanted = scored[0]
        total += credit
        scored = [pair for pair in scored if pair[1] != made and pair[2] != wanted]
    return total / (max(len(each.calls), len(each.wanted_calls)) + each.has_invalid_call)


def _call_credit(call: Call, wanted: Call) -> float:
    if call["function"]["name"] != wanted["function"]["name"]:
        return 0.1
    given, fields = call["function"]["arguments"], wanted["function"]["arguments"]
    right = sum(
        k in given and canonical_json(given[k]) == canonical_json(fields[k]) for k in fields
    )
    return 0.5 + 0.5 * right / len(fields | given) if fields | given else 1.0


def _text_credit(text: str, wanted: str) -> float:
    credit = 0.5 * difflib.SequenceMatcher(None, text, wanted, autojunk=False).ratio()
    given, fields = strict_json.parse(text), strict_json.parse(wanted)
    if isinstance(given, dict) and isinstance(fields, dict) and fields:
        right = sum(
            key in given and strict_json.equal(given[key], value) for key, value in fields.items()
        )
        credit += 0.1 + 0.3 * right / len(fields | given)
    return credit
