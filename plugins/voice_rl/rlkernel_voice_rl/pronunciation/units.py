"""The names of units of measure, apart from those that people say as letters, such as "mph"."""

_PREFIXES = {"n": "nano", "µ": "micro", "μ": "micro", "m": "milli", "c": "centi", "h": "hecto"}
_PREFIXES |= {"k": "kilo", "K": "kilo", "M": "mega", "G": "giga", "T": "tera", "": ""}
# Each unit, and the prefixes that it usually takes.
_METRIC = {
    "m": ("metre", "nµμmck"),
    "g": ("gram", "µμmk"),
    "l": ("litre", "mc"),
    "L": ("litre", "mc"),
    "s": ("second", "nµμm"),
    "W": ("watt", "mkMG"),
    "Wh": ("watt hour", "kMGT"),
    "V": ("volt", "mk"),
    "A": ("amp", "m"),
    "Ah": ("amp hour", "m"),
    "J": ("joule", "kM"),
    "Hz": ("hertz", "kMG"),
    "Pa": ("pascal", "hkM"),
    "B": ("byte", "kKMGT"),
    "cal": ("calorie", "k"),
    "Ω": ("ohm", "kM"),
}
_NAMES = {
    prefix + symbol: _PREFIXES[prefix] + name
    for symbol, (name, prefixes) in _METRIC.items()
    for prefix in ["", *prefixes]
} | {
    "dB": "decibel",
    "fl oz": "fluid ounce",
    "ft": "foot",
    "gal": "gallon",
    "h": "hour",
    "ha": "hectare",
    "hr": "hour",
    "kph": "kilometre per hour",
    "kt": "knot",
    "lb": "pound",
    "lm": "lumen",
    "lx": "lux",
    "mbar": "millibar",
    "mcg": "microgram",
    "mi": "mile",
    "min": "minute",
    "mo": "month",
    "oz": "ounce",
    "pt": "pint",
    "qt": "quart",
    "sec": "second",
    "sq ft": "square foot",
    "sq m": "square metre",
    "tbsp": "tablespoon",
    "tsp": "teaspoon",
    "wk": "week",
    "yd": "yard",
    "yr": "year",
}
_NAMES |= {f"{each}s": _NAMES[each] for each in ("hr", "lb", "min", "sec", "wk", "yd", "yr")}
_POWERS = {"²": "square ", "³": "cubic "}
# "4B" and "12A" are more often a seat or a flat, and "80s" a decade.
_SYMBOLS = "|".join(sorted(_NAMES.keys() - {"A", "B", "s"}, key=len, reverse=True))

PATTERN = rf"(?:{_SYMBOLS}|(?<= )[As](?!['\u2019]))[²³]?(?:/[A-Za-z]+[²³]?)?"
"""A unit after a number: "kg", "m²" or "km/h"."""


def name(unit: str, *, plural: bool) -> str:
    above, _, below = unit.partition("/")
    power = _POWERS.get(above[-1], "")
    above = above.rstrip("²³")
    words = _NAMES.get(above, above)
    if plural:
        words = _plural(words)
    return power + words + (f" per {name(below, plural=False)}" if below else "")


def _plural(words: str) -> str:
    if " per " in words:
        return words.replace(" ", "s ", 1)
    return words.replace("foot", "feet") if words.endswith(("foot", "z", "x")) else f"{words}s"
