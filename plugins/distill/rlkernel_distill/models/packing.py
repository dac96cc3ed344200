"""Sequence packing, with shared prefixes computed once.

A pack is a prefix tree in one row. Each token attends only to the path from the root to itself,
so each example sees just what it would see alone. A system prompt, or the question before several
choices, is then paid for once.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import attrs
import torch

from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.data.turns import shared_length

T = TypeVar("T")


@attrs.frozen
class Branch:
    """The tokens that one example adds to a pack."""

    size: int
    path: torch.Tensor
    """Where all of the example's tokens are. The last ``size`` are the ones added."""
    mask: torch.Tensor
    """``(size, len(path))``: true where an added token may attend."""

    @classmethod
    def of(cls, path: Sequence[int], size: int, device: torch.device) -> "Branch":
        mask = torch.ones(size, len(path), dtype=torch.bool, device=device).tril(len(path) - size)
        return cls(size, torch.tensor(path, device=device), mask)

    @classmethod
    def joined(cls, branches: Sequence["Branch"]) -> "Branch":
        """Several as one, whose path has the tokens of them all, in order."""
        sizes = [branch.size for branch in branches]
        path, places = torch.unique(torch.cat([b.path for b in branches]), return_inverse=True)
        mask = path.new_zeros(sum(sizes), len(path), dtype=torch.bool)
        columns = places.split([len(branch.path) for branch in branches])
        for part, own, branch in zip(mask.split(sizes), columns, branches, strict=True):
            part[:, own] = branch.mask
        return cls(sum(sizes), path, mask)


@attrs.frozen
class Pack:
    tokens: torch.Tensor
    """``(1, T)``"""
    positions: torch.Tensor
    """``(1, T)``: each token's place in its own example."""
    branches: list[Branch]
    predictors: torch.Tensor
    """Where each supervised token is predicted from, example after example."""

    @classmethod
    def of(cls, examples: Sequence[Example], device: torch.device) -> "Pack":
        tokens: list[int] = []
        positions: list[int] = []
        path: list[int] = []
        paths, branches = {}, []
        for inputs, shared in _sharing(examples):
            size = len(inputs) - shared
            path = paths[inputs] = [*path[:shared], *range(len(tokens), len(tokens) + size)]
            tokens += inputs[shared:]
            positions += range(shared, len(inputs))
            branches.append(Branch.of(path, size, device))
        predictors = []
        for example in examples:
            path = paths[example.inputs]
            predictors += [path[place - 1] for place in example.supervised]
        rows = torch.tensor([tokens, positions], device=device)
        return cls(rows[:1], rows[1:], branches, torch.tensor(predictors, device=device))

    def bias(self, dtype: torch.dtype) -> torch.Tensor:
        """``(1, 1, T, T)``: the mask in the form that is added to attention scores."""
        allowed = Branch.joined(self.branches).mask
        return torch.where(allowed, 0.0, torch.finfo(dtype).min).to(dtype)[None, None]


def groups(
    items: Iterable[T], examples: Callable[[T], Iterable[Example]], tokens: int
) -> Iterator[list[T]]:
    """Runs of items whose examples pack into ``tokens``. A larger item goes alone."""
    group: list[T] = []
    for item in items:
        together = itertools.chain.from_iterable(map(examples, [*group, item]))
        if group and sum(len(inputs) - shared for inputs, shared in _sharing(together)) > tokens:
            yield group
            group = []
        group.append(item)
    if group:
        yield group


def first_alike(examples: Iterable[Example]) -> list[int]:
    """For each supervised token, the number of the first one that follows the same tokens."""
    tree: dict[tuple[int, int], int] = {}
    firsts: dict[int, int] = {}
    found: list[int] = []
    for example in examples:
        nodes = [-1]
        for token in example.inputs:
            nodes.append(tree.setdefault((nodes[-1], token), len(tree)))
        for place in example.supervised:
            found.append(firsts.setdefault(nodes[place], len(found)))
    return found


def _sharing(examples: Iterable[Example]) -> Iterator[tuple[Tokens, int]]:
    """Each distinct input in sorted order, and how much it shares with the one before."""
    ordered = sorted({example.inputs for example in examples})
    for before, inputs in itertools.pairwise([(), *ordered]):
        yield inputs, shared_length(before, inputs)
