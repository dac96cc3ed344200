"""One steerable zelda policy on sizes, targets and sketches that its training never drew.

Levels are `--raw`, and are judged by the plain Python rules. Beside it stand the same policy before
training, the unsteered `pcgrl/zelda`, and greedy search with the same budget of edits.

    rlkernel run pcgrl/steerable --out runs/steerable
    rlkernel run pcgrl/zelda --out runs/zelda
    python -m benchmarks.pcgrl.steering runs/steerable runs/zelda
"""

import argparse
import contextlib
import functools
import tempfile

import numpy as np

import rlkernel
from rlkernel import Result
from rlkernel_pcgrl.envs.core.rollouts import by_policy
from rlkernel_pcgrl.envs.tiles import search
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.policies.actor import Actor
from rlkernel_pcgrl.rules.tiles import FREE
from tools.pcgrl import plain

SIZES = [(8, 8), (10, 8), (13, 7), (14, 10), (18, 12)]
TARGETS = {"between": range(17, 40, 2), "beyond": [10, 12, 14, 42, 45, 48, 52, 56]}
SKETCHES = {
    "ends": "P??????????/???????????/???????????/???????????/???????????/???????????/??????????D",
    "all three": "???????????/?P???????K?/???????????/???????????/???????????/?????D?????/"
    "???????????",
    "two rooms": "?????#?????/?????#?????/?????#?????/???...?????/?????#?????/?????#?????/"
    "?????#?????",
    "vault": "?????????????/?????#####???/?????#.K.#???/?????#.B.#???/?????##.##???/"
    "?????????????/?????????????/P????????????",
    "hall": "????????????/????????????/??........??/??.#.##.#.??/??........??/????????????/"
    "????????????/????????????",
}


def path_length(level):
    """Of a playable level, or else None."""
    stats = plain.zelda(level)
    if [stats[name] for name in ("player", "key", "door", "regions")] != [1, 1, 1, 1]:
        return None
    (key,), (door,) = plain.cells(level, {3}), plain.cells(level, {4})
    reach = plain.distances(key, {*plain.cells(level, {0, 2, 3, 5, 6, 7}), door})
    return stats["path-length"] if door in reach else None


def attempt(trainer, size, targets, sketch=None, generate=None):
    """One level for each target, from the same start maps for every system."""
    steers = bool(trainer.task.steered) and targets[0] is not None
    request = Request.of(trainer.task, size, {"path-length": (0, 999)} if steers else {}, sketch)
    ranges = [{"path-length": (target, target)} for target in targets]
    sketches = np.array([request.sketch] * len(targets))
    start = request.task.start(sketches, np.random.default_rng(0), ranges if steers else ())
    actor = Actor(trainer.stored_policy, np.random.default_rng(1))
    return (generate or by_policy(actor))(start).levels


def hits(levels, targets):
    lengths = [path_length(level.tolist()) for level in levels]
    return [n is not None and abs(n - t) <= 2 for n, t in zip(lengths, targets, strict=True)]


def share(flags):
    return str(Result.of_share("", "", flags))


def steering(systems, count):
    drawn = systems["steerable"][0].task
    steered = drawn.steered["path-length"]
    assert not {f"{w}x{h}" for w, h in SIZES} & {*drawn.sizes, "11x7"}
    for name, values in TARGETS.items():
        assert not set(values) & set(range(steered.low, steered.high + 1, steered.step))
        print(f"\nPlayable and within 2 of targets {name} those of training: {list(values)}")
        for system, (trainer, generate, part) in systems.items():
            targets = np.resize(values, count // part)
            found = [
                hits(attempt(trainer, size, targets, generate=generate), targets) for size in SIZES
            ]
            sizes = [f"{w}x{h} {np.mean(f):.1%}" for (w, h), f in zip(SIZES, found, strict=True)]
            print(f"{system}: {share(np.ravel(found))}; {', '.join(sizes)}", flush=True)


def sketches(systems, count):
    """Drawn sketches, and ones made by pinning parts of playable levels, which must allow one."""
    symbols = {symbol: tile for tile, symbol in enumerate(".#PKDBSX")} | {"?": FREE}
    groups = {
        name: [np.array([[symbols[c] for c in row] for row in rows.split("/")], np.int8)]
        for name, rows in SKETCHES.items()
    }
    beam = functools.partial(search.beam, width=2)
    found = attempt(
        systems["steerable"][0], (10, 8), np.resize(TARGETS["between"], 24), generate=beam
    )
    playable = [level for level in found if path_length(level.tolist())]
    for part in (0.2, 0.5, 0.8):
        pinned = np.random.default_rng(1).random((len(playable), 8, 10)) < part
        groups[f"{part:.0%} of a level"] = list(np.where(pinned, playable, FREE).astype(np.int8))
    print("\nPlayable, from sketches")
    for system, (trainer, generate, part) in systems.items():
        results, kept = {}, []
        for name, group in groups.items():
            for sketch in group:
                levels = attempt(
                    trainer, None, [None] * -(-count // part // len(group)), sketch, generate
                )
                kept += [(level == sketch)[sketch != FREE].all() for level in levels]
                results.setdefault(name, []).extend(bool(path_length(x.tolist())) for x in levels)
        each = ", ".join(f"{name} {np.mean(flags):.1%}" for name, flags in results.items())
        overall = share(np.concatenate(list(results.values())))
        print(f"{system}: {overall}; pins kept in {sum(kept)} of {len(kept)}; {each}", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("steerable")
parser.add_argument("unsteered", nargs="?", help="Without it, no baseline is measured.")
parser.add_argument("--count", type=int, default=240, help="Levels for each size or sketch.")
arguments = parser.parse_args()

with contextlib.ExitStack() as stack:
    trained = stack.enter_context(rlkernel.load(arguments.steerable))
    systems = {"steerable": (trained, None, 1)}
    if arguments.unsteered:
        blank = rlkernel.run(
            "pcgrl/steerable",
            ["stop.updates=0", "trainer.episodes=1"],
            out=stack.enter_context(tempfile.TemporaryDirectory()),
            quiet=True,
        )
        systems |= {  # The slow ones get a fifth as many levels.
            "untrained": (stack.enter_context(rlkernel.load(blank)), None, 5),
            "unsteered": (stack.enter_context(rlkernel.load(arguments.unsteered)), None, 1),
            "greedy search": (trained, functools.partial(search.beam, width=1), 5),
        }
    steering(systems, arguments.count)
    sketches(systems, arguments.count)
