"""The shipped policy on five games and styles that neither its training nor any tuning saw.

    python -m benchmarks.pcgrl.meta speed|training [CASE...] --data DATA --out FOLDER

`speed` gives the CPU time of a verified level, as `generate --game` makes it with and without
`--search`. `training` trains `pcgrl/styled` from nothing, and for a quarter as long from the
shipped policy. DATA is as in styled.py.
"""

import argparse
import shutil
import time
from pathlib import Path

import numpy as np

import rlkernel
from benchmarks.pcgrl.styled import GAMES, JUMPS, texts
from rlkernel import Result, Score
from rlkernel_pcgrl import api
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import by_policy
from rlkernel_pcgrl.policies.stored import StoredPolicy

CASES = {
    "keep": "two-locks",
    "marsh": "twelve-goals",
    "cave": "hoard",
    "rooms": "gaol",
    "mario": "mario",
}
"""Each style's game."""
ROUNDS, BATCHES = 6, {"mario": 2}
UPDATES, STARTS, FEW_EDITS = 64, 128, 32


def speed(case, game):
    order = api.Order(targets={"jumps": JUMPS} if case == "mario" else None, seed=1)
    samplers = [api.game_sampler(game, order, search=search) for search in (False, True)]
    count = BATCHES.get(case, 1) * samplers[0].batch
    for sampler in samplers:  # Learn the style and compile. The first batches are also smaller.
        sampler.take(sampler.batch, raw=True)
    seconds, verified = np.zeros((2, ROUNDS, 2))
    for turn in np.ndindex(seconds.shape):
        began = time.process_time()
        levels = samplers[turn[1]].take(count, raw=True)
        seconds[turn] = time.process_time() - began
        verified[turn] = sum(level.meets_every_goal for level in levels)
    times, shares = 1000 * seconds.sum(0) / verified.sum(0), verified.mean(0) / count
    ratio = Result.of_seeds("", "", (np.log(seconds / verified) @ [1, -1]).tolist())
    cells = [f"{each:.0f} ms, {share:.0%}" for each, share in zip(times, shares, strict=True)]
    return [*cells, "{:.2f} ({:.2f}–{:.2f})".format(*np.exp([ratio.value, ratio.low, ratio.high]))]


def successes(task, policy):
    """Which held-out starts meet every goal: in a few edits, and in the whole budget."""
    ((_, start),) = task.start_split("test", STARTS, rlkernel.derive_rng(seeds.EVALUATION))
    early, steps = np.zeros((2, STARTS), int)

    def note(rows, batch):
        steps[rows] += 1
        early[rows] |= batch.stats.meets_every_goal & (steps[rows] <= FEW_EDITS)

    rollout = by_policy(task.actor(policy, np.random.default_rng(0)), note)(start)
    return Score.of_share(early), Score.of_share(rollout.stats.meets_every_goal)


def training(case, game):
    settings = {"env.game": str(game), "evaluate": False, "trainer.episodes": 1}
    if case == "mario":
        settings["env.targets.jumps"] = dict(zip(["low", "high"], JUMPS, strict=True))
    policies = []
    for pretrained, updates in [(False, UPDATES), (True, UPDATES // 4)]:
        out = game.with_name(f"run-{updates}")
        if not out.exists():
            own = {"env.pretrained": pretrained, "stop.updates": updates}
            rlkernel.run("pcgrl/styled", settings | own, out=out, quiet=True)
        policies.append(StoredPolicy.read(rlkernel.RunDirectory(out).checkpoint("last")))
    task = rlkernel.load_config(out).env.instance
    scores = [successes(task, each) for each in [*policies, task.shipped_policy()]]
    changes = [warm.change(cold, "", "") for cold, warm in zip(*scores[:2], strict=True)]
    cells = [f"{early.value:.0%} / {late.value:.0%}" for early, late in scores]
    return [*cells, " / ".join(map(str, changes))]


HEADERS = {
    speed: "policy | search | ratio",
    training: f"from nothing, {UPDATES} updates | from shipped, {UPDATES // 4} | shipped | change",
}

if __name__ == "__main__":
    measures = {each.__name__: each for each in HEADERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    measure = measures[arguments.measure]
    print(f"| style | game | {HEADERS[measure]} |")
    for case in arguments.cases:
        (folder := arguments.out / case).mkdir(parents=True, exist_ok=True)
        (folder / "examples.txt").write_text(texts(case, arguments.data)[0])
        game = Path(shutil.copy(GAMES / f"{CASES[case]}.yaml", folder))
        print(f"| {case} | {CASES[case]} | {' | '.join(measure(case, game))} |", flush=True)
