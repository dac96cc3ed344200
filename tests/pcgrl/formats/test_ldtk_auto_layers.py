"""LDtk's auto-layer rules."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest

from rlkernel_pcgrl.formats.ldtk import auto_layers, documents, noise
from tests.pcgrl.formats import ldtk_castle as castle
from tests.pcgrl.formats.ldtk_castle import SIDE, group, rule

LEFT_OF_WALL = [0, 0, 0, 0, -1, 1, 0, 0, 0]


def tiles(*groups, rows="..#./..#.", opaque="", biome=None, chosen=(), **layer):
    """Run rules on the castle's ground layer, and return its tiles."""
    project, values = castle.project(), np.array([list(row) for row in rows.split("/")]) == "#"
    (level,), definitions = project["levels"], project["defs"]
    definitions["layers"][3] |= {"autoRuleGroups": groups, "biomeFieldUid": 9} | layer
    definitions["tilesets"][0]["cachedPixelData"] = {"opaqueTiles": opaque}
    level["fieldInstances"] = [{"defUid": 9, "__value": biome}]
    for each in level["layerInstances"]:
        each |= {"__cHei": len(values), "__cWid": values.shape[1], "optionalRules": chosen}
    level["layerInstances"][1]["intGridCsv"] = values.ravel().astype(int).tolist()
    auto_layers.fill(level, definitions)
    return level["layerInstances"][3]["autoLayerTiles"]


def cells(*rules, **options):
    return [each["d"][1] for each in tiles(group(*rules), **options)]


@pytest.mark.parametrize(
    ("pattern", "settings", "expected"),
    [
        ([1], {}, [2, 6]),
        ([1_000_001], {}, [2, 6]),
        ([-1000], {}, [0, 1, 3, 4, 5, 7]),
        ([2000], {}, []),
        (LEFT_OF_WALL, {}, [1, 5]),
        (LEFT_OF_WALL, {"flipX": True}, [1, 3, 5, 7]),
        (LEFT_OF_WALL, {"outOfBoundsValue": 1}, [1, 3, 5, 7]),
        ([0, 0, 0, 0, 0, -1, 0, 0, 0], {}, [0, 2, 4, 6]),
        ([0], {"xModulo": 2, "xOffset": 1}, [1, 3, 5, 7]),
        ([0], {"xModulo": 2, "checker": "Horizontal"}, [0, 2, 5, 7]),
        ([0], {"active": False}, []),
    ],
)
def test_a_rule_draws_where_its_pattern_and_spacing_hold(pattern, settings, expected):
    assert cells(rule(1, pattern, [[0]], **settings)) == expected


def test_an_earlier_rule_is_on_top_and_hides_later_ones_if_it_breaks_or_is_opaque():
    def drawn(breaks, **options):
        rules = group(rule(1, [1], [[1]], breakOnMatch=breaks), rule(2, [1], [[2]]))
        return [each["t"] for each in tiles(rules, rows="#", **options)]

    assert (drawn(True), drawn(False), drawn(False, opaque="01")) == ([1], [2, 1], [1])


def test_a_stamp_is_placed_by_its_pivot_and_flipped_whole():
    stamp = rule(1, LEFT_OF_WALL, [[0, 1, 4]], tileMode="Stamp", pivotY=1, flipX=True)
    found = tiles(group(stamp | {"tileXOffset": 1}), rows="#.")
    assert [each["px"] for each in found] == [[SIDE - 1, -SIDE], [-1, -SIDE], [SIDE - 1, 0]]
    assert [each["src"] for each in found] == [[0, 0], [SIDE, 0], [0, SIDE]]
    assert {each["f"] for each in found} == {1}


def test_chance_and_choice_are_fair():
    found = tiles(group(rule(1, [0], [[0], [1]], chance=0.25)), rows="/".join(["." * 60] * 60))
    assert np.bincount([each["t"] for each in found]) == pytest.approx([450, 450], rel=0.15)


def test_noise_covers_half_the_map_in_patches():
    y, x = np.mgrid[:100, :100].reshape(2, -1)
    kept = noise.patches(5, x, y, 0.2, 2).reshape(100, 100)
    assert kept.mean() == pytest.approx(0.5, abs=0.08)
    assert (kept[1:] == kept[:-1]).mean() > 0.65


def test_a_level_chooses_optional_rules_and_biomes():
    optional = group(rule(1, [1], [[0]]), isOptional=True)
    assert (len(tiles(optional)), len(tiles(optional, chosen=[optional["uid"]]))) == (0, 2)
    icy = group(rule(1, [1], [[0]]), requiredBiomeValues=["Ice", "Cave"])
    both = icy | {"biomeRequirementMode": 1}
    found = [tiles(each, biome=b) for each in (icy, both) for b in (None, "Ice", ["Cave", "Ice"])]
    assert list(map(len, found)) == [0, 2, 2, 0, 0, 2]


def test_a_layer_of_tiles_can_keep_rules_away():
    assert cells(rule(1, [0], [[0]]), autoTilesKilledByOtherLayerUid=castle.PAINT) == [5, 6, 7]


@pytest.mark.skipif(not os.getenv("LDTK_SAMPLES"), reason="LDTK_SAMPLES names no folder")
def test_the_tiles_are_those_that_ldtk_saved_but_where_noise_decides():
    compared = 0
    for file in Path(os.environ["LDTK_SAMPLES"]).glob("*.ldtk"):
        project = documents.load(file, auto_tiles=True)
        groups = [each for layer in project["defs"]["layers"] for each in layer["autoRuleGroups"]]
        noisy = {one["uid"] for each in groups for one in each["rules"] if one["perlinActive"]}
        for level in documents.levels_of(project):
            auto_layers.fill(again := copy.deepcopy(level), project["defs"])
            for pair in zip(level["layerInstances"], again["layerInstances"], strict=True):
                saved, made = (each["autoLayerTiles"] for each in pair)
                unsure = {each["d"][1] for each in saved + made if each["d"][0] in noisy}
                saved, made = (
                    [t for t in each if t["d"][1] not in unsure] for each in (saved, made)
                )
                assert made == saved
                compared += len(saved)
    assert compared
