"""What is learnt from examples: terrain, sites, and the measures of both."""

import collections
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import rlkernel
from rlkernel_pcgrl.envs.styled.task import StyledTask
from rlkernel_pcgrl.generation.deduplication import NearDuplicateFilter
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.style.windows import Distribution, share_copied
from tests.support import ROOT
from tools.pcgrl import drawing

GAMES = ROOT / "plugins/pcgrl/rlkernel_pcgrl/games"
SEEDS = st.integers(0, 2**32)


def plain_windows(levels, side):
    views = (sliding_window_view(each, (side, side)).reshape(-1, side * side) for each in levels)
    return collections.Counter(window.tobytes() for view in views for window in view)


def plain_divergence(first, second, side):
    p, q = (plain_windows(levels, side) for levels in (first, second))
    shares = [(p[key] / p.total(), q[key] / q.total()) for key in p | q]
    return sum(x * math.log2(2 * x / sum(pair)) for pair in shares for x in pair if x) / 2


def padded(levels):
    return [np.pad(level, 1, constant_values=99) for level in levels]


def small_game(examples, tiles="", goals="regions: {regions: passable, want: 1..}", more=""):
    Path("examples.txt").write_text(examples.replace("/", "\n"))
    Path("game.yaml").write_text(
        f"size: 12x9\nexamples: examples.txt\n{more}\ngoals: {{{goals}}}\n"
        f"tiles: {{floor: {{symbol: .}}, wall: {{symbol: '#', passable: false}}, {tiles}}}"
    )
    return StyledTask(game="game.yaml").blueprint


@given(SEEDS, st.integers(2, 5))
def test_the_style_distance_equals_its_twin(seed, side):
    first, second = (np.random.default_rng(seed).random((2, 3, 7, 9)) < 0.1).astype(np.int8)
    ours = Distribution.of(first, side).distance(second)
    assert ours == pytest.approx(plain_divergence(first, second, side), abs=1e-9)


def test_a_flipped_example_counts_as_copied():
    example, other = np.random.default_rng(0).integers(2, size=(2, 13, 14), dtype=np.int8)
    assert share_copied([example[::-1], other], [example]) == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("game", ["crypt", "meadow"])
def test_samples_and_edits_hold_only_the_examples_windows(game):
    blueprint = StyledTask(game=GAMES / f"{game}.yaml").blueprint
    model, rng = blueprint.terrain, np.random.default_rng(0)
    known = plain_windows(padded(model.mirrored(blueprint.terrains)), model.side)
    samples = [model.sample(np.full((17, 41), -1, np.int8), seed) for seed in range(8)]
    edited, pinned = [], rng.random((17, 41)) < 0.02
    for seed, sample in enumerate(samples * 10):
        cell, tile = rng.choice(np.flatnonzero(~pinned)), seed % 2
        after = model.resample(sample, model.places(sample), pinned, (cell, tile, 3), seed)
        if after is not None:
            changed = np.argwhere(after != sample) - divmod(cell, 41)
            assert after.flat[cell] == tile
            assert (abs(changed) <= [3 * model.stretch, 3]).all()
            assert (after == sample)[pinned].all()
            edited.append(after)
    assert len({each.tobytes() for each in edited}) > 20
    assert plain_windows(padded(samples + edited), model.side).keys() <= known.keys()


@pytest.mark.slow
def test_samples_use_the_patterns_about_as_often_as_the_examples_do():
    """Thin walls are the hard case: a wall across the whole level always fits."""
    blueprint = small_game(drawing.text(drawing.keep, 8, 2))
    model, examples = blueprint.terrain, blueprint.terrain.mirrored(blueprint.terrains)
    samples = [model.sample(np.full((20, 32), -1, np.int8), seed) for seed in range(40)]
    one_half = plain_divergence(examples[:16], examples[16:], 4)
    assert plain_divergence(samples, examples, 4) < one_half


@pytest.mark.slow
def test_examples_get_doorways_only_where_gates_need_them():
    hall = "###########/#....#....#/#.........#/#.........#/#.........#/###########"
    tiles = "player: {symbol: P}, exit: {symbol: E}, door: {symbol: D}"
    locked = "lock: {gates: door, between: [player, exit], want: 1}"
    narrowed = "###########/#....#....#/#....#....#/#.........#/#....#....#/###########"
    blueprint = small_game(narrowed, tiles, locked)
    (doorway,) = blueprint.terrains
    assert (blueprint.terrain.places(doorway) >= 0).all()
    assert (small_game(hall, tiles, locked).terrain.places(doorway) >= 0).all()
    assert not (small_game(hall, tiles).terrain.places(doorway) >= 0).all()


@pytest.mark.slow
def test_a_size_that_the_style_cannot_tile_gets_a_seam():
    model = small_game("#########/#.#.#.#.#/" * 4 + "#########").terrain
    fitting, odd = (model.sample(np.full((9, width), -1, np.int8), 0) for width in (13, 14))
    assert (model.places(fitting) >= 0).all()
    assert set(odd.ravel()) == {0, 1}
    assert (model.places(odd) >= 0).mean() > 0.6


@pytest.mark.parametrize(
    ("examples", "more", "views"),
    [
        ("....../.##.../.##.../......", "", 4),
        ("....../.##.../.##.../......", "style: {mirror: false}", 1),
        ("....../.##.../.##.../......", "movement: {gravity: true}", 2),
        ("....../.[].../.[].../......", "", 2),
    ],
)
def test_examples_are_mirrored_only_where_that_keeps_the_style(examples, more, views):
    halves = "left: {symbol: '['}, right: {symbol: ']'}"
    assert len(small_game(examples, halves, more=more).terrain.flips) == views


def test_goals_and_examples_tell_items_from_terrain():
    tiles = "pond: {symbol: o}, gem: {symbol: g}, moss: {symbol: m}, urn: {symbol: u, item: true}"
    goals = "ponds: {count: pond, want: 1..}, gems: {count: gem, want: 1}"
    game = small_game("ooo.m/ogo../ooo.u/#####", tiles, goals).game
    assert [game.legend.names[item] for item in game.items] == ["gem", "urn"]
    assert game.legend.rows(game.terrain_under(game.example_levels[0]))[1:3] == ["ooo..", "ooo.."]


def test_an_item_keeps_to_the_tile_and_the_side_that_it_has_in_the_examples():
    example = (
        "#############/#...........#/#.f~......~.#/#...........#/#...........#/#############//"
    )
    tiles = "water: {symbol: '~', passable: false}, fisher: {symbol: f}"
    blueprint = small_game(example * 4, tiles, "fishers: {count: fisher, want: 1}")
    (terrain, *_), sites = blueprint.terrains, blueprint.sites
    suited = {tuple(cell) for cell in np.argwhere(sites.of(terrain) >> 3 & 1).tolist()}
    assert {(2, 2), (2, 9)} <= suited
    assert all(abs(y - 2) + min(abs(x - 3), abs(x - 10)) == 1 for y, x in suited)
    assert not (sites.in_bands(terrain.shape)[:, 5:] >> 3 & 1).any()


@pytest.mark.parametrize(
    ("examples", "message"),
    [("missing/*.txt", "no level file at"), ("bad.txt", r"bad\.txt, line 2: 'x' is no tile")],
)
def test_a_mistake_in_the_examples_is_named(examples, message):
    Path("bad.txt").write_text("...\n.x.\n...")
    Path("game.yaml").write_text((GAMES / "crypt.yaml").read_text().replace("crypt.txt", examples))
    with pytest.raises(rlkernel.InputError, match=message):
        find_game("game.yaml")


@given(SEEDS, st.integers(3, 16), st.integers(3, 16))
def test_the_filter_for_near_copies_equals_comparing_every_pair(seed, height, width):
    rng, legend = np.random.default_rng(seed), find_game("binary").legend
    ours, kept = NearDuplicateFilter(legend, (height, width), height * width), []
    original = rng.integers(2, size=(height, width), dtype=np.int8)
    for _ in range(12):
        level = (original ^ (rng.random(original.shape) < 0.06))[:: rng.choice([1, -1])]
        views = [level[::y, ::x] for y in (1, -1) for x in (1, -1)]
        views += [view.T for view in views if height == width]
        is_new = all((view != other).sum() >= 0.1 * level.size for view in views for other in kept)
        assert ours.add(level) == is_new
        kept += [level] * is_new
