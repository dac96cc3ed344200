"""Styled floors with goals about rooms, and with hand-made rooms in them."""

import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import api
from rlkernel_pcgrl.generation.sampler import LevelSampler
from rlkernel_pcgrl.loading.games import GameFile
from tests.pcgrl import drawn
from tests.support import ROOT

pytestmark = pytest.mark.slow
GAMES = ROOT / "plugins/pcgrl/rlkernel_pcgrl/games"
SHRINE = "######\n#~T..#\n#~...#\n#.....\n######\n"


def crypt_with(*goals, shrine=SHRINE):
    shutil.copy(GAMES / "crypt.txt", ".")
    Path("shrine.txt").write_text(shrine)
    extra = "".join(f"  {goal}\n" for goal in goals)
    Path("crypt.yaml").write_text((GAMES / "crypt.yaml").read_text() + extra)
    return "crypt.yaml"


def copies(level, drawing):
    symbols = np.array([*map(list, level.game.legend.rows(level.map))])
    windows = np.lib.stride_tricks.sliding_window_view(symbols, drawing.shape)
    return int((windows == drawing).all((2, 3)).sum())


def test_search_gives_rooms_their_roles():
    levels = rlkernel_pcgrl.generate_by_search(ROOT / "benchmarks/pcgrl/games/lair.yaml", 3)
    assert len(levels) == 3
    for level in levels:
        stats = level.game.stats(level.map[None])
        assert stats.meets_every_goal.all()
        assert (stats["lair"], stats["quiet-start"]) == (1, 0)


def test_search_shapes_the_graph_of_rooms():
    game = crypt_with("rooms: {rooms: all, want: 8..9}", "loops: {loops: rooms, want: 1}")
    levels = rlkernel_pcgrl.generate_by_search(game, 2)
    assert [level.stats["loops"] for level in levels] == [1, 1]


def test_a_styled_floor_gets_as_many_doors_and_used_up_keys_as_are_asked():
    game = Path(crypt_with("doors: {regions: door1, want: 2}", "keys: {count: key1, want: 2}"))
    game.write_text(game.read_text().replace("opened_by: key1", "opened_by: key1, uses_key: true"))
    levels = rlkernel_pcgrl.generate(game, 2)
    assert [(level.stats["doors"], level.playable) for level in levels] == [(2, True)] * 2


@pytest.mark.parametrize(("flip", "mirrored"), [("", False), ("flip: horizontal, ", True)])
def test_each_floor_holds_a_prefab_flipped_only_as_allowed(flip, mirrored):
    game = crypt_with(f"shrines: {{prefab: shrine.txt, {flip}want: 1}}")
    levels = rlkernel_pcgrl.generate_by_search(game, 8)
    shrine = np.array([*map(list, SHRINE.split())])
    found = [(copies(level, shrine), copies(level, shrine[:, ::-1])) for level in levels]
    assert set(found) == ({(1, 0), (0, 1)} if mirrored else {(1, 0)})
    assert len({level.map.tobytes() for level in levels}) == 8


def test_a_free_cell_of_a_prefab_matches_any_tile():
    Path("nook.txt").write_text("#?#\n#$#\n")
    game = drawn.DUNGEON + "  nooks: {prefab: nook.txt, want: 2}\n"
    (level,) = drawn.levels(game, "P.......E\n#.#,#.#..\n#$#$#$...\n")
    assert level.stats["nooks"] == 2


@pytest.mark.parametrize("player", ["player", "knight"])
def test_a_prefab_that_is_walled_off_does_not_count(player):
    Path("nook.txt").write_text("#.#\n#.#\n###\n")
    game = drawn.DUNGEON.replace("player", player) + "  nooks: {prefab: nook.txt, want: 2}\n"
    (level,) = drawn.levels(game, "P..E###\n#.###.#\n#.###.#\n#######\n")
    assert level.stats["nooks"] == 1


def test_a_game_keeps_a_copy_of_its_prefabs():
    first = GameFile(path=Path(crypt_with("shrines: {prefab: shrine.txt, want: 1}")))
    Path("shrine.txt").unlink()
    again = GameFile(path=first.path, copies=first.copies)
    assert again.rules.goal("shrines").of == rlkernel_pcgrl.Prefab(SHRINE.strip())


@pytest.mark.parametrize(
    ("shrine", "message"),
    [
        ("###\n#Z#\n", "shrine.txt, line 2: 'Z' is no tile"),
        ("; nothing\n", "shrine.txt holds no drawing"),
        ("??\n??\n", "a prefab needs a drawing, with a tile other than"),
        ("." * 33, "impossible: at 32x20, shrines is at most 0"),
    ],
)
def test_a_bad_prefab_is_named(shrine, message):
    game = crypt_with("shrines: {prefab: shrine.txt, want: 1}", shrine=shrine)
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel_pcgrl.generate_by_search(game, 1)


def test_floors_are_one_region_as_the_examples_are_with_no_goal_that_says_so():
    file = Path(crypt_with())
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(line for line in lines if "regions" not in line))
    sampler = api.game_sampler(file, api.Order(), search=True)
    task = attrs.evolve(sampler.request.task, edits_per_cell=0.02)  # Many attempts are cut short.
    sampler = LevelSampler.of_search(attrs.evolve(sampler.request, task=task), 0)
    levels = sampler.take(16, raw=False)
    maps, game = np.array([level.map for level in levels]), task.rules
    assert sampler.tally.missed["one region"]
    assert (game.grid(maps).regions(game.legend.passable) == 1).all()
