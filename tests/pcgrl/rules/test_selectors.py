from pathlib import Path

import pytest

import rlkernel
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.rules.selectors import Traits

GAME = """
size: 8x8
art_layers: Shadows
tiles:
  floor: {symbol: ".", probability: 1, matches: {ids: 7}}
  void: {symbol: "-", passable: false, matches: {empty: true}}
  wall: {symbol: "#", passable: false, matches: MATCHES}
  item: {symbol: i, matches: {class: Item}}
  key: {symbol: k, matches: {class: Item, property: type=KeyA}}
goals:
  regions: {regions: passable, want: 1}
"""


def game_with(tmp_path: Path, matches):
    (file := tmp_path / "game.yaml").write_text(GAME.replace("MATCHES", matches))
    return find_game(file)


@pytest.mark.parametrize(
    ("matches", "selected", "passed_over"),
    [
        ("{property: collides}", {"properties": {"Collides": True}}, {}),
        ("{property: collides}", {"properties": {"collides": 1}}, {"properties": {"collides": 0}}),
        ("{property: a=B}", {"properties": {"a": ["c", "b"]}}, {"properties": {"a": "c"}}),
        ("{collision: true}", {"collision": True}, {}),
        ("{layer: [Walls, 2]}", {"layers": ["top", "walls"]}, {"layers": ["top"]}),
        ("{tileset: town, ids: [3, 8..15]}", {"tileset": "town", "id": 15}, {"id": 15}),
        ("{ids: 0}", {"id": 0}, {"id": 1}),
        ("[{wang: Water}, {name: well}]", {"name": "Well"}, {"wang": ["Sand"]}),
    ],
)
def test_a_selector_needs_all_of_its_keys(tmp_path, matches, selected, passed_over):
    legend = game_with(tmp_path, matches).legend
    assert legend.match(Traits(**selected)) == legend.index("wall")
    assert legend.match(Traits(**passed_over)) is None


def test_the_most_specific_selector_wins(tmp_path):
    game = game_with(tmp_path, "{layer: Walls}")
    legend = game.legend
    assert legend.match(Traits(class_="Item", properties={"type": "KeyA"})) == legend.index("key")
    assert legend.match(Traits(class_="Item", properties={"type": "Gold"})) == legend.index("item")
    assert legend.match(Traits(layers=["Walls"], id=7)) == legend.floor
    assert (legend.void, game.art_layers) == (legend.index("void"), ("Shadows",))


@pytest.mark.parametrize(
    ("matches", "message"),
    [
        ("{}", "needs one of ids, name, class"),
        ("{ids: 3..}", "ids are written as"),
        ("{empty: true, layer: A}", "takes no other key"),
        ("{clas: A}", "clas"),
    ],
)
def test_a_wrong_selector_is_refused(tmp_path, matches, message):
    with pytest.raises(rlkernel.InputError, match=message):
        game_with(tmp_path, matches)
