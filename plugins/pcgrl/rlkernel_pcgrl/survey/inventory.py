"""What a project's maps hold, before anything is known of its game."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import attrs
import numpy as np
from PIL import Image

import rlkernel
from rlkernel_pcgrl.formats import collections, reading
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject, Project
from rlkernel_pcgrl.rules.selectors import Traits
from rlkernel_pcgrl.survey.draft import Draft, Entry

FLOOR = Entry("floor", {"symbol": "."})
WALL = Entry("wall", {"symbol": "#", "passable": False, "matches": {"layer": "Collisions"}})
"""The wall of a project that names none."""


class Paint(NamedTuple):
    """A tile or an IntGrid value, on one layer."""

    layer: int
    code: int
    traits: Traits


@attrs.frozen(eq=False, slots=False)
class Inventory:
    files: Sequence[Path]
    project: Project

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        """Open maps, folders of maps, or LDtk projects."""
        files = list(dict.fromkeys(file.resolve() for path in paths for file in _maps_at(path)))
        if not files:
            raise rlkernel.InputError("name a Tiled map, a folder of maps, or an LDtk project")
        if not (project := Draft(examples=files, tiles=[FLOOR, WALL]).load().project):
            raise rlkernel.InputError(
                "the files must be all Tiled maps or all LDtk projects, in art of your own"
            )
        if not any(example.layers.any() for example in project.examples):
            raise rlkernel.InputError(f"{files[0]} has no painted tile to make new maps from")
        return cls(files, project)

    @functools.cached_property
    def paints(self) -> list[Paint]:
        """All that is painted, from the bottom layer up."""
        used = {
            (layer, code)
            for example in self.project.examples
            for layer, codes in enumerate(example.layers)
            for code in np.unique(codes[codes != 0]).tolist()
        }
        return [Paint(*each, self.project.traits(*each)) for each in sorted(used)]

    @functools.cached_property
    def objects(self) -> list[MapObject]:
        return [each for example in self.project.examples for each in example.objects]

    def picture(self, paint: Paint) -> Image.Image:
        """Draw one tile."""
        layers = np.zeros_like(self.project.examples[0].layers[:, :1, :1])
        layers[paint.layer] = paint.code
        return self.project.draw(Artwork(layers, np.zeros((1, 1), np.int8)))


def ground_under(thing: MapObject, example: Artwork, *, rows_down: int = 0) -> int | None:
    """Return the terrain in an object's cell, or ``None`` off the map."""
    (x, y), (height, width) = thing.cell, example.terrain.shape
    y += rows_down
    return int(example.terrain[y, x]) if 0 <= x < width and 0 <= y < height else None


def _maps_at(path: Path) -> list[Path]:
    """Return a file, or the maps in a folder other than those that were generated."""
    found = collections.matching(Path(), str(path))
    maps = [file for file in found if reading.editor_of(file)]
    if len(found) > 1:
        # A map is often exported as JSON beside itself.
        saved = {file.with_suffix(".json") for file in maps if file.suffix.lower() != ".json"}
        maps = [file for file in maps if file not in saved and not reading.recorded_game(file)]
    if not maps:
        raise rlkernel.InputError(f"there is no Tiled map or LDtk project at {path}")
    return maps
