"""Games seen from above, played in a real browser."""

import io
import json

import attrs
import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

import rlkernel_pcgrl
from tests.browser import needs_chromium
from tests.pcgrl import drawn
from tests.pcgrl.formats.playtest.playing import (
    MARKUP,
    board,
    golden,
    moves_of,
    press,
    said,
)
from tools.pcgrl import town, town_art

pytestmark = [pytest.mark.slow, needs_chromium]


@pytest.mark.parametrize("game", ["zelda", "sokoban", "dungeon"])
def test_each_level_is_won_by_its_solutions_last_move_and_no_sooner(play, game):
    levels = drawn.levels(drawn.DUNGEON, drawn.FLOORS) if game == "dungeon" else golden(game, 4)
    page = play(levels)
    for moves in map(moves_of, levels):
        press(page, moves[:-1])
        assert "Solved" not in said(page)[0]
        press(page, moves[-1])
        assert said(page)[0].startswith(f"Solved in {len(moves)} move")
        press(page, "n")
    expect(page.locator(".tally").first).to_have_text(f"{len(levels)} solved, 0 marked")


def test_walls_and_locks_hold_spikes_kill_and_undo_takes_all_back(play):
    page = play(drawn.levels(drawn.DUNGEON, drawn.FLOORS))
    start = board(page)
    press(page, "ur")
    assert (said(page), board(page)) == (("Reach the exit.", 0), start)
    press(page, "dd")
    assert said(page) == ("You stepped on spikes. Undo, or restart.", 1)
    press(page, "zlddrddl")
    expect(page.locator("#carried")).to_have_text("1 of 1")
    assert page.locator("#carried canvas[title=key1]").count() == 1
    press(page, "uuuurrrrrd" + "r")  # Through the first door, and against the second.
    assert said(page) == ("Reach the exit.", 17)
    assert board(page) != start
    press(page, "z" * 17 + "r")
    assert (said(page), board(page)) == (("Reach the exit.", 0), start)


def test_a_locked_door_names_its_key_and_shows_it(play):
    page = play(drawn.levels(drawn.DUNGEON, "BPAE\n#.ab"))
    for move, key in {"l": "key2", "r": "key1"}.items():
        press(page, move)
        assert page.inner_text("#hint") == f"Locked: you need the {key}."
        assert page.get_attribute("#hint-icon canvas", "title") == key
    press(page, "d")
    assert not page.inner_text("#hint")


@pytest.mark.parametrize(
    ("tile", "goal", "is_harmless"),
    [
        ("goblin: {symbol: M}", "", True),
        ("wyrm: {symbol: M}", "  safe: {nearest: [player, wyrm], want: 1..}", True),
        ("goblin: {symbol: M, deadly: true}", "", False),
    ],
)
def test_monsters_are_said_to_be_harmless_where_they_are(play, tile, goal, is_harmless):
    game = drawn.DUNGEON.replace("goals:", f"  {tile}\ngoals:") + goal
    page = play(drawn.levels(game, "P.ME\n\nP..E"))
    assert page.inner_text("#hint").startswith("Monsters are harmless") == is_harmless
    press(page, "rrr")
    assert said(page)[0].startswith("Solved") == is_harmless
    press(page, "n")
    assert not page.inner_text("#hint")


def test_a_win_counts_after_a_look_at_the_solution(play):
    page = play(drawn.levels(drawn.DUNGEON, "P...E"))
    press(page, "v")
    page.clock.run_for(300)
    assert said(page)[1] == 2
    press(page, "zzz" + "rrrr")
    assert said(page) == ("Solved in 4 moves!", 4)
    press(page, "g")
    assert page.inner_text(".choose").strip() == "Level 1 ✓ 4"


def test_an_attempt_outlasts_the_solution_another_level_and_a_reload(play):
    page = play(drawn.levels(drawn.DUNGEON, drawn.FLOORS))
    start = board(page)
    press(page, "lddrddl")
    before = said(page), board(page)
    press(page, "v")
    page.clock.run_for(60_000)
    assert (said(page), board(page)) == before
    press(page, "ndp")
    assert (said(page), board(page)) == before
    page.reload()
    assert (said(page), board(page)) == before
    press(page, "z" * 7)
    assert board(page) == start


def test_a_wide_door_opens_as_one_for_one_key(play):
    page = play(drawn.levels(drawn.SMALL_KEYS, "PaA.A.E\n..A.###\na######"))
    shut = "[2, 9].map((cell) => play.rules.sprites(play.attempt.state, cell).length)"
    press(page, "r")
    assert (page.inner_text("#carried").strip(), page.evaluate(shut)) == ("× 1", [1, 1])
    press(page, "dr")
    assert (page.inner_text("#carried").strip(), page.evaluate(shut)) == ("× 0", [0, 0])
    press(page, "urr")  # Through its other tile, and against the next door.
    assert said(page) == ("Reach the exit.", 5)
    press(page, "lll" + "rrrr")  # The key that was taken is gone.
    assert said(page) == ("Reach the exit.", 11)
    press(page, "lllddu" + "urrrrrr")
    assert said(page) == ("Solved in 24 moves! It can be done in 10.", 24)
    page.click("#watch")
    page.clock.run_for(10 * 130)
    assert said(page) == ("That is the solution.", 10)


def test_a_routes_stops_must_be_reached_in_turn(play):
    page = play(drawn.levels("zelda", "DP.K"))
    press(page, "l")
    assert said(page) == ("Reach the key.", 0)
    assert page.inner_text("#hint") == "Locked: you need the key."
    press(page, "rrlrlll")
    assert said(page) == ("Solved in 7 moves! It can be done in 5.", 7)


def test_a_crate_is_stopped_by_a_wall_or_another_crate(play):
    page = play(drawn.levels("sokoban", "CPCC.\n.T.TT"))
    press(page, "lr")
    assert said(page) == ("Push every crate onto a target: 3 to go.", 0)
    expect(page.locator("#watch")).to_be_disabled()


@pytest.mark.parametrize(
    ("game", "measure"), [("sokoban", "sol-length"), ("binary", "path-length")]
)
def test_watching_a_solution_ends_in_a_win_that_is_not_the_players(play, game, measure):
    (level,) = golden(game, 1)
    page = play([level])
    page.click("#watch")
    page.clock.run_for(130 * level.stats[measure])
    assert said(page) == ("That is the solution.", level.stats[measure])
    expect(page.locator(".tally").first).to_have_text("0 solved, 0 marked")


def test_a_large_level_scrolls_with_the_player_or_is_shown_whole(play):
    rows = ["P" + "," * 20 + "." * 235, *["." * 256] * 254, "." * 255 + "E"]
    page = play(drawn.levels(drawn.DUNGEON, "\n".join(rows)))
    start = board(page)
    press(page, "r" * 40)
    scrolled = board(page)
    press(page, "r")  # On bare floor, only the player's place in the view could change.
    assert start != scrolled == board(page)
    press(page, "m")
    assert board(page) != scrolled


def test_a_games_text_stays_text_and_a_level_with_no_start_says_so(play):
    name = json.dumps(MARKUP)
    game = drawn.DUNGEON.replace("exit:", f"{name}:").replace("exit]", f"{name}]")
    page = play(drawn.levels(game, "P..E\n\n...E"))
    assert said(page)[0] == f"Reach the {MARKUP}."
    press(page, "nr")
    assert said(page) == ("This level has no start.", 0)
    expect(page.locator("#caption")).to_contain_text(MARKUP)


def share_of_road(canvas):
    shown = np.array(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"))
    return (shown == ImageColor.getrgb(town_art.ROAD[2])).all(2).mean()


def test_a_level_is_played_over_its_projects_art(play):
    (level,) = rlkernel_pcgrl.check(town.FOLDER / "town.tmx", town.FOLDER / "town.yaml")
    page = play([attrs.evolve(level, art=level.game.project.examples[0])])
    press(page, moves := moves_of(level))
    assert said(page) == (f"Solved in {len(moves)} moves!", len(moves))
    assert share_of_road(page.locator("#board")) > 0.02
    press(page, "g")
    expect(page.locator(".choose canvas")).not_to_have_js_property("width", 300)
    assert share_of_road(page.locator(".choose canvas")) > 0.02
