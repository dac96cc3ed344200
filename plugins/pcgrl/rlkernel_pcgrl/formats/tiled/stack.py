"""The layers and groups of several maps, merged by name into one map's."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from rlkernel_pcgrl.formats.maps import Document

Key: TypeAlias = tuple[tuple[str, str, int], ...]
"""The type and name of a layer's groups and of itself, each with how many such came before it."""

_CONTENT = {"data", "encoding", "compression", "objects", "layers", "width", "height"}


class Stack:
    """A layer has the settings of the first map to hold it, but is visible if it is in any."""

    def __init__(self, maps: Iterable[Document]) -> None:
        self.settings: dict[Key, Document] = {}
        self._children: dict[Key, list[Key]] = {}
        for document in maps:
            self._add(document, ())

    def _add(self, group: Document, parent: Key) -> None:
        siblings, place = self._children.setdefault(parent, []), 0
        for key, layer in _keyed(group, parent):
            if key not in self.settings:
                siblings.insert(place, key)
                self.settings[key] = {k: v for k, v in layer.items() if k not in _CONTENT}
            if layer.get("visible", True):
                self.settings[key]["visible"] = True
            place = max(place, siblings.index(key) + 1)
            if "layers" in layer:
                self._add(layer, key)

    def leaves(self, parent: Key = ()) -> Iterator[Key]:
        """Yield the layers that are not groups, from the bottom up."""
        for key in self._children[parent]:
            yield from self.leaves(key) if key in self._children else [key]

    def filled(self, content: Callable[[Key], Document], parent: Key = ()) -> list[Document]:
        """Return the layers in their groups, each with its ``content``."""
        return [
            self.settings[key]
            | ({"layers": self.filled(content, key)} if key in self._children else content(key))
            for key in self._children[parent]
        ]


def keys(group: Document, parent: Key = ()) -> Iterator[Key]:
    """Yield those of one map's layers that are not groups, from the bottom up."""
    for key, layer in _keyed(group, parent):
        yield from keys(layer, key) if "layers" in layer else [key]


def _keyed(group: Document, parent: Key) -> Iterator[tuple[Key, Document]]:
    seen = Counter[tuple[str, str]]()
    for layer in group.get("layers", ()):
        label = layer.get("type", ""), layer.get("name", "")
        yield (*parent, (*label, seen[label])), layer
        seen[label] += 1
