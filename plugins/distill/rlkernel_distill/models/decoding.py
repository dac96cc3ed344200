"""Sampling, with each distinct prefix computed once.

The samples of one prompt start as one row of the batch. A row forks when its samples draw different
tokens, and leaves when they end. So a group that agrees costs as much as a single sample.
"""

import collections
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch

from rlkernel_distill.data.encoding import Tokens
from rlkernel_distill.models.kv_cache import ROOT, KVCache, Paths
from rlkernel_distill.models.packing import Branch


class Decoder:
    """Runs a model on rows that fork and end. Both methods return ``(rows, ...)`` hidden states.

    ``by_branch`` has each prompt attend apart, and not all of a pass under one mask.
    """

    def __init__(
        self,
        forward: Callable[..., torch.Tensor],
        cache: KVCache,
        device: torch.device,
        *,
        by_branch: bool,
    ) -> None:
        self._forward, self._cache = forward, cache
        self._device, self._by_branch = device, by_branch
        self._paths: Paths
        self._leaves: list[int] = []
        """Each row's last node."""

    def prefill(self, prompts: Sequence[Tokens], limit: int) -> torch.Tensor:
        """Make a row of each prompt. What the cache lacks is read in passes of ``limit`` tokens."""
        paths, states = [], []
        tokens: list[int] = []
        branches: list[Branch] = []
        for prompt in prompts:
            path = self._cache.path(prompt[:-1])  # The last token's state is always wanted.
            new = prompt[len(path) :]
            if tokens and len(tokens) + len(new) > limit:
                states.append(self._read(tokens, branches))
                tokens, branches = [], []
            for token in new:
                path.append(self._cache.add(path[-1] if path else ROOT, token))
            tokens += new
            branches.append(Branch.of(path, len(new), self._device))
            paths.append(path)
        self._paths, self._leaves = Paths.of(paths, self._device), [path[-1] for path in paths]
        return torch.cat([*states, self._read(tokens, branches)])

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        """Replace the rows: new row ``i`` is old row ``parents[i]`` followed by ``tokens[i]``."""
        self._leaves = list(map(self._cache.add, [self._leaves[row] for row in parents], tokens))
        self._paths = self._paths.extended(parents, self._leaves)
        return self._run(tokens, self._paths.lengths - 1, paths=self._paths)

    def _read(self, tokens: Sequence[int], branches: Sequence[Branch]) -> torch.Tensor:
        """The state of each branch's last token."""
        spans = [torch.arange(len(each.path) - each.size, len(each.path)) for each in branches]
        attending = branches if self._by_branch else [Branch.joined(branches)]
        states = self._run(tokens, torch.cat(spans), branches=attending)
        return states[[end - 1 for end in itertools.accumulate(each.size for each in branches)]]

    def _run(self, tokens: Sequence[int], positions: torch.Tensor, **inputs: Any) -> torch.Tensor:
        return self._forward(
            torch.tensor([tokens], device=self._device),
            position_ids=positions[None].to(self._device),
            # It is not read, and keeps transformers from making one.
            attention_mask=torch.ones(1, 1, 1, 1, dtype=torch.bool, device=self._device),
            kv_cache=self._cache,
            **inputs,
        )


def sample(
    decoder: Decoder,
    states: torch.Tensor,
    rows: list[list[int]],
    choose: Callable[[torch.Tensor, list[int], list[int], int], list[int]],
    stops: Collection[int],
    max_new_tokens: int,
) -> list[Tokens]:
    """Each sample's reply. ``rows`` lists the samples in each of the decoder's rows.

    ``choose`` takes the states, some samples, each one's row and the position, and gives tokens.
    """
    replies: dict[int, list[int]] = collections.defaultdict(list)
    for position in range(max_new_tokens):
        samples = [each for row in rows for each in row]
        parents = [number for number, row in enumerate(rows) for _ in row]
        children: dict[Any, list[int]] = collections.defaultdict(list)
        tokens = choose(states, samples, parents, position)
        for each, parent, token in zip(samples, parents, tokens, strict=True):
            replies[each].append(token)
            if token not in stops:
                children[parent, token].append(each)
        if not children or position + 1 == max_new_tokens:
            break
        states, rows = decoder.step(*zip(*children, strict=True)), list(children.values())
    return [tuple(replies[each]) for each in sorted(replies)]


def draw(logits: torch.Tensor, rows: list[int], uniforms: torch.Tensor) -> torch.Tensor:
    """A token from each of ``rows`` of ``logits``, by inverting its distribution at a uniform."""
    cumulative = logits.softmax(1).cumsum(1)[rows]
    wanted = uniforms.to(cumulative)[:, None] * cumulative[:, -1:]
    return torch.searchsorted(cumulative, wanted, right=True)[:, 0].clamp(max=logits.shape[1] - 1)
