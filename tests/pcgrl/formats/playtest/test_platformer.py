"""Games under gravity, played in a real browser."""

import numpy as np
import pytest

from tests.browser import needs_chromium
from tests.pcgrl import drawn
from tests.pcgrl.formats.playtest.playing import press, said

pytestmark = [pytest.mark.slow, needs_chromium]

TILES = """size: 9x6
tiles:
  air: {symbol: ".", probability: 1}
  ground: {symbol: "#", passable: false}
  ladder: {symbol: H, climbable: true}
  rope: {symbol: "-", hangable: true}
  spikes: {symbol: ^, deadly: true}
  player: {symbol: P}
  exit: {symbol: E}
  lever: {symbol: L, passable: false}
  key: {symbol: a}
  door: {symbol: A, opened_by: key}
  coin: {symbol: o}
"""
JUMPER = "jump_height: 2, jump_length: 3"
FEWEST_MOVES = """game.levels.map((_, number) => {
  const rules = rulesOf(game, number);
  const [pending, seen] = [[rules.start()], new Set()];
  while (pending.length) {
    const state = pending.sort((a, b) => b.moves - a.moves).pop();
    const name = [state.at, state.reached, state.keys].join();
    if (state.won) return state.moves;
    if (state.lost || seen.has(name)) continue;
    seen.add(name);
    const moves = [..."udlr", ...new Aim(rules, state, "r").jumps.map(({ arc }) => arc)];
    pending.push(...moves.map((move) => rules.step(state, move)).filter(Boolean));
  }
  return 0;
})"""


def levels_of(text, movement=f"{JUMPER}, pit: true", stops="player, exit"):
    rules = (
        f"movement: {{gravity: true, {movement}}}\ngoals:\n  way: {{route: [{stops}], want: 1..}}"
    )
    return drawn.levels(TILES + rules, text)


def random_level(rng):
    shares = np.array([8, rng.uniform(1, 4), 1.5, 0.7, 0.4, 0.7])
    cells = rng.choice(list(".#H-^A"), 6 * 9, p=shares / shares.sum())
    cells[rng.permutation(len(cells))[:4]] = list("PELa")
    return "\n".join(map("".join, cells.reshape(6, 9)))


@pytest.mark.parametrize(
    ("movement", "stops"),
    [
        ("pit: false", "player, exit"),
        (JUMPER, "player, key, exit"),
        (JUMPER, "player, lever, exit"),
        ("jump_height: 3, jump_length: 5, pit: true", "player, exit"),
    ],
)
def test_the_fewest_moves_that_the_page_allows_are_the_games_own(play, movement, stops):
    rng = np.random.default_rng(0)
    levels = levels_of("\n\n".join(random_level(rng) for _ in range(200)), movement, stops)
    lengths = [level.stats["way"] for level in levels]
    assert 20 < np.count_nonzero(lengths) < 180
    assert play(levels).evaluate(FEWEST_MOVES) == lengths


def test_a_gap_is_jumped_and_a_ladder_climbed_by_keys(play):
    page = play(levels_of(drawn.GAP))
    press(page, "rrr")
    page.clock.run_for(1000)
    assert said(page)[0] == "You fell into the pit. Undo, or restart."
    press(page, ["z", "Space", "l", "Space"])  # A jump that is one cell short.
    page.clock.run_for(1000)
    assert said(page)[0] == "You fell into the pit. Undo, or restart."
    press(page, ["z", "u", "Escape", "Space", "Space", *"rruur"])
    assert said(page)[0].startswith("Solved")
    before = said(page)
    page.reload()
    assert said(page) == before


def test_a_tap_on_a_dot_jumps_there_and_takes_the_coins_on_the_way(play):
    page = play(levels_of("..o...\n......\n.P...E\n##..##"))
    page.tap("#jump")
    box, (x, y) = page.locator("#board").bounding_box(), page.evaluate("board.centre(6 + 4)")
    page.touchscreen.tap(box["x"] + x, box["y"] + y)
    page.clock.run_for(1000)
    assert page.inner_text("#carried").strip() == "1 of 1"
    page.tap("[data-move=r]")
    assert said(page)[0].startswith("Solved")


def test_the_solution_shows_each_cell_of_the_route(play):
    (level,) = levels_of(drawn.GAP)
    page = play([level])
    press(page, "v")
    page.clock.run_for(130 * level.stats["way"])
    assert said(page) == ("That is the solution.", level.stats["way"])
