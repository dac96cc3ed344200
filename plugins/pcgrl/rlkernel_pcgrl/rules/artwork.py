"""Maps as an editor holds them, in layers and objects, whichever editor that is."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.rules.selectors import Traits

if TYPE_CHECKING:
    from PIL.Image import Image


@attrs.frozen(eq=False)
class MapObject:
    """A Tiled object or an LDtk entity."""

    cell: tuple[int, int]
    """The column and row in which it stands."""
    box: tuple[int, int, int, int]
    """The left, top, width and height of the cells that it covers. They may reach off the map."""
    tile: int | None
    """The game's tile that it stands for, or ``None`` if it is only art."""
    original: Any = attrs.field(repr=False)
    """What the editor saved of it, and where. It is written moved and stretched to ``box``."""
    traits: Traits = attrs.field(factory=Traits, repr=False)

    def moved(self, right: int, down: int) -> "MapObject":
        (x, y), (left, top, width, height) = self.cell, self.box
        box = left + right, top + down, width, height
        return attrs.evolve(self, cell=(x + right, y + down), box=box)


@attrs.frozen(eq=False)
class Artwork:
    """One map in its project's layers."""

    layers: Ints
    """``(L, height, width)``, from the bottom up: 0 where a cell is empty, and else a code that
    means the same in all of the project's maps. Whatever is painted in cells is a layer: tiles,
    IntGrid values, and collision boxes. What an editor's rules derive is not."""
    terrain: Levels
    """``(height, width)``: the game's tile for each cell's layers, whatever objects stand there."""
    objects: Sequence[MapObject] = ()


class Project(Hashable, Protocol):
    """A game's examples as their editor saved them, with the art that they are drawn in."""

    @property
    def examples(self) -> Sequence[Artwork]: ...

    @property
    def suffixes(self) -> Sequence[str]:
        """Those of the files that it can write."""

    def traits(self, layer: int, code: int) -> Traits:
        """Return what the project says of a code other than 0."""

    def atlas_places(self, layer: int, codes: Ints) -> Ints:
        """Return ``(n, 3)``: each code's tileset, and its column and row in that one's picture.

        All are -1 for a code with no such place. A flipped tile has a tileset and place of its own,
        such that tiles which join on the map are still neighbours.
        """

    def draw(self, artwork: Artwork) -> "Image":
        """Draw a map as its editor does, at the size of its tiles, in RGBA."""

    def encode(
        self, artworks: Sequence[Artwork], properties: Sequence[dict[str, Any]], file: Path
    ) -> dict[Path, bytes]:
        """Return the files that hold these maps, each with its ``properties``."""

    def files(self, file: Path, count: int) -> list[Path]:
        """Name the files that ``encode`` would return for so many maps."""
