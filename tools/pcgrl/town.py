"""Draw the Tiled project in ``examples/town``: ``python -m tools.pcgrl.town``."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from tools.pcgrl import town_art as art
from tools.pcgrl.town_art import SIDE

FOLDER = Path(__file__).parents[2] / "examples" / "town"
COLUMNS, ROWS = 16, 7
LAYERS = ("Ground", "Props", "Above")
PLAN = """
T.T.T.T..T.T.....T.T.T...T.T.T..T.T.T.T.
........................................
T.T....*........b..T.....*......o..T..T.
.....H......B..........H......*.........
T...................*.......T....~~~..T.
...*.....b.......T..............~~~~~...
.b........................*....~~~~~~...
......==.....==.....o...==.....~~~~~~.T.
T.....==..*..==.........==..b...~~~~....
......==.....==.........==..............
....========================...*...$..T.
..@.========================............
..........*.......==......==..T.....*...
T...b.............==..*...==..........T.
.......~~~~...T...==......==....B.......
..*...~~~~~~......==.H....==............
T....~~~~~~~......==......==..........b.
.....~~~~~~~..*...==......==.*..........
......~~~~......o.==......==.....==...T.
T..$..............==..==..==.....==.....
..........b..T....==..==..==.....==.....
...H..............===================.>.
T........*........===================...
...............*..==.......*............
........T..B......==..T.........~~~...T.
....==............==......b....~~~~~....
T...==............==.*..$......~~~~~.*..
....==..*.........==............~~~...T.
....==......==....==...T...o............
T...================......*...T.....b...
....================..................T.
..o......*...........T.....*......*.....
T.T..T......T.T..T......T.T..T..T...T.T.
........................................
""".strip()
"""A prop's letter is at its top left. A road or a pond covers the top left corner of its cells."""

GROUNDS = {"=": ("Road", art.ROAD), "~": ("Water", art.WATER)}
PROPS = {
    "H": (art.house(4, "#cf5f4b", "#a8463b"), 0, 3),
    "B": (art.house(5, "#5c7fb8", "#456397"), 4, 3),
    "T": (art.tree(), 9, 3),
    "b": (art.bush(), 11, 3),
    "o": (art.rock(), 12, 3),
}
"""What blocks, with its column and row in the tileset. The player walks behind a top row."""
OBJECTS = {
    "@": ("Player", art.traveller()),
    ">": ("Exit", art.signpost()),
    "$": ("Chest", art.chest()),
}
FIRST_GRASS, FIRST_FLOWERS, FIRST_OBJECT = 32, 36, 39


def add(parent, tag, **attributes):
    return ElementTree.SubElement(parent, tag, {key: str(v) for key, v in attributes.items()})


def add_property(parent, name, kind, value):
    add(add(parent, "properties"), "property", name=name, type=kind, value=value)


def corners_of(number):
    return (number >> np.arange(4) & 1).reshape(2, 2)


def prop_ids(letter):
    image, column, row = PROPS[letter]
    rows, columns = np.mgrid[: image.height // SIDE, : image.width // SIDE]
    return (row + rows) * COLUMNS + column + columns


def atlas():
    tiles = [art.ground(corners_of(n), each) for _, each in GROUNDS.values() for n in range(16)]
    tiles += [art.grass(tufts) for tufts in range(1, 5)]
    tiles += [art.flowers(colour) for colour in ("#ffffff", "#f08fb4", "#8f86e8")]
    tiles += [image for _, image in OBJECTS.values()]
    sheet = Image.new("RGBA", (COLUMNS * SIDE, ROWS * SIDE))
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (number % COLUMNS * SIDE, number // COLUMNS * SIDE))
    for image, column, row in PROPS.values():
        sheet.paste(image, (column * SIDE, row * SIDE))
    return sheet


def tileset():
    size = {"tilewidth": SIDE, "tileheight": SIDE, "tilecount": COLUMNS * ROWS, "columns": COLUMNS}
    root = add(ElementTree.Element(""), "tileset", version="1.10", name="town", **size)
    add(root, "image", source="town.png", width=COLUMNS * SIDE, height=ROWS * SIDE)
    blocking = {16 + number for number in range(16) if corners_of(number).sum() > 1}
    for ids in map(prop_ids, PROPS):
        blocking.update(ids[-3 if len(ids) > 2 else -1 :].ravel().tolist())
    blocking -= {prop_ids(house)[-1, 1] for house in "HB"}  # Their doors.
    for number in sorted(blocking):
        add_property(add(root, "tile", id=number), "collides", "bool", "true")
    wang = add(add(root, "wangsets"), "wangset", name="Ground", type="corner", tile=-1)
    for name, colour in [("Grass", art.GRASS), *((n, each[2]) for n, each in GROUNDS.values())]:
        add(wang, "wangcolor", name=name, color=colour, tile=-1, probability=1)
    for number in range(FIRST_FLOWERS):
        colours = 1 + corners_of(number % 16 * (number < FIRST_GRASS)) * (1 + number // 16)
        clockwise = colours.ravel()[[1, 3, 2, 0]]
        add(wang, "wangtile", tileid=number, wangid=",".join(f"0,{each}" for each in clockwise))
    return root


def tile_layers(plan):
    """Return each layer's ids, with -1 for an empty cell."""
    random = np.random.default_rng(0)
    ground, props, above = layers = np.full((len(LAYERS), *plan.shape), -1)
    ground[:] = random.choice([0, *range(FIRST_GRASS, FIRST_FLOWERS)], plan.shape)
    for index, letter in enumerate(GROUNDS):
        covered = np.pad(plan == letter, (0, 1))
        windows = np.lib.stride_tricks.sliding_window_view(covered, (2, 2))
        numbers = (windows * [[1, 2], [4, 8]]).sum((2, 3))
        ground[numbers > 0] = 16 * index + numbers[numbers > 0]
    props[plan == "*"] = random.integers(FIRST_FLOWERS, FIRST_OBJECT, (plan == "*").sum())
    for letter in PROPS:
        ids = prop_ids(letter)
        for (y, x), (row, column) in itertools.product(
            np.argwhere(plan == letter), np.ndindex(ids.shape)
        ):
            (above if row == 0 and len(ids) > 1 else props)[y + row, x + column] = ids[row, column]
    return layers


def town():
    plan = np.array(list(map(list, PLAN.splitlines())))
    size = {"width": plan.shape[1], "height": plan.shape[0]}
    grid = {"orientation": "orthogonal", "renderorder": "right-down", **size}
    grid |= {"tilewidth": SIDE, "tileheight": SIDE, "infinite": 0}
    root = add(ElementTree.Element(""), "map", version="1.10", **grid)
    add_property(root, "music", "string", "village")
    add(root, "tileset", firstgid=1, source="town.tsx")
    for number, (name, ids) in enumerate(zip(LAYERS, tile_layers(plan), strict=True), 1):
        if name == "Above":
            things = add(root, "objectgroup", id=len(LAYERS) + 1, name="Things")
        data = add(add(root, "layer", id=number, name=name, **size), "data", encoding="csv")
        data.text = "\n" + ",\n".join(",".join(map(str, row)) for row in ids + 1) + "\n"
    for number, (y, x) in enumerate(np.argwhere(np.isin(plan, list(OBJECTS))), 1):
        kind, gid = OBJECTS[plan[y, x]][0], FIRST_OBJECT + list(OBJECTS).index(plan[y, x]) + 1
        box = {"x": x * SIDE, "y": (y + 1) * SIDE, "width": SIDE, "height": SIDE}
        thing = add(things, "object", id=number, type=kind, gid=gid, **box)
        if kind == "Chest":
            add_property(thing, "gold", "int", 10 * number)
    root.attrib |= {"nextlayerid": str(len(LAYERS) + 2), "nextobjectid": str(len(things) + 1)}
    return root


def main():
    atlas().save(FOLDER / "town.png", optimize=True)
    for name, root in {"town.tsx": tileset(), "town.tmx": town()}.items():
        ElementTree.indent(root, " ")
        text = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
        (FOLDER / name).write_bytes(text + b"\n")


if __name__ == "__main__":
    main()
