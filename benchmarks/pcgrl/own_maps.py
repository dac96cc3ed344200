"""New maps from the editors' own samples, by ``init`` and ``generate``, beside their examples.

FOLDER holds copies of mapeditor/tiled and deepnight/ldtk. The maps, and a picture of each sample's
first example beside its new maps, are left in OUT.

    python -m benchmarks.pcgrl.own_maps FOLDER OUT
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import time
import warnings
from pathlib import Path

import attrs
import jsonschema
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import rlkernel_pcgrl
from rlkernel_pcgrl.evaluation.checking import check_map
from rlkernel_pcgrl.formats.projects import artwork_of

SAMPLES = {
    "desert.tmx": [],
    "orthogonal-outside.tmx": [],
    "island.tmx": [],
    "sewers.tmx": ["0..23,38,39,69"],
    "Typical_TopDown_example.ldtk": [],
    "Typical_2D_platformer_example.ldtk": [],
}
"""Each with the walls to name, where it does not say what blocks."""
WINDOW = 16
COLUMNS = [
    "sample",
    "size",
    "pairs seen",
    "without blank pairs",
    "props cut",
    "windows copied",
    "without blank windows",
    "CPU s per map",
    "editor accepts",
    "read back verified",
]


def pairs(artwork):
    """Yield for each two neighbouring cells the pair of tiles that they have on each layer."""
    layers = artwork.layers
    for axis, (a, b) in enumerate(
        [(layers[:, :, :-1], layers[:, :, 1:]), (layers[:, :-1], layers[:, 1:])]
    ):
        for both in np.stack([a, b], -1).reshape(len(layers), -1, 2).swapaxes(0, 1).tolist():
            yield [(axis, layer, *pair) for layer, pair in enumerate(both)]


def pairs_seen(examples, artworks):
    """Return the share of neighbours whose pair on every layer an example has too.

    The second share leaves out blank pairs, which are two cells that are the same.
    """
    known = {each for example in examples for cells in pairs(example) for each in cells}
    made = [cells for artwork in artworks for cells in pairs(artwork)]
    seen = np.array([known.issuperset(cells) for cells in made])
    is_blank = np.array([all(a == b for *_, a, b in cells) for cells in made])
    return seen.mean(), seen[~is_blank].mean()


def joins(project, artwork):
    """Yield each tile above the ground with each direction, and whether the next cell that way
    has, on any layer, the next tile of the tileset. At the map's edge it has not."""
    shape = artwork.terrain.shape
    places = np.array(
        [project.atlas_places(n, codes.ravel()) for n, codes in enumerate(artwork.layers)]
    ).reshape(-1, *shape, 3)
    padded = np.pad(places, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-1)
    for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1)]:
        beside = padded[:, 1 + y : 1 + y + shape[0], 1 + x : 1 + x + shape[1]]
        for layer in range(1, len(places)):
            goes_on = (beside == places[layer] + [0, x, y]).all(-1).any(0)
            has_tile = places[layer, ..., 0] >= 0
            for code, joined in zip(
                artwork.layers[layer][has_tile], goes_on[has_tile], strict=True
            ):
                yield (layer, code, x, y), joined


def props_cut(project, artworks):
    """Count the joins that the examples always keep and the new maps break, and all such joins."""
    drawn = [each for example in project.examples for each in joins(project, example)]
    always = {key for key, _ in drawn} - {key for key, joined in drawn if not joined}
    kept = [joined for art in artworks for key, joined in joins(project, art) if key in always]
    return f"{len(kept) - sum(kept)} of {len(kept):,} joins"


def windows(artwork):
    if min(artwork.terrain.shape) >= WINDOW:
        view = sliding_window_view(artwork.layers.astype(np.int64), (WINDOW, WINDOW), (1, 2))
        for y, x in np.ndindex(view.shape[1:3]):
            yield view[:, y, x]


def windows_copied(examples, artworks):
    """Return the share of windows that an example has on all layers.

    The second share leaves out blank windows, which are one cell all over.
    """
    known = {each.tobytes() for example in examples for each in windows(example)}
    made = [each for artwork in artworks for each in windows(artwork)]
    copied = np.array([each.tobytes() in known for each in made])
    is_blank = np.array([(each == each[:, :1, :1]).all() for each in made])
    return (copied.mean(), copied[~is_blank].mean()) if made else (np.nan, np.nan)


def editor_accepts(files, folder):
    """Say how many files Tiled's renderer draws, or LDtk's schema accepts."""
    if files[0].suffix == ".ldtk":
        schema = json.loads(find(folder, "JSON_SCHEMA.json").read_text("utf-8"))
        validator = jsonschema.Draft7Validator(schema)
        passed = [validator.is_valid(json.loads(file.read_bytes())) for file in files]
    elif shutil.which("tmxrasterizer"):
        env = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
        commands = (["tmxrasterizer", file, file.with_suffix(".png")] for file in files)
        passed = [not subprocess.run(c, env=env, capture_output=True).returncode for c in commands]
    else:
        return "no tmxrasterizer"
    return f"{sum(passed)} of {len(passed)}"


def find(folder, name):
    if not (found := sorted(folder.rglob(name), key=lambda file: len(file.parts))):
        raise SystemExit(f"there is no {name} under {folder}")
    return found[0]


def measure(name, folder, out, count, seed):
    sample, file = find(folder, name), out / f"{Path(name).stem}.yaml"
    rlkernel_pcgrl.init_game(sample, file, walls=SAMPLES[name], force=True)
    list(map(artwork_of, rlkernel_pcgrl.generate(file, 1, seed=seed + 1)))  # This may compile.
    start, written = time.process_time(), file.with_suffix(sample.suffix)
    levels = rlkernel_pcgrl.generate(file, count, seed=seed)
    levels = [attrs.evolve(level, art=artwork_of(level)) for level in levels]
    rlkernel_pcgrl.write_levels(levels, written, force=True)
    seconds = (time.process_time() - start) / len(levels)
    game, artworks = levels[0].game, [level.art for level in levels]
    project, files = game.project, game.project.files(written, len(levels))
    example = attrs.evolve(check_map(game.example_levels[0], game), art=project.examples[0])
    rlkernel_pcgrl.write_levels([example, *levels], file.with_suffix(".png"))
    checked = itertools.chain.from_iterable(rlkernel_pcgrl.check(each, file) for each in files)
    return [
        sample.stem,
        " × ".join(map(str, game.size)),
        *(f"{share:.1%}" for share in pairs_seen(project.examples, artworks)),
        props_cut(project, artworks),
        *(f"{share:.1%}" for share in windows_copied(project.examples, artworks)),
        f"{seconds:.2f}",
        editor_accepts(files, folder),
        f"{sum(bool(level.meets_every_goal) for level in checked)} of {count}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--samples", nargs="+", choices=SAMPLES, default=SAMPLES)
    parser.add_argument("--count", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for name in given.samples:
        row = measure(name, given.folder, given.out, given.count, given.seed)
        print("|", " | ".join(row), "|", flush=True)
