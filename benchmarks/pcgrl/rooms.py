"""Time dungeons on a grid, and compare how often their rooms occur with the examples.

    python -m benchmarks.pcgrl.rooms --data DATA --out FOLDER

DATA holds zelda-quest-1.txt. The peer is rejection sampling of the env's random layouts. FOLDER
keeps the game, and a picture of its floors.
"""

import argparse
import collections
import shutil
import time
from pathlib import Path

import attrs
import numpy as np

import rlkernel_pcgrl
from rlkernel_pcgrl import api
from rlkernel_pcgrl.dungeon.library import cut
from rlkernel_pcgrl.envs.core.rollouts import Rollout
from rlkernel_pcgrl.timing.deadline import Deadline

GAME = Path(__file__).with_name("games") / "quest.yaml"
FLOORS, SEED = 500, 1


def timed(sampler, count):
    """Return verified floors, and the CPU milliseconds of each."""
    sampler.take(1, raw=True)
    began = time.process_time()
    levels = sampler.take(count, raw=False, limit=Deadline(1))
    return levels, 1000 * (time.process_time() - began) / len(levels)


def shares(levels, library):
    """Return each room's share of the rooms of some levels. A room's flips count as it."""
    counts = collections.Counter()
    for level in levels:
        rooms = cut(library.game.terrain_under(level), library.shape)
        for room in library.doorways.closed(rooms[(rooms != library.rock).any((1, 2))]):
            counts[min(np.flip(room, axes).tobytes() for axes in [(), 0, 1, (0, 1)])] += 1
    return {room: count / counts.total() for room, count in counts.items()}


def distance(one, other):
    """Return the total variation distance: the share of rooms that would have to change."""
    return sum(abs(one.get(room, 0) - other.get(room, 0)) for room in {*one, *other}) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    shutil.copy(args.data / "zelda-quest-1.txt", args.out)
    search = api.game_sampler(shutil.copy(GAME, args.out), api.Order(seed=SEED), search=True)
    levels, searched = timed(search, FLOORS)
    peer = attrs.evolve(search, generator=lambda _rng: Rollout.unedited)
    _, rejected = timed(peer, FLOORS // 10)
    print(f"search: {searched:.0f} ms per verified floor, of {len(levels)}")
    print(f"random layouts: {rejected:.0f} ms, or {rejected / searched:.1f} times as long")

    library = search.request.task.starter.library
    examples = library.game.example_levels
    drawn, made = shares(examples, library), shares([level.map for level in levels], library)
    print(f"{len(made)} of the examples' {len(drawn)} rooms occur. Distance from their shares:")
    print(f"  generated floors: {distance(drawn, made):.2f}")
    print(
        f"  every room equally often: {distance(drawn, dict.fromkeys(drawn, 1 / len(drawn))):.2f}"
    )
    halves = distance(shares(examples[::2], library), shares(examples[1::2], library))
    print(f"  odd examples, from even ones: {halves:.2f}")
    rlkernel_pcgrl.write_levels(levels[:6], args.out / "floors.png")


if __name__ == "__main__":
    main()
