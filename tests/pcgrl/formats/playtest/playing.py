"""Playing the playtest page in a browser."""

import itertools
import json
from pathlib import Path

import rlkernel_pcgrl

GOLDEN = Path(__file__).parents[2] / "golden"
KEYS = {"u": "ArrowUp", "d": "ArrowDown", "l": "ArrowLeft", "r": "ArrowRight"}
STEPS = {"u": (-1, 0), "d": (1, 0), "l": (0, -1), "r": (0, 1)}
MARKUP = "</script><img src=x onerror=alert(1)><!--$data"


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


def touch(page, *places):
    """Put fingers down, move them and lift them. Each of ``places`` has every finger's x and y."""
    session = page.context.new_cdp_session(page)
    kinds = ["Start", *["Move"] * (len(places) - 1), "End"]
    for kind, points in zip(kinds, [*places, []], strict=True):
        fingers = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(points)]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})


def middle(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def saved(page):
    """Save the marks as ``marks.jsonl``, and return its rows."""
    with page.expect_download() as download:
        page.locator(".save:visible").last.click()
    download.value.save_as(download.value.suggested_filename)
    return list(map(json.loads, Path("marks.jsonl").read_bytes().splitlines()))
