"""Judge the `--raw` levels of `generate --game`, from a few examples, against held-out ones.

    python -m benchmarks.pcgrl.styled marsh|keep|cave --out FOLDER
    python -m benchmarks.pcgrl.styled rooms|lode-runner|mario --data DATA --out FOLDER

DATA holds rooms-8.txt, rooms-held-out.txt, lode-runner/ and mario/. Goals are judged again by the
plain Python rules. FOLDER keeps the game, and pictures of its levels.
"""

import argparse
import re
import shutil
import time
from pathlib import Path

import numpy as np

import rlkernel_pcgrl
from rlkernel import Result
from rlkernel_pcgrl import api
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.style.windows import Distribution, share_copied
from tools.pcgrl import drawing, plain
from tools.pcgrl.plain_moves import Walker

GAMES = Path(__file__).with_name("games")
RAW, POOLED, LARGE, SEED = 128, 40, 14, 1
JUMPS = (6, 18)


def texts(case, data):
    """The examples and the held-out levels."""
    if case in {"marsh", "keep", "cave"}:
        return [drawing.text(getattr(drawing, case), *each) for each in [(8, 0), (40, 1)]]
    if case == "rooms":
        return [(data / name).read_text() for name in ("rooms-8.txt", "rooms-held-out.txt")]
    levels = [file.read_text() for file in sorted((data / case).iterdir())]
    parts = (levels[:5], levels[5:]) if case == "mario" else (levels[:10], levels[30:])
    return ["\n\n".join(part) for part in parts]


def two_locks(level, rows, walker):
    way = walker.route("player", "exit")
    shut = [Walker(level.game, rows, door).route("player", "exit") for door in ("door1", "door2")]
    return {
        "meet every goal": way >= 60
        and shut == [-1, -1]
        and walker.route("player", "treasure", "exit") >= way + 8
        and len(plain.regions(walker.places())) == 1
        and level.meets_every_goal
    }


def lode_runner(level, rows, walker):
    gold = set(walker.cells("gold"))
    return {
        "have all gold in reach": bool(gold) and gold <= walker.reached("player"),
        "meet every goal": level.meets_every_goal,
    }


def mario(level, rows, walker):
    starts, exits = walker.cells("start"), walker.cells("exit")
    spans = len(starts) == len(exits) == 1 and starts[0][1] < 15 and exits[0][1] >= 135
    columns = ["".join(column) for column in zip(*rows, strict=True)]
    half = any(re.search(r"<(?!>)|(?<!<)>|\[(?!])|(?<!\[)]", row) for row in rows)
    lidless = any(re.search(r"[-oEPF][\[\]]", column) for column in columns)
    return {
        "have a route from left to right": spans and walker.route("start", "exit") >= 0,
        "have only whole pipes": not (half or lidless),
        "meet every goal, and their target for jumps": level.meets_every_goal,
    }


def attempts(game, order, count, *, search):
    """Return raw levels, and the CPU time for each that passes."""
    sampler = api.game_sampler(game, order, search=search)
    sampler.take(1, raw=True)  # Learn the style, and compile.
    began = time.process_time()
    levels = sampler.take(count, raw=True)
    passing = sum(level.meets_every_goal for level in levels)
    return levels, (time.process_time() - began) / passing if passing else np.inf


def report_style(levels, held_out):
    game = levels[0].game
    made, examples, held_out = (
        [game.terrain_under(each) for each in maps]
        for maps in ([level.map for level in levels], game.example_levels, held_out)
    )
    few = len(examples)
    for side in (3, 4, 5):
        style = Distribution.of(held_out, side)
        own, pooled = (
            style.distance(examples),
            style.distance(made[:: len(made) // POOLED][:POOLED]),
        )
        sets = [style.distance(made[n :: len(made) // few][:few]) for n in range(len(made) // few)]
        print(
            f"style distance at {side} × {side}, over the examples' own {own:.3f}: "
            f"{pooled / own:.2f} for {POOLED} levels, {np.mean(sets) / own:.2f} in sets of {few}"
        )
    copied = (share_copied(each, examples) for each in (made, held_out))
    print("copied: {:.1%}; of the held-out levels, {:.1%}".format(*copied))


def main(case, data, out, search):
    judge = {"lode-runner": lode_runner, "mario": mario}.get(case, two_locks)
    game = out / "game.yaml"
    out.mkdir(parents=True, exist_ok=True)
    shutil.copy(GAMES / f"{judge.__name__.replace('_', '-')}.yaml", game)
    for name, text in zip(["examples.txt", "held-out.txt"], texts(case, data), strict=True):
        (out / name).write_text(text)
    order = api.Order(targets={"jumps": JUMPS} if case == "mario" else None, seed=SEED)
    levels, _ = attempts(game, order, RAW, search=search)
    rlkernel_pcgrl.write_levels(levels[:: RAW // 12][:12], out / "levels.png")
    drawn = [level.game.legend.rows(level.map) for level in levels]
    checks = [
        judge(*each, Walker(each[0].game, each[1])) for each in zip(levels, drawn, strict=True)
    ]
    for name in checks[0]:
        print(f"of {RAW} raw levels, {Result.of_share('', '', [c[name] for c in checks])} {name}")
    report_style(levels, read_levels(out / "held-out.txt", levels[0].game))
    if judge is two_locks:
        large, seconds = attempts(game, api.Order(size=(64, 64), seed=SEED), LARGE, search=search)
        rlkernel_pcgrl.write_levels(large[:4], out / "large.png")
        print(f"a verified level at 64 × 64: {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["rooms", "marsh", "keep", "cave", "lode-runner", "mario"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--search", action="store_true")
    main(**vars(parser.parse_args()))
