"""The playtest page, played in a real browser."""

import io
import itertools
import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

import rlkernel_pcgrl
from tests.browser import chromium, needs_chromium, watch_for_trouble
from tests.pcgrl import drawn
from tools.pcgrl import town, town_art

GOLDEN = Path(__file__).parents[1] / "golden"
KEYS = {"u": "ArrowUp", "d": "ArrowDown", "l": "ArrowLeft", "r": "ArrowRight"}
STEPS = {"u": (-1, 0), "d": (1, 0), "l": (0, -1), "r": (0, 1)}
MARKUP = "</script><img src=x onerror=alert(1)><!--$data"

pytestmark = [pytest.mark.slow, needs_chromium]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def play(browser):
    """Write levels as a page, and open it on a phone."""
    page = browser.new_page(viewport={"width": 390, "height": 760}, has_touch=True, offline=True)
    trouble = watch_for_trouble(page)
    page.clock.install()

    def play(levels):
        rlkernel_pcgrl.write_levels(levels, "levels.html")
        page.goto(Path("levels.html").absolute().as_uri())
        return page

    yield play
    page.close()
    assert not trouble


def moves_of(level):
    """Return a solution, as the rules found it and not as the page has it."""
    if solution := level.details.get("solution"):
        return solution.lower()
    letters = {step: letter for letter, step in STEPS.items()}
    return "".join(letters[tuple(b - a)] for a, b in itertools.pairwise(level.route))


def press(page, moves):
    for move in moves:
        page.keyboard.press(KEYS.get(move, move))


def said(page):
    return page.inner_text("#status"), int(page.inner_text("#moves").split()[-1])


def board(page):
    return page.evaluate("document.querySelector('#board').toDataURL()")


def golden(game, count):
    checked = rlkernel_pcgrl.check(GOLDEN / f"{game}.jsonl", game)
    return list(itertools.islice((level for level in checked if level.playable), count))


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
    expect(page.locator("#solved")).to_have_text(f"{len(levels)} of {len(levels)} solved")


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


def test_a_wide_door_opens_as_one_for_one_key(play):
    page = play(drawn.levels(drawn.SMALL_KEYS, "PaA.A.E\n..A.###\na######"))
    shut = "[2, 9].map((cell) => rules.sprites(states.at(-1), cell).length)"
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
    page.clock.run_for(60_000)
    assert said(page) == ("That is the solution.", 10)


def test_a_routes_stops_must_be_reached_in_turn(play):
    page = play(drawn.levels("zelda", "DP.K"))
    press(page, "l")
    assert said(page) == ("Reach the key.", 0)
    press(page, "rrlrlll")
    assert said(page) == ("Solved in 7 moves! It can be done in 5.", 7)


def test_a_crate_is_stopped_by_a_wall_or_another_crate(play):
    page = play(drawn.levels("sokoban", "CPCC.\n.T.TT"))
    press(page, "lr")
    assert said(page) == ("Push every crate onto a target: 3 to go.", 0)
    expect(page.locator("#watch")).to_be_disabled()


def test_a_level_is_played_by_buttons_taps_and_swipes(play):
    page = play(drawn.levels("sokoban", "P..\n...\n.CT"))
    page.tap("[data-move=r]")
    box = page.locator("#board").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.touchscreen.tap(box["x"] + 10, y - 70)
    touch = page.context.new_cdp_session(page)
    for dy, dx in map(STEPS.get, "ddr"):
        for kind, points in [
            ("Start", [(x, y)]),
            ("Move", [(x + 40 * dx, y + 40 * dy)]),
            ("End", []),
        ]:
            fingers = [dict(zip("xy", point, strict=True)) for point in points]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    expect(page.locator("#status")).to_have_text("Solved in 5 moves! It can be done in 3.")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("game", "measure"), [("sokoban", "sol-length"), ("binary", "path-length")]
)
def test_watching_a_solution_ends_in_a_win_that_is_not_the_players(play, game, measure):
    (level,) = golden(game, 1)
    page = play([level])
    page.click("#watch")
    page.clock.run_for(60_000)
    assert said(page) == ("That is the solution.", level.stats[measure])
    expect(page.locator("#solved")).to_have_text("0 of 1 solved")


def test_a_platformer_replays_its_route(play):
    levels = drawn.levels(drawn.PLATFORMER, f"{drawn.GAP}\nP......E\n#......#")
    page = play(levels)
    press(page, "rrrl")
    assert said(page)[1] == 2
    page.click("text=Play the route")
    page.clock.run_for(60_000)
    assert said(page) == ("That is the route.", levels[0].stats["way"])
    page.select_option("#level", index=1)
    assert said(page) == ("This level has no route to replay.", 0)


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


def test_a_level_is_played_over_its_projects_art(play):
    (level,) = rlkernel_pcgrl.check(town.FOLDER / "town.tmx", town.FOLDER / "town.yaml")
    page = play([attrs.evolve(level, art=level.game.project.examples[0])])
    press(page, moves := moves_of(level))
    assert said(page) == (f"Solved in {len(moves)} moves!", len(moves))
    shown = np.array(Image.open(io.BytesIO(page.locator("#board").screenshot())).convert("RGB"))
    assert (shown == ImageColor.getrgb(town_art.ROAD[2])).all(2).mean() > 0.02
