"""Sampling, with each distinct prefix computed once.

The samples of one prompt start as one row of the batch. A row forks when its samples draw different
tokens, and leaves when they end. So a group that agrees costs as much as a single sample.
"""

import collections
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch

from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.models import packing


class KVCache:
    """Keys and values, a row to each slot. It is allocated once, so that no step copies it."""

    def __init__(self, slots: int, capacity: int) -> None:
        self.slots, self.capacity = slots, capacity
        self.layers: dict[torch.nn.Module, torch.Tensor] = {}
        """``(2, slots, heads, capacity, width)`` for each attention layer."""
        self.length = 0
        """Filled positions. Prompts are padded on the left, so all rows have as many."""
        self.filling: tuple[slice, torch.Tensor] | None = None
        """In the prefill: the slots, and ``(slots, length)`` places of their tokens in the pack."""

    def fill(self, layer: torch.nn.Module, key: torch.Tensor, value: torch.Tensor) -> None:
        """Keep the prompts' part of a pack's ``(1, heads, T, width)`` keys and values."""
        assert self.filling is not None
        slots, places = self.filling
        if layer not in self.layers:
            heads, width = value.shape[1], value.shape[3]
            self.layers[layer] = value.new_empty(2, self.slots, heads, self.capacity, width)
        for kept, new in zip(self.layers[layer], (key, value), strict=True):
            kept[slots, :, : self.length] = new[0][:, places].transpose(0, 1)

    def attend(
        self,
        layer: torch.nn.Module,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        mask: torch.Tensor | None,
        scale: float | None,
    ) -> torch.Tensor:
        """Add each row's ``(rows, heads, 1, width)`` key and value, and attend within the row."""
        rows, _, _, width = query.shape
        keys, values = self.layers[layer][:, :rows, :, : self.length]
        keys[:, :, -1:], values[:, :, -1:] = key, value
        # Query heads that share a key head count as its queries, which spares repeating the keys.
        grouped = query.reshape(rows, keys.shape[1], -1, width).to(keys.dtype)
        output = torch.nn.functional.scaled_dot_product_attention(
            grouped, keys, values, mask, scale=scale
        )
        return output.reshape(rows, 1, -1, width)

    def copy(self, sources: torch.Tensor, targets: torch.Tensor) -> None:
        for kept in self.layers.values():
            kept[:, targets, :, : self.length] = kept[:, sources, :, : self.length]


class Decoder:
    """Runs a model on rows that fork and end. Both methods return ``(rows, ...)`` hidden states."""

    def __init__(
        self, forward: Callable[..., torch.Tensor], device: torch.device, slots: int, capacity: int
    ) -> None:
        self._forward, self._device = forward, device
        self._cache = KVCache(slots, capacity)
        self._padding = torch.zeros(slots, dtype=torch.long, device=device)
        self._slots: list[int] = []
        """Each row's. They are always the first so many, in some order."""

    def prefill(
        self, prompts: Sequence[Tokens], run_pack: Callable[..., torch.Tensor], tokens: int
    ) -> torch.Tensor:
        """Make a row of each prompt, in passes of ``tokens``. They must be distinct and sorted."""
        cache, states, start = self._cache, [], 0
        cache.length = length = max(map(len, prompts))
        examples = [Example.of_reply(prompt, (0,)) for prompt in prompts]
        for group in packing.groups(examples, lambda example: [example], tokens):
            pack = packing.Pack.of(group, self._device)
            paths = [branch.path for branch in pack.branches]
            padded = [torch.nn.functional.pad(path, (length - len(path), 0)) for path in paths]
            cache.filling = slice(start, start + len(group)), torch.stack(padded)
            states.append(run_pack(pack, kv_cache=cache))
            start += len(group)
        cache.filling, self._slots = None, list(range(len(prompts)))
        self._padding[: len(prompts)] = torch.tensor([length - len(each) for each in prompts])
        return torch.cat(states)

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        """Replace the rows: new row ``i`` is old row ``parents[i]`` followed by ``tokens[i]``."""
        self._assign_slots([self._slots[parent] for parent in parents])
        cache, slots = self._cache, torch.tensor(self._slots, device=self._device)
        inputs = torch.tensor(tokens, device=self._device)[slots.argsort()]
        padding = self._padding[: len(tokens), None]
        cache.length += 1
        mask = torch.arange(cache.length, device=self._device) >= padding
        states = self._forward(
            inputs[:, None],
            position_ids=cache.length - 1 - padding,
            attention_mask=mask[:, None, None],
            kv_cache=cache,
        )
        return states[slots]

    def _assign_slots(self, wanted: list[int]) -> None:
        """A row stays in its parent's slot if it can. Any other is copied into a free one."""
        taken: set[int] = set()
        free = iter(sorted(set(range(len(wanted))) - set(wanted)))
        self._slots = []
        for slot in wanted:
            self._slots.append(next(free) if slot in taken or slot >= len(wanted) else slot)
            taken.add(slot)
        if moves := [pair for pair in zip(wanted, self._slots, strict=True) if pair[0] != pair[1]]:
            sources, targets = torch.tensor(moves, device=self._device).T
            self._cache.copy(sources, targets)
            self._padding[targets] = self._padding[sources]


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
