"""The tilesets of an LDtk project."""

import math

import attrs

from rlkernel_pcgrl.formats.maps import Document


@attrs.frozen(eq=False)
class Tileset:
    definition: Document

    @property
    def side(self) -> int:
        return int(self.definition["tileGridSize"])

    @property
    def columns(self) -> int:
        return self._across(self.definition["pxWid"])

    @property
    def rows(self) -> int:
        return self._across(self.definition["pxHei"])

    def _across(self, pixels: int) -> int:
        inner = pixels - 2 * self.definition["padding"]
        return max(1, math.ceil(inner / (self.side + self.definition["spacing"])))

    def place(self, tile: int) -> tuple[int, int]:
        """Return a tile's column and row."""
        return tile % self.columns, tile // self.columns

    def instance(self, tile: int, x: int, y: int, flips: int) -> Document:
        """Return a tile as a layer holds it, at a position in pixels."""
        step = self.side + self.definition["spacing"]
        source = [self.definition["padding"] + step * index for index in self.place(tile)]
        return {"px": [x, y], "src": source, "f": flips, "t": tile, "a": 1}

    def is_opaque(self, tile: int) -> bool:
        flags = (self.definition.get("cachedPixelData") or {}).get("opaqueTiles") or ""
        return flags[tile : tile + 1] == "1"

    def tags(self, tile: int) -> list[str]:
        """Return the values of the tileset's enum that a tile is marked with."""
        tags = self.definition.get("enumTags", ())
        return [each["enumValueId"] for each in tags if tile in each["tileIds"]]

    def custom_data(self, tile: int) -> str:
        entries = self.definition.get("customData", ())
        return next((each["data"] for each in entries if each["tileId"] == tile), "")


def tilesets_of(definitions: Document) -> dict[int, Tileset]:
    return {each["uid"]: Tileset(each) for each in definitions["tilesets"]}
