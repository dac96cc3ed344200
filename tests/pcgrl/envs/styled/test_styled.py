"""Levels in the style of examples, by search and by a trained policy."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import tiny_config
from rlkernel_pcgrl.generation.sampler import Tally
from rlkernel_pcgrl.style.windows import Distribution, share_copied
from tests.support import ROOT, invoke
from tools.pcgrl import drawing
from tools.pcgrl.plain_moves import Walker

pytestmark = pytest.mark.slow
GAMES = ROOT / "plugins/pcgrl/rlkernel_pcgrl/games"
CRYPT, MEADOW = GAMES / "crypt.yaml", GAMES / "meadow.yaml"
WALL, WATER = 1, 2


def rows_of(level):
    return level.game.legend.rows(level.map)


def crypt_with(old, new):
    shutil.copy(GAMES / "crypt.txt", ".")
    assert old in CRYPT.read_text()
    Path("crypt.yaml").write_text(CRYPT.read_text().replace(old, new))
    return "crypt.yaml"


def solid_sides(level, symbol):
    """For each such item, which of the cells above, below, left and right are solid."""
    solid = np.pad(np.isin(level.map, [WALL, WATER]), 1)
    cells = np.argwhere(level.map == level.game.legend.symbols.index(symbol)) + 1
    return [solid[[y - 1, y + 1, y, y], [x, x, x - 1, x + 1]].tolist() for y, x in cells]


@pytest.fixture(scope="module")
def floors():
    return rlkernel_pcgrl.generate_by_search(CRYPT, 12)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The real recipe, cut short and from nothing."""
    short = ["stop.updates=8", "trainer.episodes=24", "env.edits_per_cell=0.15"]
    out = tmp_path_factory.mktemp("styled")
    return rlkernel.run("pcgrl/styled", [*short, "env.pretrained=false"], out=out)


def test_searched_floors_have_locks_that_lock(floors):
    assert len(floors) == 12
    for level in floors:
        walker = Walker(level.game, rows_of(level))
        assert walker.route("player", "exit") == level.stats["path-length"] >= 60
        assert walker.route("player", "treasure", "exit") >= level.stats["path-length"] + 6
        for door in ("door1", "door2"):
            assert Walker(level.game, rows_of(level), door).route("player", "exit") == -1
        assert (level.after(len(level.edits)) == level.map).all()


def test_searched_floors_look_like_the_examples_and_are_not_copies(floors):
    game = floors[0].game
    examples = [game.terrain_under(each) for each in game.example_levels]
    made = [game.terrain_under(level.map) for level in floors]
    half = Distribution.of(examples[:4], 4)
    assert half.distance(made) < 1.25 * half.distance(examples[4:])
    assert share_copied(made, examples) < 0.1
    for level in floors:
        assert all(sum(s) == 2 and s[0] == s[1] for door in "AB" for s in solid_sides(level, door))
        assert all(sum(sides) == 2 and sides[0] != sides[1] for sides in solid_sides(level, "T"))
        assert not np.any(solid_sides(level, "M"))


def test_a_platformer_can_be_crossed_with_as_many_jumps_as_were_asked_for():
    levels = rlkernel_pcgrl.generate_by_search(MEADOW, 3, targets={"jumps": (6, 8)})
    for jumps, level in zip((6, 7, 8), levels, strict=True):
        walker = Walker(level.game, rows_of(level))
        assert walker.route("player", "exit", count_jumps=True) == jumps
        assert walker.cells("player")[0][1] < 5 < 54 < walker.cells("exit")[0][1]
        assert all(
            walker.stands(cell, ()) for cell in walker.cells("coin") + walker.cells("monster")
        )


def test_a_count_that_is_a_share_follows_the_size():
    (level,) = rlkernel_pcgrl.generate_by_search(CRYPT, 1, size=(50, 30))
    assert 6 <= "".join(rows_of(level)).count("M") <= 12


def test_a_sketch_is_kept_even_where_it_is_off_style():
    sketch = [list("?" * 32) for _ in range(20)]
    for y, row in enumerate([".#.#.", "..P..", ".#.#."], 8):
        sketch[y][12:17] = row
    Path("sketch.txt").write_text("\n".join(map("".join, sketch)))
    levels = rlkernel_pcgrl.generate_by_search(CRYPT, 2, sketch="sketch.txt")
    assert [[row[12:17] for row in rows_of(each)[8:11]] for each in levels] == [
        [".#.#.", "..P..", ".#.#."]
    ] * 2


def test_a_game_with_no_items_or_with_a_function_is_searched():
    shutil.copy(GAMES / "crypt.txt", ".")
    Path("rules.py").write_text("def floor(rows): return ''.join(rows[:10]).count('.')")
    goals = (
        "goals: {top: {function: 'rules.py:floor', want: 120..}, wet: {count: water, want: 2%..}}"
    )
    plain = "".join(
        each if each in ".#~\n" else "." for each in Path("crypt.txt").read_text().split("\n", 1)[1]
    )
    Path("crypt.txt").write_text(plain)
    Path("game.yaml").write_text(CRYPT.read_text().partition("  player")[0] + goals)
    (level,) = rlkernel_pcgrl.generate_by_search("game.yaml", 1)
    assert "".join(rows_of(level)[:10]).count(".") >= 120
    assert (level.map == WATER).sum() >= 13


def own_maps(floors):
    Path("maps").mkdir()
    maps = [level.game.terrain_under(level.map) for level in floors[:4]]
    maps[0] = np.pad(maps[0], 1, constant_values=WALL)
    for number, each in enumerate(maps):
        Path(f"maps/{number}.txt").write_text("\n".join(floors[0].game.legend.rows(each)))
    return {each.tobytes() for each in maps}


def test_start_maps_are_furnished_and_not_changed(floors, run):
    maps = own_maps(floors)
    for source in (["--game", CRYPT], [run.path]):
        flags = ["--start-maps", "maps", "--editable", "floor", "-n", 6, "--out", "out.txt"]
        assert invoke("pcgrl", "generate", *source, *flags, "--force").exit_code == 0
        levels = list(rlkernel_pcgrl.check("out.txt", CRYPT))
        assert [level.meets_every_goal for level in levels] == [True] * 6
        assert {level.game.terrain_under(level.map).tobytes() for level in levels} <= maps


def test_start_maps_of_several_sizes_train_a_game_with_no_examples(floors):
    own_maps(floors)
    game = crypt_with(
        'examples: [crypt.txt]\ntiles:\n  floor: {symbol: "."',
        'tiles:\n  floor: {probability: 1, symbol: "."',
    )
    short = ["stop.updates=1", "trainer.n_envs=4", "trainer.episodes=2", "env.edits_per_cell=0.02"]
    with pytest.raises(rlkernel.InputError, match="names no examples"):
        rlkernel.run("pcgrl/styled", [f"env.game={game}", *short], out="refused")
    options = [f"env.game={game}", "env.start_maps=maps", "env.editable=[floor, wall]"]
    made = rlkernel.run("pcgrl/styled", [*options, *short], out="run")
    levels = rlkernel_pcgrl.generate(made.path, 40, raw=True)
    assert {level.map.shape for level in levels} == {(20, 32), (22, 34)}
    assert all(((level.map == WATER) == (level.start == WATER)).all() for level in levels)


def test_the_policy_learns_and_its_table_has_every_system(run):
    table = {(row.measure, row.system): row.value for row in run.results()}
    for measure in ("meets every goal", "style distance", "copied", "ms per level"):
        assert all((measure, system) in table for system in ("WFC alone", "search", "trained"))
    assert table["reward total", "trained"] > table["reward total", "untrained"]
    assert table["meets every goal", "trained"] > table["meets every goal", "untrained"]


def test_the_verdict_is_on_the_time_of_a_verified_level_failed_attempts_included(run):
    table = {(row.measure, row.system): row.value for row in run.results()}
    assert run.verdict().startswith("Verdict on verified levels per second: ")
    assert "the best baseline (search)" in run.verdict()
    assert table["verified levels per second", "WFC alone"] == 0
    assert ("ms per verified level", "WFC alone") not in table
    for system in ("search", "trained"):  # Times are rounded to two figures.
        each = pytest.approx(table["ms per verified level", system], rel=0.1)
        assert table["ms per level", system] / table["meets every goal", system] == each
        assert 1000 / table["verified levels per second", system] == each


def test_a_run_keeps_its_examples_and_generates_at_another_size(run):
    assert "#" * 32 in run.config()["env"]["game"]["examples"]
    first, second = (rlkernel_pcgrl.generate(run.path, count, size=(40, 24)) for count in (1, 2))
    assert second[0].map.shape == (24, 40)
    assert (first[0].map == second[0].map).all()


def test_a_changed_example_is_named_and_the_run_goes_on_with_its_copy(tmp_path):
    config = tiny_config("styled", tmp_path / "inputs")
    made = rlkernel.run(config, out="run")
    (tmp_path / "inputs/crypt.txt").write_text("###\n#.#\n###")
    rlkernel.resume(made, {"stop.updates": 5}, quiet=True)
    assert "An example" in json.dumps([e for e in made.events() if e["event"] == "game_changed"])


def test_a_time_limit_ends_an_impossible_request_and_names_the_goal():
    game = crypt_with("want: 60..", "want: 9000..")
    result = invoke("pcgrl", "generate", "--game", game, "--size", "64x64", "--minutes", 0.01)
    assert (result.exit_code, "in 0.01 minutes" in result.stderr) == (1, True)
    Path("far.yaml").write_text((GAMES / "escape.yaml").read_text().replace("12..", "35.."))
    result = invoke("pcgrl", "generate", "--game", "far.yaml")
    assert "attempts missed most: path-length (32)" in result.stderr


def test_ctrl_c_keeps_the_levels_that_were_found(monkeypatch):
    add = Tally.add

    def interrupt_after_three(self, stats):
        add(self, stats)
        if self.attempts == 3:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Tally, "add", interrupt_after_three)
    result = invoke("pcgrl", "generate", "--game", "zelda", "-n", 500, "--out", "out.txt")
    assert result.exit_code == 130
    assert "found only 3 of 500" in result.stderr
    assert len(list(rlkernel_pcgrl.check("out.txt", "zelda"))) == 3


def test_doors_lock_in_caves_that_have_no_doorways():
    Path("examples.txt").write_text(drawing.text(drawing.cave, 8, 2))
    game = shutil.copy(ROOT / "benchmarks/pcgrl/games/two-locks.yaml", ".")
    levels = rlkernel_pcgrl.generate_by_search(game, 8, raw=True)
    shut = [Walker(e.game, rows_of(e), "door1").route("player", "exit") for e in levels]
    assert sum(e.meets_every_goal and way == -1 for e, way in zip(levels, shut, strict=True)) >= 6
