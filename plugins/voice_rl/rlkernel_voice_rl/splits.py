"""Holding out cases, by their names alone: the seed and their order play no part."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import attrs

import rlkernel

MOST_VALIDATION, MOST_TEST = 24, 120


@attrs.frozen
class Splits:
    training: list[str]
    validation: list[str]
    test: list[str]

    @classmethod
    def of(
        cls, names: Iterable[str], validation_share: float, test_share: float, source: Path
    ) -> Self:
        """Each share is at least one case, unless it is 0."""
        order = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
        tested, validated = (
            min(max(1, round(share * len(order))), most) if share else 0
            for share, most in [(test_share, MOST_TEST), (validation_share, MOST_VALIDATION)]
        )
        held = tested + validated
        if held >= len(order):
            raise rlkernel.InputError(
                f"{source} has too little in it: {held} to hold out and one to train on are "
                f"needed, and it has {len(order)}"
            )
        return cls(order[held:], order[tested:held], order[:tested])
