"""Whether the full stop of an abbreviation also ends its sentence."""

import re

# Abbreviations that lead into a name or an example, so that a capital after one means nothing.
_LEADING = re.compile(
    r"(?i)mrs?|m[sx]|messrs|dra?|prof|rev|fr|ste?|mt|ft|gen|col|maj|capt|cpt|lt|sgt|cpl|adm|cmdr"
    r"|gov|sen|rep|pres|hon|cllr|supt|insp|det|sra?|srta|mme|mlle|hr|sig|dott"
    r"|e\.g|i\.e|cf|viz|vs?|fig|vol|ch|sec|no|[a-z]"
)
# Some of those have a second meaning, which follows a name or a number.
_FOLLOWING = "street", "drive", "feet", "foot", "senior", "hour", "hours", "second", "seconds"
_SENTENCE_OPENER = re.compile(
    r"(?:A|An|The|This|That|These|Those|There|Then|I|You|He|She|It|We|They|My|Your|His|Her|Its|Our"
    r"|Their|And|But|If|In|On|At|When|Where|What|Who|Why|How|Please)\b(?!\.)"
)
_NEXT_WORD = re.compile(r"[\"'”\u2019»)\]]*(?:\s+[\"'“\u2018«(\[¿¡]*|\Z)")


def ends_sentence(abbreviation: str, spoken: str, text: str, end: int) -> bool:
    """Judge an abbreviation that is said as ``spoken``, and ends at the index ``end`` of a text."""
    if not (gap := _NEXT_WORD.match(text, end)):
        return False
    first = text[gap.end() : gap.end() + 1]
    if not first or _SENTENCE_OPENER.match(text, gap.end()):
        return True
    if first.islower() or not first.isalpha():
        return False
    return spoken.casefold() in _FOLLOWING or not _LEADING.fullmatch(abbreviation[:-1])
