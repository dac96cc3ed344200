"""When each phoneme is spoken, and where the punctuation marks among them are."""

from collections.abc import Iterator, Sequence

import attrs

MARKS = {"comma": ",", "semicolon": ";", "colon": ":", "sentence": ".?!"}
"""The kinds of pause, and the marks that make each."""
TITLE = "title"
"""The kind of the pause after a title or an initial, whose full stop ends no sentence."""
END = "$"
"""The symbol that ends an utterance."""
BREAKS = " ", END
"""A mark makes a pause only before one of these, and so not in 3.5."""


@attrs.frozen
class Phoneme:
    """A symbol that a voice speaks, from ``start`` to ``end`` seconds. Spaces and marks count."""

    symbol: str
    start: float
    end: float
    ends_title: bool = False
    """Whether this is the full stop of a title or an initial, as in "Dr. J. Hale"."""


def marks(symbols: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Yield the kind and the index of each mark that makes a pause."""
    for index, (symbol, following) in enumerate(zip(symbols, [*symbols[1:], END], strict=False)):
        if following in BREAKS:
            yield from ((kind, index) for kind, each in MARKS.items() if symbol in tuple(each))


def pauses(phonemes: Sequence[Phoneme], kind: str) -> list[tuple[float, float]]:
    """Return the start and end of each pause of one kind: a mark, and the break after it."""
    return [
        (phonemes[index].start, phonemes[index : index + 2][-1].end)
        for found, index in marks([each.symbol for each in phonemes])
        if kind == (TITLE if phonemes[index].ends_title else found)
    ]
