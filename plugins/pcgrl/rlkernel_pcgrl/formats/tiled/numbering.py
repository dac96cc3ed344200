"""Giving ids to a new map's layers and objects, and mending the references between them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents
from rlkernel_pcgrl.formats.tiled.stamps import Saved


def numbered(document: Document) -> Document:
    """Return a finished map, from one whose object layers hold ``Saved`` objects.

    A reference leads to the nearest copy of the object that it led to, or else to nothing.
    """
    every = list(_layers(document))
    saved: list[Saved] = [each for layer in every for each in layer.get("objects", ())]
    copies: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for index, each in enumerate(saved):
        for original in each.ids:
            copies[original].append(index)
    places = [documents.pair(each.document, "x", "y").tolist() for each in saved]

    def mended(holder: Document, source: int = -1, place: Sequence[float] = (0, 0)) -> Document:
        def mend(each: Document) -> Document:
            if each.get("type") != "object" or not isinstance(each.get("value"), int):
                return each
            found = copies.get((source, each["value"]), ())
            nearest = min(found, key=lambda index: math.dist(places[index], place), default=-1)
            return each | {"value": nearest + 1}

        if "properties" not in holder:
            return holder
        return holder | {"properties": documents.rewritten(holder["properties"], mend)}

    ids = itertools.count(1)
    for number, layer in enumerate(every, 1):
        layer |= mended(layer) | {"id": number}
        if "objects" in layer:
            layer["objects"] = [
                mended(each.document, each.source, places[id_ - 1]) | {"id": id_}
                for each, id_ in zip(layer["objects"], ids, strict=False)
            ]
    return mended(document, 0) | {"nextlayerid": len(every) + 1, "nextobjectid": len(saved) + 1}


def _layers(group: Document) -> Iterator[Document]:
    for layer in group.get("layers", ()):
        yield layer
        yield from _layers(layer)
