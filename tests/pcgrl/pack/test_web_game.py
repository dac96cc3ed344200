"""The example game, played in a browser with the pack that its README makes."""

import collections
import functools
import http.server
import shutil
import threading
from pathlib import Path

import pytest

from rlkernel_pcgrl.pack import loader
from rlkernel_pcgrl.pack.format import read
from tests.browser import chromium, needs_chromium, watch_for_trouble
from tests.docs.shell import run_page
from tests.support import ROOT

pytestmark = [pytest.mark.slow, needs_chromium]

STEPS = {"ArrowUp": (0, -1), "ArrowDown": (0, 1), "ArrowLeft": (-1, 0), "ArrowRight": (1, 0)}
LOAD = """async (seeds) => {
  const { generate } = await import("./levels/levels.mjs");
  const pack = await (await fetch("levels/pack.json")).json();
  return seeds.map((seed) => generate(pack, seed).rows);
}"""


@pytest.fixture
def address():
    game = shutil.copytree(ROOT / "examples/web_game", Path("examples/web_game"))
    Path("plugins").symlink_to(ROOT / "plugins")
    run_page(game / "README.md", lambda words: [*words, "-n", "5", "--force"])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=game.absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def way_to_the_boss(rows):
    """Walk to the nearest key, door that can be opened, or boss, and again until it is the boss."""
    cells = {(x, y): tile for y, row in enumerate(rows) for x, tile in enumerate(row)}
    (here,), keys, way = [at for at, tile in cells.items() if tile == "P"], 0, []
    while True:
        paths, queue = {here: []}, collections.deque([here])
        while cells[here := queue.popleft()] not in "kDB":
            for step, (dx, dy) in STEPS.items():
                to = here[0] + dx, here[1] + dy
                if to not in paths and cells.get(to, "#") in ".PTMkB" + "D" * keys:
                    paths[to] = [*paths[here], step]
                    queue.append(to)
        way += paths[here]
        if cells[here] == "B":
            return way
        keys += 1 if cells[here] == "k" else -1
        opened = [at for at in cells if cells[at] == "D" and sum(map(gap, at, here)) <= 2]
        cells |= dict.fromkeys([here, *(opened if cells[here] == "D" else [])], ".")


def gap(a, b):
    return abs(a - b)


def test_a_browser_makes_the_floors_that_python_does_and_the_first_can_be_won(address):
    pack, seeds = read("examples/web_game/levels"), [*range(50), 2**32 - 1]
    with chromium() as browser:
        page = browser.new_page()
        trouble = watch_for_trouble(page)
        page.goto(f"{address}?seed=42")
        page.get_by_text("Seed 42, floor 1").wait_for()
        assert page.evaluate(LOAD, seeds) == [loader.generate(pack, seed).rows for seed in seeds]
        for key in way_to_the_boss(loader.generate(pack, 42, {"depth": 5}).rows):
            page.keyboard.press(key)
        assert "floor 2: health 10" in page.inner_text("#status")
    assert [each for each in trouble if not each.startswith(address)] == []
