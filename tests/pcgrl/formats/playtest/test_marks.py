"""Marking levels on the playtest page, and saving the marks."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import rlkernel_pcgrl
from tests.browser import needs_chromium
from tests.pcgrl import drawn
from tests.pcgrl.formats.playtest.playing import (
    MARKUP,
    press,
    said,
    saved,
)

pytestmark = [pytest.mark.slow, needs_chromium]

CORRIDORS = "\n\n".join(f"P{'.' * length}E" for length in range(2, 7))


def mark(page, number, name):
    page.locator("dialog li").nth(number - 1).get_by_role("button", name=name, exact=True).click()


def test_marks_notes_and_play_survive_a_reload_and_are_saved_with_each_levels_row(play):
    levels, note = drawn.levels(drawn.DUNGEON, CORRIDORS), f'{MARKUP} "wasd 123" é'
    page = play(levels)
    expect(page.locator(".save").first).to_be_disabled()
    press(page, ["r", "l", "r", "r", "r", "KeyR"])
    page.clock.run_for(2_000)
    press(page, "rrr1" + "nr")
    page.clock.run_for(3_600_000)
    press(page, "l3" + "nn")
    page.locator("#marks input").press_sequentially(note)
    press(page, ["Enter", "2"])
    page.reload()
    assert page.inner_text("#level") == "Level 4 of 5"
    assert page.input_value("#marks input") == note
    expect(page.locator("#marks [aria-pressed=true]")).to_have_attribute("name", "dislike")

    rlkernel_pcgrl.write_levels(levels, "levels.jsonl")
    rows = list(map(json.loads, Path("levels.jsonl").read_text("utf-8").splitlines()))
    assert saved(page) == [
        rows[0] | {"liked": True, "won": True, "moves": 3, "tries": 2, "seconds": 2},
        rows[1] | {"gave_up": True, "won": False, "tries": 1, "seconds": 30},
        rows[3] | {"liked": False, "note": note},
    ]
    read = rlkernel_pcgrl.check("marks.jsonl", "game.yaml")
    assert drawn.rows(read) == [["P..E"], ["P...E"], ["P.....E"]]


def test_the_gallery_marks_every_level_and_opens_any(play):
    page = play(drawn.levels(drawn.DUNGEON, CORRIDORS))
    page.tap("#all")
    for number, name in [(1, "Like"), (1, "Like"), (2, "Like"), (2, "Dislike"), (5, "Like")]:
        mark(page, number, name)
    page.locator("dialog input").last.fill("long")
    assert [(len(row["map"][0]), row["liked"]) for row in saved(page)] == [(5, False), (8, True)]
    assert page.evaluate("document.querySelector('ol').scrollWidth") <= 390
    page.locator(".choose").last.tap()
    press(page, "r")
    assert (page.inner_text("#level"), said(page)[1]) == ("Level 5 of 5", 1)
    assert page.input_value("#marks input") == "long"


def test_a_win_takes_back_giving_up(play):
    page = play(drawn.levels(drawn.DUNGEON, CORRIDORS))
    press(page, "3rrr")
    (row,) = saved(page)
    assert row["won"]
    assert "gave_up" not in row


def test_a_page_of_other_levels_has_its_own_marks(play):
    levels = drawn.levels(drawn.DUNGEON, CORRIDORS)
    press(play(levels), "1")
    assert play(levels[1:]).inner_text(".tally") == "0 solved, 0 marked"
    assert play(levels).inner_text(".tally") == "0 solved, 1 marked"


def test_two_tabs_add_to_each_others_marks(play):
    page = play(drawn.levels(drawn.DUNGEON, CORRIDORS))
    other = page.context.new_page()
    other.goto(page.url)
    press(other, "n2")
    expect(page.locator(".tally").first).to_have_text("0 solved, 1 marked")
    press(page, "1")
    assert [row["liked"] for row in saved(page)] == [True, False]


@pytest.mark.parametrize(
    "refusal",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException(); }})",
        "Storage.prototype.setItem = () => { throw new DOMException(); }",
    ],
    ids=["refused", "full"],
)
def test_with_no_storage_the_page_says_so_and_holds_on_until_marks_are_saved(page, play, refusal):
    lets_go = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    page.add_init_script(refusal)
    play(drawn.levels(drawn.DUNGEON, CORRIDORS))
    expect(page.get_by_role("alert")).to_contain_text("will not keep your marks")
    press(page, "1")
    assert not page.evaluate(lets_go)
    assert [row["liked"] for row in saved(page)] == [True]
    assert page.evaluate(lets_go)
