"""Simulated designers, who mark levels by a hidden taste that is none of the learner's features.

A designer likes the better half of a game's usual levels, and one mark in ten is a slip.
"""

import importlib.resources
import json

import numpy as np
from scipy import spatial, stats

from rlkernel_pcgrl.formats import jsonl
from rlkernel_pcgrl.rules.level import Level

SLIPS = 0.1
_SHIPPED = importlib.resources.files("rlkernel_pcgrl.games")
GAMES = {
    "zelda": "zelda",
    "crypt": str(_SHIPPED / "crypt.yaml"),
    "keep": str(_SHIPPED / "keep.yaml"),
}
_MONSTERS, _KEYS = ["monster", "bat", "scorpion", "spider"], ["key", "key1", "key2"]


class Scene:
    """What a designer sees of one playable level. Places are rows and columns."""

    def __init__(self, game, tiles):
        self.level = Level.from_stats(tiles, game.stats(tiles[None]), 0)
        self.floor = np.isin(tiles, game.legend.passable)
        self.monsters, self.keys = (
            np.argwhere(np.isin(game.legend.names, names)[tiles]) for names in (_MONSTERS, _KEYS)
        )
        self.route = self.level.route
        self.start, self.goal = self.route[0], self.route[-1]

    def sight_lines(self):
        """Number each cell's unbroken run of floor, along its row and along its column."""
        for flip in (np.asarray, np.transpose):
            walls = np.pad(~flip(self.floor), ((0, 0), (1, 0)), constant_values=True)
            yield flip(walls.cumsum().reshape(walls.shape)[:, 1:])


def _nearest(places, others):
    return spatial.distance.cdist(places, others).min(1)


def ambushes(scene):
    return np.exp(-_nearest(scene.monsters, scene.route) / 2).sum()


def unseen_floor(scene):
    seen = [np.isin(runs, runs[tuple(scene.route.T)]) for runs in scene.sight_lines()]
    return (scene.floor & ~seen[0] & ~seen[1]).sum()


def long_views(scene):
    lengths = [np.bincount(runs[scene.floor])[runs[scene.floor]] for runs in scene.sight_lines()]
    return np.maximum(*lengths).mean()


def ground_circled(scene):
    return spatial.ConvexHull(scene.route, qhull_options="QJ").volume


def rising_danger(scene):
    behind, ahead = (_nearest(scene.monsters, [end]) for end in (scene.start, scene.goal))
    return np.mean((behind - ahead) / (behind + ahead))


def long_strides(scene):
    turns = np.flatnonzero(np.diff(scene.route, 2, axis=0).any(1))
    return np.sort(np.diff([-1, *turns, len(scene.route) - 2]))[-3:].sum()


def lone_monsters(scene):
    return np.sort(spatial.distance.cdist(scene.monsters, scene.monsters))[:, 1].mean()


def few_corners(scene):
    floor = np.pad(scene.floor, 1).astype(int)
    return -((floor[1:, 1:] + floor[:-1, 1:] + floor[1:, :-1] + floor[:-1, :-1]) % 2).sum()


def guarded_keys(scene):
    return np.exp(-spatial.distance.cdist(scene.monsters, scene.keys) / 4).sum()


def climb(scene):
    return np.polyfit(np.linspace(0, 1, len(scene.route)), -scene.route[:, 0], 1)[0]


def hordes(scene):
    return np.exp(-spatial.distance.pdist(scene.monsters) / 4).sum()


def farthest_corner(scene):
    return _nearest(np.argwhere(scene.floor), scene.route).max()


def wandering(scene):
    return len(scene.route) / (3 + np.abs(scene.goal - scene.start).sum())


def halls(scene):
    across, down = (np.bincount(r[scene.floor])[r[scene.floor]] for r in scene.sight_lines())
    return np.minimum(across, down).mean()


TASTES = {
    "ambushes": [ambushes],
    "secrets": [unseen_floor],
    "vistas": [long_views],
    "grand tour": [ground_circled],
    "rising danger": [rising_danger],
    "tidy": [long_strides, lone_monsters, few_corners],
}
"""Each is the sum of its parts' standard scores. These are for reported figures alone."""
TUNING_TASTES = {
    "guards": [guarded_keys],
    "ascent": [climb],
    "hordes": [hordes],
    "outposts": [farthest_corner],
    "wandering halls": [wandering, halls],
    "epic": [halls, hordes, farthest_corner],
}


class Designer:
    """One taste, relative to the ``Scene`` of each of a game's ``usual`` levels."""

    def __init__(self, taste, usual):
        self._parts = (TASTES | TUNING_TASTES)[taste]
        self._spread = self._measure(usual).std(0)
        self._usual = self.values(usual)

    def _measure(self, scenes):
        return np.array([[part(scene) for part in self._parts] for scene in scenes], float)

    def values(self, scenes):
        return (self._measure(scenes) / self._spread).sum(1)

    def percentiles(self, scenes):
        return stats.percentileofscore(self._usual, self.values(scenes), kind="mean")

    def marks(self, scenes, rng):
        return (self.percentiles(scenes) > 50) ^ (rng.random(len(scenes)) < SLIPS)

    def write_marks(self, scenes, rng, file):
        rows = jsonl.encode([scene.level for scene in scenes]).splitlines()
        marked = zip(rows, self.marks(scenes, rng).tolist(), strict=True)
        lines = [json.dumps(json.loads(row) | {"liked": liked}) for row, liked in marked]
        file.write_text("\n".join(lines) + "\n")
