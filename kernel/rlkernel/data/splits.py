"""Train, validation and test splits, by a hash of each group: seed and order play no part."""

import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Generic, Self, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel.data.hashing import sha256

T_co = TypeVar("T_co", covariant=True)
Indices: TypeAlias = NDArray[np.intp]
Hashes: TypeAlias = NDArray[np.uint64]
Share: TypeAlias = tuple[float, int]
"""A share of the groups, and the most groups to take."""

NO_GROUPS: Hashes = np.zeros(0, np.uint64)


@attrs.frozen
class Splits(Generic[T_co]):
    """A dataset's training, validation and test cases."""

    train: T_co
    validation: T_co
    test: T_co


@attrs.frozen(eq=False)
class Cases:
    """The cases to split. The first four arrays have an entry for each case of the data."""

    groups: Hashes
    ranks: Hashes
    """The hash of the name as it was written. Groups are drawn in the order of their lowest."""
    marked_validation: NDArray[np.bool_]
    marked_test: NDArray[np.bool_]
    test_set: Hashes | None
    contains: Hashes
    """``(pairs, 2)``: a group, and one that is within it."""

    @classmethod
    def of(
        cls,
        names: Iterable[str],
        marks: Sequence[str | None] | None = None,
        test_set: Iterable[str] | None = None,
        contains: Iterable[tuple[str, Iterable[str]]] = (),
    ) -> Self:
        pairs = ((_group(name), _hash(name)) for name in names)
        groups, ranks = _pairs(pairs).T
        marked = np.full(len(groups), None) if marks is None else np.array(marks, object)
        given = None if test_set is None else np.fromiter(map(_group, test_set), np.uint64)
        nested = ((_group(outer), _group(each)) for outer, inner in contains for each in inner)
        return cls(groups, ranks, marked == "validation", marked == "test", given, _pairs(nested))

    def within(self, *groups: Hashes) -> Hashes:
        """The groups that any of these contain."""
        outer, inner = self.contains.T
        return np.unique(inner[np.isin(outer, np.concatenate(groups))])

    @property
    def unmarked(self) -> NDArray[np.bool_]:
        return ~(self.marked_validation | self.marked_test)

    @property
    def has_test(self) -> bool:
        """Whether the user has chosen the test cases."""
        return self.test_set is not None or bool(self.marked_test.any())

    @property
    def testable(self) -> Hashes:
        """The groups of the cases that a split's ``test`` indexes."""
        return self.groups if self.test_set is None else self.test_set

    def draw(self, validation: Share, test: Share, seen: Hashes) -> tuple[Hashes, Hashes]:
        """Choose the groups to train on and to validate on. Those ``seen`` are never tested."""
        train, validated = self._draw_outermost(validation, test, seen)
        inner = np.intersect1d(self.groups[self.unmarked], self.contains[:, 1])
        kept = np.concatenate([train, validated, inner])
        tested = np.union1d(self._chosen_for_test, np.setdiff1d(self.groups[self.unmarked], kept))
        inner = np.setdiff1d(inner, np.concatenate([tested, self.within(tested), validated]))
        to_validate = np.isin(inner, self.within(validated))
        return np.append(train, inner[~to_validate]), np.union1d(validated, inner[to_validate])

    @property
    def _chosen_for_test(self) -> Hashes:
        given = NO_GROUPS if self.test_set is None else self.test_set
        return np.union1d(self.groups[self.marked_test], given)

    def _draw_outermost(
        self, validation: Share, test: Share, seen: Hashes
    ) -> tuple[Hashes, Hashes]:
        tested = self._chosen_for_test
        validated = np.setdiff1d(self.groups[self.marked_validation], tested)
        order = np.argsort(self.ranks, kind="stable")
        free = self.groups[order][self.unmarked[order]]
        free = free[np.sort(np.unique(free, return_index=True)[1])]
        free = free[~np.isin(free, np.concatenate([tested, validated, self.contains[:, 1]]))]
        to_test = 0 if self.has_test else _size(test, len(free))
        to_validate = 0 if self.marked_validation.any() else _size(validation, len(free))
        if len(free) <= bool(to_test) + bool(to_validate):
            return free, validated
        to_test = min(to_test, len(free) - 1 - bool(to_validate))
        free = free[~np.isin(free, free[~np.isin(free, seen)][:to_test])]
        to_validate = min(to_validate, len(free) - 1)
        return free[to_validate:], np.union1d(validated, free[:to_validate])

    def assign(self, train: Hashes, validation: Hashes, seen: Hashes) -> Splits[Indices]:
        """Place each case, given the groups to train on, to validate on, and never to test."""
        may_validate = self.marked_validation if self.marked_validation.any() else self.unmarked
        tested = ~np.isin(self.testable, np.concatenate([train, validation, seen]))
        if self.test_set is None:
            tested &= self.marked_test if self.has_test else self.unmarked
        return Splits(
            self._shuffled(self.unmarked & np.isin(self.groups, train)),
            self._shuffled(may_validate & np.isin(self.groups, validation)),
            self._shuffled(tested) if self.test_set is None else np.flatnonzero(tested),
        )

    def seen_in(self, parts: Splits[Indices]) -> NDArray[np.bool_]:
        """Whether each testable case is of a group that a split trains or validates on."""
        seen = np.concatenate([parts.train, parts.validation]).astype(np.intp)
        return np.isin(self.testable, self.groups[seen])

    def _shuffled(self, chosen: NDArray[np.bool_]) -> Indices:
        """The chosen cases by rank, so that the first few are a fair sample of any file."""
        indices = np.flatnonzero(chosen)
        return indices[np.argsort(self.ranks[indices], kind="stable")]


def hold_out(names: Iterable[str], *parts: Share) -> list[Indices]:
    """Draw cases by their exact names: return the indices in each of ``parts``, and then the rest.

    Unless its share is 0 a part takes at least one name, but never the last. A trainer calls
    ``run.split`` instead. This is for a ``former`` split, in a migration.
    """
    keys = np.fromiter(map(_hash, names), np.uint64)
    order = np.argsort(keys, kind="stable")
    _, firsts = np.unique(keys[order], return_index=True)
    sizes = [_size(part, len(firsts)) for part in parts]
    cuts = firsts.take(np.cumsum(sizes, dtype=int), mode="clip") if len(keys) else [0] * len(parts)
    return np.split(order, cuts)


def _pairs(hashes: Iterable[tuple[int, int]]) -> Hashes:
    return np.fromiter(itertools.chain.from_iterable(hashes), np.uint64).reshape(-1, 2)


def _size(part: Share, groups: int) -> int:
    share, most = part
    return min(max(1, round(share * groups)), most) if share else 0


def _group(name: str) -> int:
    return _hash("".join(unicodedata.normalize("NFKC", name).casefold().split()))


def _hash(name: str) -> int:
    return int.from_bytes(sha256(name)[:8])
