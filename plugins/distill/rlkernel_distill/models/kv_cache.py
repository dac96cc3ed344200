"""A KV cache that is a prefix tree, as in RadixAttention (Zheng et al., 2024).

Each token is a node, which all the sequences that begin alike share. So a list of tools is held
once, a sample forks with no copy, and an episode's next turn reads only what is new.
"""

from collections.abc import Sequence

import attrs
import torch

ROOT = -1


class KVCache:
    """It holds only while the model's weights stay as they are."""

    def __init__(self) -> None:
        self._size = 0
        self._children: dict[tuple[int, int], int] = {}
        self._layers: dict[torch.nn.Module, torch.Tensor] = {}

    def path(self, tokens: Sequence[int]) -> list[int]:
        """The nodes of the longest prefix of ``tokens`` that is held."""
        nodes = [ROOT]
        for token in tokens:
            if (child := self._children.get((nodes[-1], token))) is None:
                break
            nodes.append(child)
        return nodes[1:]

    def add(self, parent: int, token: int) -> int:
        """A new node, whose keys and values the next forward pass is to ``store``."""
        self._children.setdefault((parent, token), self._size)
        self._size += 1
        return self._size - 1

    def store(self, layer: torch.nn.Module, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """Keep the ``(1, heads, T, width)`` keys and values of the newest ``T`` nodes.

        Return those of all nodes, as ``(2, heads, capacity, width)``.
        """
        _, heads, count, width = value.shape
        start, kept = self._size - count, self._layers.get(layer)
        if kept is None or kept.shape[2] < self._size:
            grown = value.new_empty(2, heads, self._size * 3 // 2, width)
            if kept is not None:
                grown[:, :, :start] = kept[:, :, :start]
            kept = self._layers[layer] = grown
        kept[:1, :, start : self._size], kept[1:, :, start : self._size] = key, value
        return kept


@attrs.frozen(eq=False)
class Paths:
    """The nodes that each row of a decoding step attends to."""

    shared: int
    """All rows begin with the cache's first so many nodes."""
    own: torch.Tensor
    """``(rows, L)``: the rest, padded on the left."""
    padding: torch.Tensor
    """``(rows, L)``: true there."""

    @classmethod
    def of(cls, paths: Sequence[list[int]], device: torch.device) -> "Paths":
        shared, longest = 0, max(map(len, paths))
        while all(path[shared : shared + 1] == [shared] for path in paths):
            shared += 1
        padded = [[ROOT] * (longest - len(path)) + path[shared:] for path in paths]
        own = torch.tensor(padded, dtype=torch.long, device=device)
        return cls(shared, own.clamp(min=0), own == ROOT)

    def extended(self, parents: Sequence[int], nodes: Sequence[int]) -> "Paths":
        """New row ``i`` is row ``parents[i]``, followed by ``nodes[i]``."""
        rows, new = self.own.new_tensor([parents, nodes])
        padding = torch.nn.functional.pad(self.padding[rows], (0, 1))
        return Paths(self.shared, torch.cat([self.own[rows], new[:, None]], 1), padding)

    @property
    def lengths(self) -> torch.Tensor:
        return self.shared + (~self.padding).sum(1)

    def attend(self, query: torch.Tensor, kept: torch.Tensor, scale: float | None) -> torch.Tensor:
        """``(1, rows, heads, width)``, from a ``(1, heads, rows, width)`` query.

        The shared nodes take one product for all rows, as in Hydragen (Juravsky et al., 2024).
        """
        (_, heads, _, width), (rows, length) = kept.shape, self.own.shape
        # Query heads that share a key head count as its queries, which spares repeating the keys.
        grouped = query.reshape(heads, -1, rows, width).transpose(1, 2).to(kept.dtype)
        grouped = (grouped * (scale or width**-0.5)).contiguous()
        shared_keys, shared_values = kept[:, :, : self.shared]
        keys, values = kept.index_select(2, self.own.flatten()).view(2, heads, rows, length, width)
        on_shared = (grouped.flatten(1, 2) @ shared_keys.mT).view(*grouped.shape[:3], self.shared)
        on_own = (grouped @ keys.mT).masked_fill_(self.padding[:, None], -torch.inf)
        weights = torch.cat([on_shared, on_own], 3).softmax(3, torch.float32).to(kept.dtype)
        output: torch.Tensor = weights[..., self.shared :] @ values
        output += (weights[..., : self.shared].flatten(1, 2) @ shared_values).view_as(output)
        return output.transpose(0, 1).reshape(1, rows, -1, width)
