"""Running a project's auto-layer rules, since importers read the tiles and not the rules.

The rules are described at https://ldtk.io/json/#ldtk-AutoRuleDef.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.formats.ldtk import defaults, noise
from rlkernel_pcgrl.formats.ldtk.tilesets import Tileset, tilesets_of
from rlkernel_pcgrl.formats.maps import Document

_ANYTHING = 1_000_001
"""In a pattern, any value but 0."""
_GROUP = 1000
"""In a pattern, a group of values is this times its uid plus 1."""
_OFF_THE_MAP = -1
_OFFSETS = [f"tile{key}" for a in "XY" for key in (f"{a}Offset", f"Random{a}Min", f"Random{a}Max")]


def fill(level: Document, definitions: Document) -> None:
    """Set ``autoLayerTiles`` in each of a level's layers."""
    layers = {each["uid"]: each for each in definitions["layers"]}
    instances = {each["layerDefUid"]: each for each in level["layerInstances"]}
    tilesets = tilesets_of(definitions)
    for uid, instance in instances.items():
        layer = layers[uid]
        source = uid if layer["__type"] == "IntGrid" else layer.get("autoSourceLayerDefUid")
        instance["autoLayerTiles"] = []
        if source in instances and (tileset := tilesets.get(instance["__tilesetDefUid"])):
            painter = _Painter(layer, instance, tileset, layers[source], instances[source])
            if cover := instances.get(layer.get("autoTilesKilledByOtherLayerUid")):
                painter.keep_clear(cover)
            # The first rule takes its cells first, and is drawn last.
            drawn = [painter.apply(rule) for rule in _active_rules(layer, instance, level)]
            instance["autoLayerTiles"] = list(itertools.chain(*reversed(drawn)))


def _active_rules(layer: Document, instance: Document, level: Document) -> Iterator[Document]:
    fields = {each["defUid"]: each["__value"] for each in level["fieldInstances"]}
    biomes = np.atleast_1d(fields.get(layer.get("biomeFieldUid"), [])).tolist()
    for group in layer["autoRuleGroups"]:
        required = group.get("requiredBiomeValues")
        if group["active"] and required and layer.get("biomeFieldUid") in fields:
            needs = all if group["biomeRequirementMode"] else any
            applies = needs(each in biomes for each in required)
        else:
            is_chosen = group["uid"] in instance.get("optionalRules", ())
            applies = is_chosen or (group["active"] and not group.get("isOptional"))
        if applies:
            yield from (defaults.RULE | rule for rule in group["rules"] if rule["active"])


def _stamps(rule: Document) -> list[list[int]]:
    """Return the groups of tiles that a rule chooses between. Before 1.5 it had ``tileIds``."""
    if "tileRectsIds" in rule:
        return list(rule["tileRectsIds"])
    return [rule["tileIds"]] if rule["tileMode"] == "Stamp" else [[t] for t in rule["tileIds"]]


class _Painter:
    """Applies one layer's rules in turn."""

    def __init__(
        self,
        layer: Document,
        instance: Document,
        tileset: Tileset,
        source: Document,
        grid: Document,
    ) -> None:
        self._layer, self._tileset, self._seed = layer, tileset, instance["seed"]
        self._values = np.reshape(grid["intGridCsv"], (grid["__cHei"], grid["__cWid"]))
        self._groups = {each["value"]: each.get("groupUid", 0) for each in source["intGridValues"]}
        self._is_open = np.ones((instance["__cHei"], instance["__cWid"]), bool)

    def keep_clear(self, cover: Document) -> None:
        """Draw nothing where a layer of tiles has one."""
        for tile in cover["gridTiles"]:
            x, y = (each // cover["__gridSize"] for each in tile["px"])
            self._is_open[y : y + 1, x : x + 1] = False

    def apply(self, rule: Document) -> list[Document]:
        if not (stamps := _stamps(rule)):
            return []
        x, y = self._candidates(rule)
        tiles: list[Document] = []
        is_matched = np.zeros(len(x), bool)
        hides = rule["alpha"] >= 1 and not any(rule[key] for key in _OFFSETS)
        closes = np.array(
            [
                rule["breakOnMatch"] or (hides and any(map(self._tileset.is_opaque, s)))
                for s in stamps
            ]
        )
        for flips in range(4):
            if (flips & 1 and not rule["flipX"]) or (flips & 2 and not rule["flipY"]):
                continue
            fits = self._fits(rule, x, y, flips) & ~(is_matched & rule["breakOnMatch"])
            is_matched |= fits
            seed = self._seed + rule["uid"] + flips
            choices = noise.random_below(len(stamps), seed, x[fits], y[fits])
            self._is_open[y[fits], x[fits]] &= ~closes[choices]
            for choice, stamp in enumerate(stamps):
                chosen = choices == choice
                tiles += self._stamped(rule, stamp, x[fits][chosen], y[fits][chosen], flips)
        return sorted(tiles, key=lambda tile: tile["d"][1])

    def _candidates(self, rule: Document) -> tuple[Ints, Ints]:
        """Return the open cells that a rule's spacing, chance and noise leave."""
        y, x = np.nonzero(self._is_open)
        across, down = rule["xModulo"], rule["yModulo"]
        column = x + y // down % 2 if rule["checker"] == "Horizontal" else x - rule["xOffset"]
        row = y + x // across % 2 if rule["checker"] == "Vertical" else y - rule["yOffset"]
        kept = (column % across == 0) & (row % down == 0)
        kept &= noise.random_below(100, self._seed + rule["uid"], x, y) < rule["chance"] * 100
        if rule["perlinActive"]:
            seed = self._seed + int(rule["perlinSeed"])
            kept &= noise.patches(seed, x, y, rule["perlinScale"], int(rule["perlinOctaves"]))
        return x[kept], y[kept]

    def _fits(self, rule: Document, x: Ints, y: Ints, flips: int) -> Flags:
        """Return whether the pattern, flipped, holds round each cell."""
        size, beyond = rule["size"], rule["outOfBoundsValue"]
        spare = np.maximum(0, np.subtract(self._is_open.shape, self._values.shape))
        values = np.pad(
            self._values,
            [(size // 2, size // 2 + each) for each in spare],
            constant_values=_OFF_THE_MAP if beyond is None else beyond,
        )
        pattern = np.reshape(rule["pattern"], (size, size))
        pattern = pattern[:: -1 if flips & 2 else 1, :: -1 if flips & 1 else 1]
        fits = np.ones(len(x), bool)
        for down, right in np.argwhere(pattern).tolist():
            wanted, found = int(pattern[down, right]), values[y + down, x + right]
            fits &= (found != _OFF_THE_MAP) & (self._are(found, abs(wanted)) == (wanted > 0))
        return fits

    def _are(self, values: Ints, wanted: int) -> Flags:
        if wanted == _ANYTHING:
            return np.not_equal(values, 0)
        if wanted < _GROUP:
            return np.equal(values, wanted)
        group = wanted // _GROUP - 1
        return np.isin(values, [value for value, uid in self._groups.items() if uid == group])

    def _stamped(
        self, rule: Document, stamp: list[int], x: Ints, y: Ints, flips: int
    ) -> list[Document]:
        if not (stamp and len(x)):
            return []
        side, signs = self._layer["gridSize"], [-1 if flips & bit else 1 for bit in (1, 2)]
        offsets = np.zeros((len(stamp), 2), np.int64)
        if rule["tileMode"] == "Stamp":
            places = np.array([self._tileset.place(tile) for tile in stamp])
            places -= places.min(0)
            pivot = places.max(0) * [rule["pivotX"], rule["pivotY"]]
            own = [self._layer["tilePivotX"], self._layer["tilePivotY"]]
            offsets = ((places - pivot + own) * side).astype(np.int64)
        shifts = np.stack([self._shift(rule, "X", flips, x, y), self._shift(rule, "Y", 1, x, y)], 1)
        corners = np.stack([x, y], 1)[:, None] * side + (shifts[:, None] + offsets) * signs
        cells = y * self._is_open.shape[1] + x
        tiles = [self._tileset.instance(tile, 0, 0, flips) | {"a": rule["alpha"]} for tile in stamp]
        return [
            tile | {"px": corner, "d": [rule["uid"], cell]}
            for cell, row in zip(cells.tolist(), corners.tolist(), strict=True)
            for tile, corner in zip(tiles, row, strict=True)
        ]

    def _shift(self, rule: Document, axis: str, salt: int, x: Ints, y: Ints) -> Ints:
        """Return the pixels by which a rule moves each cell's tiles along an axis."""
        least, most = rule[f"tileRandom{axis}Min"], rule[f"tileRandom{axis}Max"]
        drawn = noise.random_below(most - least + 1, self._seed + rule["uid"] + salt, x, y)
        return drawn + int(least + rule[f"tile{axis}Offset"])
