"""The search space: the lists and ranges of ``--try``, and the configs that they make."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import attrs

import rlkernel
from rlkernel_monitoring.runs.configs import differences, flatten, hyperparameters

Settings: TypeAlias = dict[str, str]
"""One trial's value for each key that is tried, as it would be written in an override."""

MAX_POINTS = 10_000

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})")
_TOKEN = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')|.""", re.DOTALL)
_FORMS = "KEY=A,B,C for a list, or KEY=LOW..HIGH for a range"


@attrs.frozen
class Range:
    low: float
    high: float
    integer: bool = False

    @property
    def log(self) -> bool:
        """Whether to search on a log scale, as suits a range that spans a factor of ten."""
        return self.low > 0 and round(self.high / self.low, 6) >= 10

    def format(self, value: float) -> str:
        """Round a sampled value to the few digits that matter in this range."""
        scale = value if self.log else self.high - self.low
        digits = 0 if self.integer else 2 - math.floor(math.log10(scale))
        return f"{min(max(round(value, digits), self.low), self.high):.15g}"


Dimension: TypeAlias = list[str] | Range


@attrs.frozen
class Space:
    """A recipe or file, its fixed overrides, and the values to try for other keys."""

    source: str | Path
    overrides: Sequence[str]
    dimensions: dict[str, Dimension]
    texts: dict[str, list[str]]
    """Each list, and the ends of each range as they were written."""

    @classmethod
    def parse(cls, source: str | Path, overrides: Sequence[str], tries: Iterable[str]) -> Self:
        space = cls(source, overrides, {}, {})
        fixed = {override.partition("=")[0].strip() for override in overrides}
        for text in tries:
            key, equals, values = (part.strip() for part in text.partition("="))
            if not (key and equals):
                raise rlkernel.InputError(f"--try takes {_FORMS}; got {text!r}")
            if key.lower() == "seed":
                raise rlkernel.InputError(
                    "the best seed is no setting; use --seeds N to try several"
                )
            if key in fixed | space.texts.keys():
                raise rlkernel.InputError(f"{key} is given twice; fix it or try it, once")
            space.dimensions[key], space.texts[key] = _dimension(key, values)
        if not space.dimensions:
            raise rlkernel.InputError(f"there is nothing to sweep; give --try {_FORMS}")
        if (count := math.prod(map(len, space.texts.values()))) > MAX_POINTS:
            raise rlkernel.InputError(
                f"these settings make {count:,} combinations, and the limit is {MAX_POINTS:,}"
            )
        return attrs.evolve(space, dimensions={key: space._typed(key) for key in space.texts})

    @property
    def is_search(self) -> bool:
        return any(isinstance(each, Range) for each in self.dimensions.values())

    def points(self) -> list[Settings]:
        """Return the grid. A range counts as its two ends, so a search gets its corners."""
        products = itertools.product(*self.texts.values())
        return [dict(zip(self.texts, values, strict=True)) for values in products]

    def __contains__(self, settings: Mapping[str, str]) -> bool:
        """Whether these are settings that were asked for. A folder's own may name any code."""
        return settings.keys() == self.dimensions.keys() and all(
            re.fullmatch(_NUMBER, settings[key])
            if isinstance(each, Range)
            else settings[key] in each
            for key, each in self.dimensions.items()
        )

    @property
    def first(self) -> Settings:
        return {key: values[0] for key, values in self.texts.items()}

    def overrides_for(self, settings: Mapping[str, str]) -> list[str]:
        return [*self.overrides, *(f"{key}={value}" for key, value in settings.items())]

    def resolve(self, settings: Mapping[str, str]) -> dict[str, Any]:
        """Check one trial's config, and return it with dotted keys."""
        try:
            config = rlkernel.check(self.source, self.overrides_for(settings))
        except rlkernel.InputError as error:
            raise rlkernel.InputError(f"with {format_settings(settings)}: {error}") from None
        # Through JSON, so that it equals the copy in sweep.json.
        return dict(flatten(json.loads(json.dumps(config, default=str))))

    def check(self) -> list[dict[str, Any]]:
        """Check every point, and return the hyperparameters of each."""
        configs: dict[str, Settings] = {}
        for settings in rlkernel.track(self.points(), "Checking the settings"):
            config = json.dumps(hyperparameters(self.resolve(settings)), sort_keys=True)
            if (same := configs.setdefault(config, settings)) is not settings:
                pair = f"{format_settings(same)} and {format_settings(settings)}"
                raise rlkernel.InputError(f"{pair} would train the same model")
        return [json.loads(config) for config in configs]

    def _typed(self, key: str) -> Dimension:
        """Let the option's type say whether a range is of integers: ``0..1`` need not be."""
        dimension = self.dimensions[key]
        if not isinstance(dimension, Range):
            return dimension
        ends = differences([self.resolve(self.first | {key: end}) for end in self.texts[key]])
        types = {tuple(map(type, pair)) for pair in ends.values()}
        return attrs.evolve(dimension, integer=types == {(int, int)})


def format_settings(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _dimension(key: str, text: str) -> tuple[Dimension, list[str]]:
    if ends := _RANGE.fullmatch(text):
        low, high = map(float, ends.groups())
        if not low < high:
            raise rlkernel.InputError(f"{key}: a range goes from low to high; got {text}")
        return Range(low, high), list(ends.groups())
    values = list(_split(text))
    if not all(values) or any(map(_RANGE.match, values)):
        raise rlkernel.InputError(f"--try takes {_FORMS}; got {key}={text}")
    return values, values


def _split(text: str) -> Iterator[str]:
    """Split at the commas outside brackets and quotes, so that ``[64,64],[128]`` is two values."""
    depth = start = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "," and depth == 0:
            yield text[start : token.start()].strip()
            start = token.end()
    yield text[start:].strip()
