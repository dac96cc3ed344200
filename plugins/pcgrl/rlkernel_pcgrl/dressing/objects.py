"""A level's items, as the objects that stand for them in the examples."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np
import scipy  # Its submodules are slow to import, and load on first use.

from rlkernel_pcgrl.arrays import Flags, Levels
from rlkernel_pcgrl.dressing.stock import Stock
from rlkernel_pcgrl.rules import scene
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject
from rlkernel_pcgrl.rules.game import Game

_MISFIT = 0.05


def where(game: Game, stock: Stock, level: Levels) -> Flags:
    """Return the cells whose item is an object, as is any that the examples do not paint."""
    drawn = {thing.tile for things in stock.objects.values() for thing in things}
    return np.isin(level, [t for t in game.items if t in drawn or t not in stock.tiles])


def flattened(game: Game, artwork: Artwork) -> Levels:
    """Return the level that a map is: its terrain, with each item that has room to stand."""
    level, legend = artwork.terrain.copy(), game.legend
    for thing in artwork.objects:
        x, y = thing.cell
        # A door would not fill the way that it was put in, so it is placed anew.
        if (
            thing.tile is not None
            and thing.tile not in legend.locks
            and level[y, x] in legend.grounds
        ):
            level[y, x] = thing.tile
    return level


def furnished(
    game: Game, stock: Stock, artwork: Artwork, level: Levels, rng: np.random.Generator
) -> Artwork:
    """Return a map whose items are just those of ``level``. What is only art stays."""
    decoration = [thing for thing in artwork.objects if thing.tile is None]
    items = _items(game, stock, artwork.objects, level, rng)
    return attrs.evolve(artwork, objects=[*decoration, *items])


def settled(stock: Stock, artwork: Artwork) -> Artwork:
    """Return a new map with its decoration in places that suit it."""
    items = [thing for thing in artwork.objects if thing.tile is not None]
    return attrs.evolve(artwork, objects=[*_decoration(stock, artwork), *items])


def _decoration(stock: Stock, artwork: Artwork) -> Iterator[MapObject]:
    """Move each object that is only art to the nearest place like its own, if there is one.

    Such a place has the same cells solid under and beside it, so a door still has its frame.
    """
    is_solid = np.isin(artwork.terrain, stock.legend.solid)
    taken = np.zeros_like(is_solid)
    for thing in (each for each in artwork.objects if each.tile is None):
        setting, (left, top, width, height) = stock.settings[id(thing.original)], thing.box
        if height > is_solid.shape[0] or width > is_solid.shape[1]:
            continue
        agreement = scipy.signal.correlate(np.pad(2 * is_solid - 1, 1), setting, "valid")
        misses = (np.count_nonzero(setting) - agreement) / 2
        places = np.argwhere(misses <= _MISFIT * setting.size)
        places = places[~taken[*places.T] | (places == [top, left]).all(1)]
        if len(places):
            y, x = places[np.square(places - [top, left]).sum(1).argmin()].tolist()
            taken[y, x] = True
            yield thing.moved(x - left, y - top)


def _items(
    game: Game, stock: Stock, present: Sequence[MapObject], level: Levels, rng: np.random.Generator
) -> Iterator[MapObject]:
    _, items, sizes = scene.split(game, level)
    is_object, doors = where(game, stock, level), game.legend.locks
    kept = {(*thing.cell, thing.tile): thing for thing in present}
    models = [thing for things in stock.objects.values() for thing in things]
    for (y, x, tile), (width, height) in zip(items.tolist(), sizes.tolist(), strict=True):
        if not is_object[y, x]:
            continue
        box, alike = (x, y, width, height), [thing for thing in models if thing.tile == tile]
        if (own := kept.get((x, y, tile))) and (tile not in doors or own.box == box):
            yield own
        elif not alike:
            yield MapObject((x, y), box, tile, None)
        elif tile in doors:
            model = min(alike, key=lambda t: abs(t.box[2] - width) + abs(t.box[3] - height))
            yield attrs.evolve(model, cell=(x, y), box=box)
        else:
            yield alike[rng.integers(len(alike))].moved(x, y)
