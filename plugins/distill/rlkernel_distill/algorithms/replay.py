"""Prioritised experience replay (Schaul et al., 2016), of episodes to imitate."""

import heapq
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

import attrs
import numpy as np

from rlkernel_distill.data.encoding import Example

Lesson: TypeAlias = tuple[Example, ...]
"""The sequences of one episode."""

_CAPACITY = 1024
_LEAST_PRIORITY = 0.05  # In nats, so that what is learnt is still seen now and then.


@attrs.define
class Replay:
    """An episode's priority is its loss when it was last trained on."""

    _losses: dict[Lesson, float] = attrs.Factory(dict)

    def update(self, losses: Mapping[Lesson, float]) -> None:
        """Add or reprioritise some episodes. When it is full, the best learnt go."""
        self._losses |= losses
        excess = max(0, len(self._losses) - _CAPACITY)
        for lesson in heapq.nsmallest(excess, self._losses, key=self._losses.__getitem__):
            del self._losses[lesson]

    def draw(self, count: int, rng: np.random.Generator) -> list[Lesson]:
        lessons = list(self._losses)
        if count >= len(lessons):
            return lessons
        priorities = np.array([*self._losses.values()]) + _LEAST_PRIORITY
        chosen = rng.choice(len(lessons), count, replace=False, p=priorities / priorities.sum())
        return [lessons[index] for index in chosen]

    def as_json(self) -> list[Any]:
        return [
            [[[each.tokens, each.supervised] for each in lesson], loss]
            for lesson, loss in self._losses.items()
        ]

    @classmethod
    def from_json(cls, stored: Iterable[Any]) -> Self:
        return cls(
            {
                tuple(Example(tuple(tokens), tuple(places)) for tokens, places in lesson): loss
                for lesson, loss in stored
            }
        )
