"""How well ``generate --taste`` pleases simulated designers who gave 40 marks, and at what cost.

Each designer marks usual levels of a game. New levels are then ranked among the usual ones by the
hidden taste. The baseline keeps the best eighth of the usual levels that were not marked, as a
ridge regression on the same features ranks them.

    python -m benchmarks.pcgrl.taste [--games zelda ...] [--tuning]
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import attrs
import numpy as np
from rapidfuzz.distance import Indel

import rlkernel
from benchmarks.pcgrl.designers import GAMES, TASTES, TUNING_TASTES, Designer, Scene
from rlkernel_pcgrl import api
from rlkernel_pcgrl.taste.features import features_of, measure
from rlkernel_pcgrl.taste.marks import read_marks

MARKS, USUAL = 40, 320
COLUMNS = ["--taste", "choosing alone", "ridge", "times as long", "routes differ", "significant"]


def timed(game, count, **order):
    """Return verified levels, and the CPU seconds of each after the first attempt's set-up."""
    sampler = api.game_sampler(game, api.Order(**order), search=False)
    attrs.evolve(sampler, request=attrs.evolve(sampler.request, taste=None)).take(1, raw=True)
    began = time.process_time()
    levels = sampler.take(count, raw=False)
    seconds = (time.process_time() - began) / len(levels)
    return [Scene(level.game, level.map) for level in levels], seconds, sampler.request.taste


def route_variety(scenes):
    """The mean edit distance between two levels' routes, from 0 to 1."""
    routes = [[*map(tuple, scene.route.tolist())] for scene in scenes]
    return np.mean([Indel.normalized_distance(*pair) for pair in itertools.combinations(routes, 2)])


def ridge_scores(game, file, levels):
    marks = read_marks([file], game)
    values = measure(game, [*features_of(game).values()], [*(e.level for e in marks), *levels])
    values = np.ma.masked_invalid(values)
    values = ((values - values.mean(0)) / values.std(0)).filled(0)
    seen, liked = values[: len(marks)], np.array([each.liked for each in marks], float)
    gram = seen @ seen.T + np.count_nonzero(seen.any(0)) * np.eye(len(marks))
    return values[len(marks) :] @ seen.T @ np.linalg.solve(gram, liked - liked.mean())


def trials(game, tastes, rounds, count, seed, file):
    """Yield a taste's name and the ``COLUMNS``, for each set of marks."""
    usual, usual_seconds, _ = timed(game, USUAL, seed=seed)
    print(f"usual levels: {1000 * usual_seconds:.0f} ms, routes differ {route_variety(usual):.2f}")
    seeds = itertools.count(seed + 1)
    for name in tastes:
        designer = Designer(name, usual)
        percentiles = designer.percentiles(usual)
        for own_seed in itertools.islice(seeds, rounds):
            rng = rlkernel.derive_rng(own_seed)
            marked, others = np.split(rng.permutation(USUAL), [MARKS])
            designer.write_marks([usual[each] for each in marked], rng, file)
            made, seconds, taste = timed(game, count, seed=own_seed, taste=file)
            maps = [usual[each].level.map for each in others]
            best = [
                percentiles[others[np.argsort(-scores)[: len(others) // 8]]].mean()
                for scores in (taste.score(maps), ridge_scores(taste.game, file, maps))
            ]
            own = seconds / usual_seconds, route_variety(made), "Learnt" in taste.summary
            yield name, [designer.percentiles(made).mean(), *best, *own]


def report(label, rows):
    cells = (f"{name} {value:.2f}" for name, value in zip(COLUMNS, np.mean(rows, 0), strict=True))
    error = np.std(rows, 0, ddof=1)[0] / np.sqrt(len(rows))
    print(f"{label}: {', '.join(cells)}; standard error of the first {error:.1f}", flush=True)


def main(games, tuning, **settings):
    tastes, everything = TUNING_TASTES if tuning else TASTES, []
    with tempfile.TemporaryDirectory() as scratch:
        for game in games:
            found = list(trials(GAMES[game], tastes, file=Path(scratch, "marks.jsonl"), **settings))
            for taste in tastes:
                report(f"{game}, {taste}", [row for name, row in found if name == taste])
            report(game, [row for _, row in found])
            everything += found
    report("all", [row for _, row in everything])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=[*GAMES])
    parser.add_argument("--tuning", action="store_true", help="the tastes that chose the design")
    parser.add_argument("--rounds", type=int, default=2, help="sets of marks for each taste")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000)
    main(**vars(parser.parse_args()))
