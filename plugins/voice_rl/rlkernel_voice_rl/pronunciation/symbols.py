"""How a person reads the signs, numbers and abbreviations of English text."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from rlkernel_voice_rl.pronunciation import units

Reading: TypeAlias = Callable[[re.Match[str]], str]

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_START, _END = r"(?<![\w.,:/-])", r"(?![\w/]|[.,:-]\d)"
_NAME = r"[A-Z][a-z]+"
_CURRENCIES = {
    "$": ("dollar", "dollars", "cents"),
    "£": ("pound", "pounds", "pence"),
    "€": ("euro", "euros", "cents"),
    "¥": ("yen", "yen", "sen"),
    "₹": ("rupee", "rupees", "paise"),
}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}
_FRACTIONS = {"2": "half", "3": "third", "4": "quarter", "5": "fifth", "8": "eighth"}
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50}
_NUMBERED = "act|appendix|book|chapter|class|episode|grade|level|part|phase|stage|type|volume|war"
_MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September"]
_MONTHS += ["October", "November", "December"]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
# These are words or names too, unless they have a full stop and the sentence goes on.
_WITH_STOP = {each[:3]: each for each in _MONTHS + _DAYS if each != "May"} | {
    "Col": "Colonel",
    "Gen": "General",
    "Rep": "Representative",
    "Sen": "Senator",
    "Fig": "Figure",
    "fig": "figure",
    "Co": "Company",
    "est": "established",
    "p": "page",
    "pp": "pages",
}
_ABBREVIATIONS = {
    short: long.replace("_", " ")
    for short, long in re.findall(
        r"(\S+)=(\S+)",
        """Ave=Avenue Blvd=Boulevard Ct=Court Hwy=Highway Ln=Lane Mt=Mount Rd=Road Sq=Square
        Apt=Apartment Ft=Fort Capt=Captain Cpl=Corporal Gov=Governor Lt=Lieutenant Maj=Major Ms=Miz
        Prof=Professor Rev=Reverend Sgt=Sergeant Jr=Junior Sr=Senior Bros=Brothers Corp=Corporation
        Dept=Department Ltd=Limited Vol=Volume Ch=Chapter Sept=September Tues=Tuesday Thurs=Thursday
        approx=approximately appt=appointment avg=average dept=department ext=extension
        govt=government qty=quantity tel=telephone vol=volume vs=versus w/o=without w/=with
        c/o=care_of and/or=and_or""",
    )
}


def readings(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each match of each rule, the earlier rules first, with the words to say for it.

    Those are empty if the match is likely to be wrong, and nothing can be suggested.
    """
    for pattern, reading in _RULES:
        yield from ((match, reading(match)) for match in re.finditer(pattern, text))


def _money(match: re.Match[str]) -> str:
    (one, many, small), amount = _CURRENCIES[match["sign"]], match["amount"]
    if match["scale"]:
        return f"{amount} {_SCALES[match['scale'].strip()[0].lower()]} {many}"
    whole, _, part = amount.partition(".")
    if len(part) != 2:
        return f"{amount} {one if amount == '1' else many}"
    if whole == "0":
        return f"{int(part)} {small}"
    return f"{whole} {one if whole == '1' else many}" + f" {int(part)}" * (part != "00")


def _time(match: re.Match[str]) -> str:
    hour, minutes = int(match[1]), int(match[2])
    if minutes:
        return f"{hour} {'oh ' * (minutes < 10)}{minutes}"
    if re.match(r"(?i) ?[ap]\.?m\b", match.string[match.end() :]):
        return str(hour)
    return f"{hour} o'clock" if 0 < hour <= 12 else f"{hour} hundred"


def _year(digits: str) -> str:
    century, year = divmod(int(digits), 100)
    if century == 20:
        return digits  # "Two thousand and nineteen" is as usual as "twenty nineteen".
    return f"{century} {'oh ' * (year < 10)}{year}" if year else f"{century} hundred"


def _decade(match: re.Match[str]) -> str:
    if match[0] == "2000s":
        return "two thousands"
    tens = "hundreds tens twenties thirties forties fifties sixties seventies eighties nineties"
    return f"{match[1] or ''} {tens.split()[int(match[2])]}".strip()


def _ordinal(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{'th' if 10 < number < 14 else ending}"


def _roman(match: re.Match[str]) -> str:
    values = [_ROMAN[each] for each in match[2]]
    pairs = zip(values, [*values[1:], 0], strict=True)
    number = sum(-value if value < following else value for value, following in pairs)
    is_counted = re.fullmatch(_NUMBERED, match[1].lower()) or match[1].islower()
    return f"{match[1]} {number if is_counted else f'the {_ordinal(number)}'}"


def _fraction(match: re.Match[str]) -> str:
    whole, count, part = match[1], match[2], _FRACTIONS[match[3]]
    return f"{whole} and " * bool(whole) + (f"one {part}" if count == "1" else f"{count} {part}s")


def _quantity(match: re.Match[str]) -> str:
    return f"{match[1]} {units.name(match[2], plural=match[1] != '1')}"


_RULES: list[tuple[str, Reading]] = [
    # An address is read literally, and rightly so.
    (r"\S+@\S+\w|(?:https?://|www\.)\S+\w", lambda m: m[0]),
    (
        rf"(?P<sign>[{''.join(_CURRENCIES)}])(?P<amount>{_NUMBER})"
        r"(?P<scale>(?:[kKmMB]|bn| thousand| [mb]illion| trillion)\b)?",
        _money,
    ),
    (
        rf"{_START}(\d{{4}})-(0[1-9]|1[0-2])-(\d\d){_END}",
        lambda m: f"{_MONTHS[int(m[2]) - 1]} {_ordinal(int(m[3]))} {_year(m[1])}",
    ),
    (rf"{_START}\d+/\d+/\d+{_END}", lambda m: ""),  # The day or the month may come first.
    (r"(?<![\w.:])([012]?\d):([0-5]\d)(?!\d|:\d)", _time),
    (
        rf"{_START}(?:\d+-){{2,}}\d+{_END}|{_START}\d{{3}}-\d{{4}}{_END}",
        lambda m: ", ".join(map(" ".join, m[0].split("-"))),
    ),
    (rf"{_START}({_NUMBER})[-\u2013]({_NUMBER})(?![\d-])", lambda m: f"{m[1]} to {m[2]}"),
    (rf"{_START}(?:(\d+) )?([1-7])/([23458]){_END}", _fraction),
    (rf"{_START}(\d+)/(5|10|100){_END}", lambda m: f"{m[1]} out of {m[2]}"),
    (rf"{_START}({_NUMBER}) ?[x\u00d7] ?({_NUMBER})", lambda m: f"{m[1]} by {m[2]}"),
    (r"\b(1\d|20)?(\d)0s\b", _decade),
    (
        rf"(?i:(?<=\bin )|(?<=\bsince )|(?<=\buntil )|(?<=\bfrom )|(?<=\bof )|(?<=\d, )"
        rf"|{'|'.join(f'(?<={month} )' for month in _MONTHS)})1[1-9]\d\d{_END}",
        lambda m: _year(m[0]),
    ),
    # An entry for a unit alone would suit neither the singular, nor a letter with other uses.
    (rf"(?<![\w.,])(1) ?({units.PATTERN})(?![\w-])", _quantity),
    (rf"(?<![\w.,])({_NUMBER}) ?(?=\w(?![\w/]))({units.PATTERN})(?![\w-])", _quantity),
    (
        rf"(?:(?<=\d)|(?<=\d ))(?=\S[\w/]){units.PATTERN}(?![\w-])",
        lambda m: units.name(m[0], plural=True),
    ),
    (r"(?:#|\b[Nn]o\. ?)(\d+)", lambda m: f"number {m[1]}"),
    (rf"~ ?({_NUMBER})", lambda m: f"about {m[1]}"),
    (r"\b(\d)['\u2032] ?(\d\d?)[\"\u2033]", lambda m: f"{m[1]} foot {m[2]}"),
    (rf"\b({_NAME}|{_NUMBERED}) (?=[IVXL]{{2}})(L?X{{0,3}}(?:IX|IV|V?I{{0,3}}))\b", _roman),
    (rf"\bSt\.? (?!(?:The|It|A|I|We|He|She|They)\b)({_NAME})", lambda m: f"Saint {m[1]}"),
    (rf"\b({_NAME}|\d+[a-z]{{2}}) St\b\.?", lambda m: f"{m[1]} Street"),
    (rf"\b({_NAME}) Dr\b\.?+(?! [A-Z])", lambda m: f"{m[1]} Drive"),
    (rf"\b({'|'.join(_WITH_STOP)})\.(?=,? \w)", lambda m: _WITH_STOP[m[1]]),
    (rf"\b({'|'.join(_ABBREVIATIONS)})(?![\w'-])\.?", lambda m: _ABBREVIATIONS[m[1]]),
    (r"(?:\w[\w.]*)?[/\\|~^*_<>#]+(?:[\w/\\|~^*_<>#]|\.\w)*", lambda m: ""),
]
