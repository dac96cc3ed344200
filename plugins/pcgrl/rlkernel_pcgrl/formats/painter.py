"""Pictures of levels and tiles in the art of a game's project."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np
from PIL import Image, ImageOps

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.formats import art
from rlkernel_pcgrl.formats.sprites import PALETTE
from rlkernel_pcgrl.rules.artwork import Artwork, Project
from rlkernel_pcgrl.rules.game import Game

SPRITE_SIDE = 2 * art.SIDE
"""Tiles of 8, 12, 16 and 24 pixels all scale to this evenly."""
_LEAST_SIDE, _MOST_SIDE = 16, 48
_LEAST_DIFFERENCE = 8
"""Of 255, on average. Two copies of a figure differ a little where the ground shows through."""


class Painter:
    """Draws in a project's art. Making one fails if that art cannot be drawn."""

    def __init__(self, game: Game, project: Project) -> None:
        self._game, self._project = game, project
        self._figures: dict[int, Image.Image] = {}
        sought: set[int] = set()
        for example in project.examples:
            boxes = {tile: box for tile, box in self._boxes(example) if tile not in sought}
            if boxes:
                self._cut_figures(example, boxes)
            sought |= boxes.keys()
        drawn = {item: self._figures[item] for item in game.items if item in self._figures}
        for (first, a), (second, b) in itertools.combinations(drawn.items(), 2):
            if _look_alike(a, b):
                self._figures.pop(first, None)
                self._figures.pop(second, None)

    @classmethod
    def of(cls, game: Game) -> Self | None:
        """Return ``None`` if the game's levels are drawn in plain tiles."""
        if not (project := game.project):
            return None
        try:
            return cls(game, project)
        except rlkernel.InputError as error:
            warnings.warn(f"pictures are in plain tiles: {error}", stacklevel=1)
            return None

    @property
    def side(self) -> int:
        """The pixels a cell at which to draw: the project's own, within limits."""
        return min(self._own_side * max(1, _LEAST_SIDE // self._own_side), _MOST_SIDE)

    @property
    def unseen(self) -> list[int]:
        """The items with no picture of their own, such as a point, or two kinds of one entity."""
        return [item for item in self._game.items if item not in self._figures]

    def sprites(self, side: int) -> list[Image.Image]:
        """Return each tile as the examples show it, or else its built-in sprite."""
        return [
            scaled(self._figures.get(tile, built_in), side, side)
            for tile, built_in in enumerate(art.cutouts(self._game))
        ]

    def draw(self, artwork: Artwork, side: int) -> Image.Image:
        """Draw a map in opaque RGBA, at ``side`` pixels a cell."""
        drawn, (height, width) = self._project.draw(artwork), artwork.terrain.shape
        opaque = Image.alpha_composite(Image.new("RGBA", drawn.size, PALETTE["k"]), drawn)
        return scaled(opaque, width * side, height * side)

    def without_items(self, artwork: Artwork) -> Artwork:
        """Return a map with no item's object, and with its usual floor in place of painted ones."""
        layers, is_floor = artwork.layers.copy(), artwork.terrain == self._game.legend.floor
        if is_floor.any():
            painted = np.isin(artwork.terrain, self._game.items)
            layers[:, painted] = layers[:, *_typical(artwork, is_floor), None]
        decoration = [thing for thing in artwork.objects if thing.tile is None]
        return attrs.evolve(artwork, layers=layers, objects=decoration)

    def _boxes(self, example: Artwork) -> Iterator[tuple[int, tuple[int, int, int, int]]]:
        """Yield each tile of an example with cells that show it."""
        for tile in np.unique(example.terrain).tolist():
            y, x = _typical(example, example.terrain == tile).tolist()
            yield tile, (x, y, 1, 1)
        yield from ((each.tile, each.box) for each in example.objects if each.tile is not None)

    def _cut_figures(self, example: Artwork, boxes: dict[int, tuple[int, int, int, int]]) -> None:
        whole, bare = map(self._project.draw, (example, self.without_items(example)))
        cell = np.array(whole.size) // example.terrain.shape[::-1]
        self._own_side = int(cell[0])
        for tile, (x, y, width, height) in boxes.items():
            box = (np.array([[x, y], [x + width, y + height]]) * cell).ravel().tolist()
            figure = np.array((whole if tile in self._game.items else bare).crop(box))
            if tile in self._game.items:
                figure[(figure == np.array(bare.crop(box))).all(2)] = 0
            if figure[..., 3].any():
                image, side = Image.fromarray(figure), max(figure.shape[:2])
                is_door = tile in self._game.legend.locks  # It fills each of its cells.
                self._figures[tile] = image if is_door else ImageOps.pad(image, (side, side))


def _look_alike(*figures: Image.Image) -> bool:
    a, b = (np.array(scaled(each, _LEAST_SIDE, _LEAST_SIDE), int) for each in figures)
    return bool(abs(a - b)[(a | b)[..., 3] > 0].mean() < _LEAST_DIFFERENCE)


def _typical(artwork: Artwork, cells: Flags) -> Ints:
    """Return the row and column of one of some cells, with the layers that most of them have."""
    _, first, counts = np.unique(
        artwork.layers[:, cells], axis=1, return_index=True, return_counts=True
    )
    place: Ints = np.argwhere(cells)[first[counts.argmax()]]
    return place


def scaled(image: Image.Image, width: int, height: int) -> Image.Image:
    """Resize pixel art: sharply when it grows, and by averaging when it shrinks."""
    grows = width >= image.width
    return image.resize((width, height), Image.Resampling["NEAREST" if grows else "BOX"])
