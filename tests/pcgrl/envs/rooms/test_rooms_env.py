import shutil
from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.dungeon.layout import Layout
from rlkernel_pcgrl.envs.rooms import edits
from rlkernel_pcgrl.envs.rooms.forecasts import Survey
from rlkernel_pcgrl.envs.rooms.task import RoomsTask
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.rules.tiles import FREE

KEEP = Path(rlkernel_pcgrl.__file__).with_name("games") / "keep.yaml"
HALL = """\
#############
#~.~.~.~.~.~#
#...........#
#...........#
#.....P.....#
#...........#
#...........#
#~.~.....~.~#
#####...#####"""


@pytest.fixture
def keep(tmp_path):
    def keep(old="", new="", goal=""):
        shutil.copy(KEEP.with_suffix(".txt"), tmp_path)
        (tmp_path / "keep.yaml").write_text(KEEP.read_text().replace(old, new) + f"  {goal}\n")
        return tmp_path / "keep.yaml"

    return keep


def sketch(folder, pieces):
    cells = np.full((45, 65), "?")
    for (x, y), text in pieces.items():
        piece = np.array([list(row) for row in text.splitlines()])
        cells[y : y + piece.shape[0], x : x + piece.shape[1]] = piece
    (folder / "sketch.txt").write_text("\n".join(map("".join, cells)))
    return folder / "sketch.txt", cells


@pytest.fixture(scope="module")
def wandered():
    """Episodes after each of some random edits."""
    episodes, rng = RoomsTask(game=find_game(KEEP)).sample(12), np.random.default_rng(0)
    states = []
    for _ in range(25):
        episodes.step(rng.integers(edits.COUNT, size=len(episodes)))
        states.append(episodes.take(np.arange(len(episodes))))
    return states


def test_a_game_with_rooms_gets_floors_of_its_rooms_that_meet_every_goal():
    levels = rlkernel_pcgrl.generate(KEEP, 6)
    library = RoomsTask(game=find_game(KEEP)).starter.library
    known = {each.tobytes() for each in [library.rock, *library.opened.reshape(-1, 9, 13)]}
    assert len(levels) == 6
    for level in levels:
        assert level.game.stats(level.map[None]).meets_every_goal
        rooms = level.game.terrain_under(level.map).reshape(5, 9, 5, 13).swapaxes(1, 2)
        assert {room.tobytes() for room in rooms.reshape(-1, 9, 13)} <= known


def test_each_level_has_the_layout_that_was_edited(wandered):
    for episodes in wandered:
        for level, row in zip(episodes.levels, range(len(episodes)), strict=True):
            read, own = Layout.read(level, episodes.starter.library), episodes.drafts[row, 0]
            for name in "rooms", "links", "items":
                np.testing.assert_array_equal(getattr(read, name), getattr(own, name))


def test_forecasts_of_goals_on_rooms_equal_the_games_measures(wandered):
    playable = np.concatenate([each.stats.playable for each in wandered])
    assert 0 < playable.mean() < 1
    for episodes in wandered:
        survey, stats = Survey(episodes.drafts[:, 0], episodes.starter.library), episodes.stats
        measured = stats.table[: len(stats), stats.playable]
        np.testing.assert_array_equal(survey.forecasts[:, stats.playable], measured)
        assert (survey.locked_out[~stats.playable] > 0).all()


def test_no_edit_that_is_kept_makes_a_level_worse(wandered):
    gains = np.diff([each.stats.score(5) for each in wandered], axis=0)
    assert gains.min() == 0
    assert gains.max() > 0


def test_observing_changes_nothing(wandered):
    episodes = wandered[-1]
    state = episodes.rng.bit_generator.state
    np.testing.assert_array_equal(episodes.observe(), episodes.observe())
    assert episodes.rng.bit_generator.state == state


def test_targets_steer_the_layout_at_another_size():
    levels = rlkernel_pcgrl.generate(KEEP, 3, size=(78, 36), targets={"depth": (6, 8), "rooms": 16})
    assert [(e.stats["depth"], e.stats["rooms"]) for e in levels] == [(6, 16), (7, 16), (8, 16)]
    assert levels[0].map.shape == (36, 78)


@pytest.mark.parametrize(
    "goal",
    [
        "way: {route: [player, boss], want: 130..140}",
        "arena: {room_area: boss, want: 79..}",
        "ponds: {count: water, want: 0}",
        "hidden: {detour: treasure, between: [player, boss], want: 30..}",
    ],
)
def test_goals_on_moves_and_terrain_are_met_too(keep, goal):
    levels = rlkernel_pcgrl.generate(keep(goal=goal), 2)
    assert [level.meets_every_goal for level in levels] == [True, True]


def test_search_puts_many_items_in_dead_ends(keep):
    game = keep("count: treasure, want: 2", "count: treasure, want: 8")
    levels = rlkernel_pcgrl.generate(game, 8, raw=True)
    assert sum(level.meets_every_goal for level in levels) >= 6


def test_a_sketch_pins_a_room_of_its_own_an_item_and_rock(tmp_path):
    rock = "\n".join(["#" * 13] * 9)
    file, cells = sketch(tmp_path, {(26, 0): HALL, (26, 18): rock, (58, 40): "B"})
    levels = rlkernel_pcgrl.generate(KEEP, 3, sketch=file)
    assert len(levels) == 3
    for level in levels:
        made = np.array([list(row) for row in level.game.legend.rows(level.map)])
        assert (made == cells)[cells != "?"].all()


def test_a_sketch_whose_rooms_cannot_be_joined_is_refused(tmp_path):
    file, _ = sketch(tmp_path, {(0, 18): "\n".join(["#" * 65] * 9), (6, 4): "P", (6, 40): "B"})
    with pytest.raises(rlkernel.InputError, match="cut its rooms apart"):
        rlkernel_pcgrl.generate(KEEP, 1, sketch=file)


@pytest.mark.parametrize(
    ("size", "problem"), [((39, 27), "need 10 rooms.* space for 9"), ((60, 45), "cannot be cut")]
)
def test_a_size_that_cannot_hold_the_rooms_is_refused(size, problem):
    with pytest.raises(rlkernel.InputError, match=problem):
        rlkernel_pcgrl.generate(KEEP, 1, size=size)


def test_a_game_without_rooms_is_refused():
    task = RoomsTask(game=find_game(KEEP.with_name("crypt.yaml")))
    with pytest.raises(rlkernel.InputError, match="needs a game with"):
        task.start(np.full((1, 20, 32), FREE, np.int8), np.random.default_rng(0))


@pytest.mark.slow
def test_the_recipe_learns_to_need_fewer_edits(tmp_path):
    short = {"stop.updates": 8, "trainer.episodes": 16, "env.max_edits": 25}
    run = rlkernel.run("pcgrl/rooms", short, out=tmp_path / "run")
    rows = {(row.system, row.measure): row.value for row in run.results()}
    assert rows["trained", "meets every goal"] > rows["untrained", "meets every goal"] + 0.4
    assert len(rlkernel_pcgrl.generate(run.path, 2, size=(52, 54))) == 2
