"""New maps in a project's art: for a level that is given, or from nothing."""

import functools
import zlib

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.dressing import access, objects
from rlkernel_pcgrl.dressing.quilt import ANY, Quilt
from rlkernel_pcgrl.dressing.stock import Stock
from rlkernel_pcgrl.grid.moves import bitmask
from rlkernel_pcgrl.rules.artwork import Artwork
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE

_DRAFTS = 3
_DRESSING_EFFORT = 0.5
_TOLERATED = 0.01
"""The misfit below which no other draft is tried."""

_learn = functools.lru_cache(4)(Stock.learn)


def dress(game: Game, level: Levels) -> Artwork:
    """Return a map in the art of the game's project that reads as ``level``, the same each time."""
    rng = np.random.default_rng(zlib.crc32(level.tobytes()))
    dresser = Dresser(game)
    return dresser.finish(dresser.follow(level, rng), level, rng)


@attrs.frozen(eq=False)
class Dresser:
    """Its drafts are ``(height, width)`` maps of stacks."""

    game: Game

    @property
    def stock(self) -> Stock:
        assert self.game.project is not None
        return _learn(self.game.project, self.game.legend)

    def draft(self, sketch: Levels, rng: np.random.Generator, *, connected: bool) -> Ints:
        """Make up a map that has the tiles of ``sketch``. Its seams are the best of a few tries."""
        tries = []
        for _ in range(_DRAFTS):
            quilt = self._quilt(sketch, rng)
            quilt.synthesise(is_new=True)
            quilt.mend()
            is_shut = not access.open_up(quilt, everywhere=connected)
            tries.append(((is_shut, quilt.misfit), quilt.stacks))
            if not is_shut and quilt.misfit <= _TOLERATED:
                break
        return min(tries, key=lambda each: each[0])[1]

    def follow(self, level: Levels, rng: np.random.Generator) -> Ints:
        """Return a draft that has the tiles of ``level``, whatever seams that takes."""
        return self._followed(level, rng).stacks

    def misfit(self, level: Levels) -> float:
        """Return the ``Quilt.misfit`` of the art that follows a level."""
        return self._followed(level, np.random.default_rng(0)).misfit

    def level(self, draft: Ints, sketch: Levels) -> Levels:
        """Return the level that a draft is, with the items that came with its cells."""
        level = objects.flattened(self.game, self.stock.artwork(draft))
        return np.where(sketch == FREE, level, sketch)

    def finish(self, draft: Ints, level: Levels, rng: np.random.Generator) -> Artwork:
        """Return the map of a draft, with the items of ``level`` and any tiles that it changed."""
        quilt = self._quilt(level, rng)
        if not (quilt.allowed >> self.stock.tiles[draft] & 1).all():
            quilt.stacks[:] = draft
            quilt.mend()
            draft = quilt.stacks
        artwork = objects.settled(self.stock, self.stock.artwork(draft))
        return objects.furnished(self.game, self.stock, artwork, level, rng)

    def refurnish(
        self, artwork: Artwork, level: Levels, rng: np.random.Generator
    ) -> Artwork | None:
        """Return a user's map with the items of ``level``, unless that changes a painted tile."""
        if not (self._quilt(level, rng).allowed >> artwork.terrain & 1).all():
            return None
        return objects.furnished(self.game, self.stock, artwork, level, rng)

    def _followed(self, level: Levels, rng: np.random.Generator) -> Quilt:
        quilt, rooms = self._quilt(level, rng), self.game.rooms
        quilt.copy_blocks(rooms.size if rooms else None)
        if not rooms:  # A room is kept as it was drawn.
            quilt.synthesise(_DRESSING_EFFORT, is_new=False)
        quilt.mend()
        return quilt

    def _quilt(self, level: Levels, rng: np.random.Generator) -> Quilt:
        game, is_object = self.game, objects.where(self.game, self.stock, level)
        allowed = np.where(level == FREE, ANY, np.int64(1) << level.clip(0))
        allowed[is_object] = bitmask([t for t in game.legend.grounds if t not in game.items])
        return Quilt(
            self.stock, rng, np.where(is_object, game.terrain_under(level), level), allowed
        )
