"""Saying which of an editor's tiles and objects stand for each of a game's tiles."""

from collections.abc import Iterable, Mapping, Sequence

import attrs

import rlkernel

_UNSET = {"", "0", "0.0", "false", "none", "null", "[]"}
"""The values, as lower-case text, of a property that is off."""


@attrs.frozen(kw_only=True)
class Traits:
    """What a project says of one painted tile, IntGrid value, object or entity."""

    layers: Sequence[str] = ()
    """The name and Class of its layer, and those of the groups round that."""
    tileset: str = ""
    id: int | None = None
    """Its id in the tileset, or its IntGrid value."""
    class_: str = ""
    """Its Class, or the identifier of an entity or an IntGrid value."""
    name: str = ""
    properties: Mapping[str, object] = attrs.Factory(dict)
    """Its custom properties, or its fields."""
    wang: Sequence[str] = ()
    """The names of the Wang colours that cover at least half of it."""
    collision: bool = False
    """It has a collision shape."""


def _several(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _numbers(given: int | Iterable[int]) -> frozenset[int]:
    return frozenset([given] if isinstance(given, int) else given)


@attrs.frozen(kw_only=True)
class Selector:
    """A test of an editor's tiles and objects. Every key must hold, by any one of its values."""

    # In order from the most specific key to the least.
    ids: frozenset[int] = attrs.field(default=frozenset[int](), converter=_numbers)
    name: tuple[str, ...] = attrs.field(default=(), converter=_several)
    class_: tuple[str, ...] = attrs.field(default=(), converter=_several)
    property: tuple[str, ...] = attrs.field(default=(), converter=_several)
    """``NAME`` for one that is set and not false, or ``NAME=VALUE``."""
    wang: tuple[str, ...] = attrs.field(default=(), converter=_several)
    collision: bool = False
    layer: tuple[str, ...] = attrs.field(default=(), converter=_several)
    tileset: tuple[str, ...] = attrs.field(default=(), converter=_several)
    empty: bool = False
    """It selects the cells in which nothing is painted."""

    def __attrs_post_init__(self) -> None:
        keys, _ = self.specificity()
        if not keys:
            known = ", ".join(field.name.rstrip("_") for field in attrs.fields(Selector))
            raise rlkernel.InputError(f"a selector needs one of {known}")
        if self.empty and keys > 1:
            raise rlkernel.InputError("empty takes no other key, since an empty cell holds nothing")

    def specificity(self) -> tuple[int, list[bool]]:
        """Rank selectors by how many keys they have, and then by which."""
        given = [bool(value) for value in attrs.astuple(self, recurse=False)]
        return sum(given), given

    def selects(self, traits: Traits) -> bool:
        named = [
            (self.layer, traits.layers),
            (self.tileset, [traits.tileset]),
            (self.class_, [traits.class_]),
            (self.name, [traits.name]),
            (self.wang, traits.wang),
        ]
        return (
            not self.empty
            and (not self.ids or traits.id in self.ids)
            and (not self.collision or traits.collision)
            and all(not wanted or is_among(wanted, found) for wanted, found in named)
            and (not self.property or any(_has(traits.properties, p) for p in self.property))
        )


def as_selectors(given: Selector | Iterable[Selector]) -> tuple[Selector, ...]:
    return (given,) if isinstance(given, Selector) else tuple(given)


def is_among(wanted: Iterable[str], found: Iterable[str]) -> bool:
    """Whether two sets of names share one, whatever its case and its separators."""
    return not {*map(rlkernel.fold_name, wanted)}.isdisjoint(map(rlkernel.fold_name, found))


def _has(properties: Mapping[str, object], test: str) -> bool:
    name, equals, wanted = (part.strip() for part in test.partition("="))
    values = [
        str(each).lower()
        for key, value in properties.items()
        if is_among([name], [key])
        for each in (value if isinstance(value, list) else [value])
    ]
    return wanted.lower() in values if equals else not _UNSET.issuperset(values)
