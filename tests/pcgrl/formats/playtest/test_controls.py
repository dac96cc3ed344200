"""The playtest page's keys, touches and first sight."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser import needs_chromium
from tests.pcgrl import drawn
from tests.pcgrl.formats.playtest.playing import (
    STEPS,
    golden,
    middle,
    press,
    said,
    touch,
)

pytestmark = [pytest.mark.slow, needs_chromium]

ROOM = ".....\n..P..\n.....\n....E"
on_a_desktop = pytest.mark.parametrize("page", [{}], indirect=True, ids=["desktop"])


@on_a_desktop
def test_first_sight_has_the_games_name_the_keys_and_plain_words(play):
    (level,) = golden("zelda", 1)
    page = play([level])
    assert (page.title(), page.inner_text("h1")) == ("zelda: playtest", "zelda")
    seen = page.inner_text("body")
    assert f"Can be solved in {level.stats['path-length']} moves" in seen
    assert all(keys in seen for keys in ["W A S D", "Undo U", "Restart R", "Like 1"])
    assert "path-length" not in seen


@on_a_desktop
def test_play_goes_on_after_the_list_of_levels_is_closed(play):
    page = play(drawn.levels(drawn.DUNGEON, f"{ROOM}\n\n{ROOM}"))
    page.click("#all")
    press(page, ["d", "n", "Escape", "d", "r"])
    assert (page.inner_text("#level"), said(page)[1]) == ("Level 1 of 2", 2)


@on_a_desktop
def test_an_azerty_keyboard_plays_by_the_places_of_its_keys(page, play):
    codes = {"z": "KeyW", "q": "KeyA", "s": "KeyS", "d": "KeyD", "w": "KeyZ"}
    layout = json.dumps([[code, letter] for letter, code in codes.items()])
    page.add_init_script(f"navigator.keyboard.getLayoutMap = async () => new Map({layout})")
    play(drawn.levels(drawn.DUNGEON, ROOM))
    expect(page.locator("#keys")).to_contain_text("Z Q S D")
    session = page.context.new_cdp_session(page)
    for key in "zqw" + "sssdd":
        session.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": codes[key]})
    assert said(page) == ("Solved in 6 moves! It can be done in 4.", 6)


def test_a_level_is_played_by_buttons_taps_and_swipes(play):
    page = play(drawn.levels("sokoban", "P..\n...\n.CT"))
    page.tap("[data-move=r]")
    x, y = middle(page, "#board")
    page.touchscreen.tap(20, y - 70)
    for dy, dx in map(STEPS.get, "ddr"):
        touch(page, [(x, y)], [(x + 40 * dx, y + 40 * dy)])
    expect(page.locator("#status")).to_have_text("Solved in 5 moves! It can be done in 3.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_pinch_zooms_and_moves_nobody(play):
    page = play(drawn.levels(drawn.DUNGEON, ROOM))
    x, y = middle(page, "#board")
    touch(page, *([(x - apart, y), (x + apart, y)] for apart in range(20, 160, 10)))
    assert page.evaluate("visualViewport.scale") > 1.5
    assert said(page)[1] == 0


def test_stop_is_where_watch_was(play):
    page = play(drawn.levels(drawn.DUNGEON, ROOM))
    box, place = page.locator("#watch").bounding_box(), middle(page, "#watch")
    page.touchscreen.tap(*place)
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    assert page.locator("#watch").bounding_box() == box
    page.clock.run_for(300)
    page.touchscreen.tap(*place)
    expect(page.get_by_role("button", name="Solution")).to_be_visible()
    assert said(page) == ("Reach the exit.", 0)


def test_every_control_is_in_view_on_a_small_phone_held_either_way(play):
    page = play(drawn.levels(drawn.PLATFORMER, drawn.GAP))
    for width, height in [(320, 568), (360, 640), (640, 360)]:
        page.set_viewport_size({"width": width, "height": height})
        for control in page.locator("button:visible, input:visible").all():
            box = control.bounding_box()
            assert box["x"] + box["width"] <= width
            assert box["y"] + box["height"] <= height
