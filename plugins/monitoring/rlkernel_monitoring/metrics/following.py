"""One pass over a journal that can be taken up again as it grows."""

import fnmatch
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

import attrs

import rlkernel


class Reducer(Protocol):
    def add(self, series: rlkernel.Series) -> None: ...


R = TypeVar("R", bound=Reducer)


@attrs.define
class Follower(Generic[R]):
    """Feeds each metric's points to a reducer of its own, and starts over when a resume does."""

    _journal: rlkernel.JournalReader
    _make: Callable[[], R]
    _reducers: dict[str, R] = attrs.field(init=False, factory=dict)
    _rewinds: int = attrs.field(init=False, default=0)

    def update(self) -> dict[str, R]:
        """Each metric's reducer, once it has seen all that has been written."""
        for chunk in self._journal.chunks():
            self._heed_rewind()
            for name, series in chunk.items():
                if name not in self._reducers:
                    self._reducers[name] = self._make()
                self._reducers[name].add(series)
        self._heed_rewind()
        return self._reducers

    def _heed_rewind(self) -> None:
        if self._rewinds != self._journal.rewinds:
            self._reducers, self._rewinds = {}, self._journal.rewinds


def select(names: Iterable[str], patterns: Sequence[str] = (), *, wait: bool = False) -> list[str]:
    """The names that match any pattern, or all of them, with what a run is for at the top.

    A pattern that matches nothing is a mistake, unless more names may come and we ``wait``.
    """
    names = sorted(names, key=_prominence)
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


def _prominence(name: str) -> tuple[int, str, str]:
    ranks = {"validation/score": 0, "rewards": 1, "losses": 1, "steps": 3, "time": 3, "system": 4}
    return ranks.get(name, ranks.get(name.partition("/")[0], 2)), name.lower(), name
