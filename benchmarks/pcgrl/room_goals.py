"""Time verified free-form floors with goals about rooms, beside the crypt's own.

    python -m benchmarks.pcgrl.room_goals --out FOLDER

FOLDER keeps pictures of the floors.
"""

import argparse
from pathlib import Path

import rlkernel_pcgrl
from benchmarks.pcgrl.styled import GAMES, attempts
from rlkernel_pcgrl import api

CRYPT = Path(rlkernel_pcgrl.__file__).parent / "games/crypt.yaml"


def main(out, count, seed):
    out.mkdir(parents=True, exist_ok=True)
    for name, search in [("search", True), ("shipped policy", False)]:
        order = api.Order(seed=seed)
        _, plain = attempts(CRYPT, order, count, search=search)
        levels, seconds = attempts(GAMES / "lair.yaml", order, count, search=search)
        passing = [level for level in levels if level.meets_every_goal]
        rlkernel_pcgrl.write_levels(passing[:6], out / f"{name.replace(' ', '-')}.png")
        print(
            f"{name}: {len(passing)} of {count} attempts pass; {seconds:.3f} s for each, "
            f"{seconds / plain:.1f} times the crypt's {plain:.3f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=64)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
