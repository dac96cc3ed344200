"""The levels that a pack's loaders make, as ``generate --pack`` gives them."""

import os
from pathlib import Path
from typing import Self

import attrs

import rlkernel
from rlkernel_pcgrl.formats import text
from rlkernel_pcgrl.generation.difficulty import make_bins
from rlkernel_pcgrl.generation.request import Targets, check_count, target_ranges
from rlkernel_pcgrl.pack import art, loader
from rlkernel_pcgrl.pack.format import Pack, find, read
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level


@attrs.frozen
class Floors:
    file: Path
    pack: Pack
    made: list[loader.Floor]

    @classmethod
    def of(cls, path: str | os.PathLike[str], count: int, seed: int, targets: Targets) -> Self:
        """Make the floors of ``count`` seeds from ``seed`` on. They climb a range of targets."""
        pack = read(path)
        check_count(count, max(layout.width * layout.height for layout in pack.layouts))
        steps = [
            {name: (low + high) // 2 for name, (low, high) in bin_.ranges.items()}
            for bin_ in make_bins(target_ranges(targets, pack.statistics), count)
            for _ in range(bin_.wanted)
        ]
        made = [loader.generate(pack, seed + number, step) for number, step in enumerate(steps)]
        return cls(find(path), pack, made)

    def checked(self, game: Game) -> list[Level]:
        """Check each against the game's goals, or the targets that the pack has in their place."""
        tiles = dict(zip(game.legend.names, game.legend.symbols, strict=True))
        if tiles != self.pack.tiles or not set(self.pack.targets) <= set(game.goal_names):
            raise rlkernel.InputError(f"{self.file} was made for a game with other tiles or goals")
        return [self._check(floor, game) for floor in self.made]

    def _check(self, floor: loader.Floor, game: Game) -> Level:
        (tiles,) = text.decode(floor.rows, game)
        stats = game.stats(tiles[None]).aimed_at(self.pack.targets)
        level = Level.from_stats(tiles, stats, 0, start_known=False)
        artwork = art.artwork_of(game, floor, tiles)
        return attrs.evolve(level, inputs=[self.file.absolute()], art=artwork)
