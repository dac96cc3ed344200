"""How varied some answers are."""

import collections
from collections.abc import Sequence

LEAST_ANSWERS = 8
_FEW = 4
_SHARE_OF_VARIETY_LEFT = 0.25
_LEAST_LOST = 4


def plain(text: str) -> str:
    """An answer without its case, its spacing and its closing stop."""
    return " ".join(text.casefold().split()).rstrip(".!")


def counts(answers: Sequence[str]) -> collections.Counter[str]:
    return collections.Counter(map(plain, answers))


def variety(answers: Sequence[str]) -> float:
    """The effective number of answers (the inverse Simpson index). Rare ones add little to it."""
    return len(answers) ** 2 / sum(count**2 for count in counts(answers).values())


def are_few(answers: Sequence[str], expected: Sequence[str]) -> bool:
    """Whether there are only a few answers, where ``expected`` has far more variety."""
    if len(answers) < LEAST_ANSWERS:
        return False
    found = variety(answers)
    # A rare label may be missing from a small sample by chance.
    lost = max(counts(answers).values()) - max(counts(expected).values())
    most = min(_FEW, 1 + _SHARE_OF_VARIETY_LEFT * (variety(expected) - 1))
    return found <= most and lost >= _LEAST_LOST
