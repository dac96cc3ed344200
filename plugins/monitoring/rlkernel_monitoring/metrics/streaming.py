"""Reading a metric journal incrementally, and selecting metrics by pattern."""

import fnmatch
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

import attrs

import rlkernel


class Reducer(Protocol):
    def add(self, series: rlkernel.Series) -> None: ...


R = TypeVar("R", bound=Reducer)


@attrs.define
class MetricStream(Generic[R]):
    """Feeds each metric's new points to its reducer. It restarts if a resume cuts the journal."""

    _journal: rlkernel.JournalReader
    _make: Callable[[], R]
    _reducers: dict[str, R] = attrs.field(init=False, factory=dict)
    _rewinds: int = attrs.field(init=False, default=0)

    def update(self) -> dict[str, R]:
        """Read the new points, and return each metric's reducer."""
        for chunk in self._journal.chunks():
            self._reset_if_rewound()
            for name, series in chunk.items():
                if name not in self._reducers:
                    self._reducers[name] = self._make()
                self._reducers[name].add(series)
        self._reset_if_rewound()
        return self._reducers

    def _reset_if_rewound(self) -> None:
        if self._rewinds != self._journal.rewinds:
            self._reducers, self._rewinds = {}, self._journal.rewinds


def select(names: Iterable[str], patterns: Sequence[str] = (), *, wait: bool = False) -> list[str]:
    """Return the names that match any pattern (all, if there is none), most important first.

    A pattern that matches nothing is a mistake, unless more names may come and we ``wait``.
    """
    names = sorted(names, key=_sort_key)
    chosen: set[str] = set()
    for pattern in patterns:
        matches = {
            name
            for name in names
            if name == pattern or fnmatch.fnmatchcase(name.lower(), pattern.lower())
        }
        if not matches and not wait:
            raise rlkernel.InputError(
                f"no metric matches {pattern!r}; {rlkernel.suggest(pattern, names)}"
            )
        chosen |= matches
    return [name for name in names if name in chosen or not patterns]


def _sort_key(name: str) -> tuple[int, str, str]:
    ranks = {"validation/score": 0, "rewards": 1, "losses": 1, "steps": 3, "time": 3, "system": 4}
    return ranks.get(name, ranks.get(name.partition("/")[0], 2)), name.lower(), name
