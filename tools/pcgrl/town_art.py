"""The model-drawn pixel art of ``examples/town``. Each function returns an RGBA picture."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

SIDE = 16
GRASS, BLADE, LIGHT_BLADE = "#7dbb5b", "#67a64c", "#98d070"
OUTLINE, SHADOW = "#3b2f35", "#1e3a2a48"
WOOD, DARK_WOOD, GOLD = "#a8703e", "#74492b", "#f4cd52"
ROAD = (BLADE, "#c4a06a", "#dcbe88", "#c9a973")
WATER = ("#5a9444", "#b9e3ee", "#5aa9dc", "#7fc2e8")
"""A ground's colours: its bank, its rim, its inside, and the flecks on that."""


def _blank(width=1, height=1, colour=None):
    image = Image.new("RGBA", (width * SIDE, height * SIDE), colour or "#00000000")
    return image, ImageDraw.Draw(image)


def grass(tufts):
    image, pen = _blank(colour=GRASS)
    for x, y in np.random.default_rng(tufts).integers(2, SIDE - 3, (tufts, 2)).tolist():
        pen.point([(x - 1, y), (x, y + 1), (x + 1, y)], BLADE)
        pen.point((x + 1, y - 1), LIGHT_BLADE)
    return image


def ground(corners, colours):
    """Draw a ground on grass. ``corners`` is 2 × 2, with 1 at each corner that it covers."""
    along = (np.arange(SIDE) + 0.5) / SIDE
    weights = np.stack([1 - along, along], axis=1)
    ripple = 0.025 * np.sin(4 * np.pi * along)
    depth = weights @ corners @ weights.T + ripple + ripple[:, None]
    bands = np.digitize(depth, [0.3, 0.37, 0.46])
    for x, y in [(3, 4), (10, 7), (6, 12)]:
        bands[y, x : x + 2] += depth[y, x] > 0.6
    palette = np.array([ImageColor.getcolor(each, "RGBA") for each in (GRASS, *colours)], np.uint8)
    return Image.fromarray(palette[bands])


def house(width, roof, dark_roof):
    """Draw a house four cells tall, whose door is in its second column."""
    image, pen = _blank(width, 4)
    right = width * SIDE - 1
    pen.rectangle((4, 58, right, 63), SHADOW)
    pen.rectangle((3, 36, right - 3, 61), "#f0e2c2", OUTLINE)
    pen.rectangle((4, 57, right - 4, 60), "#a9a29a")
    pen.rectangle((4, 40, right - 4, 42), "#cdbb9a")
    pen.rectangle((0, 6, right, 39), roof, OUTLINE)
    for row, y in enumerate(range(12, 39, 5)):
        pen.line((1, y, right - 1, y), dark_roof)
        for x in range(4 + row % 2 * 4, right, 8):
            pen.line((x, y - 3, x, y), dark_roof)
    pen.rectangle((right - 17, 1, right - 10, 14), "#a9a29a", OUTLINE)
    pen.rectangle((right - 18, 0, right - 9, 3), "#cfc9c0", OUTLINE)
    pen.rectangle((18, 46, 29, 61), WOOD, OUTLINE)
    pen.line((23, 47, 23, 60), DARK_WOOD)
    pen.point((27, 54), GOLD)
    for x in range(2 * SIDE + 2, right - 8, SIDE):
        pen.rectangle((x, 45, x + 8, 53), "#9fd8ef", DARK_WOOD)
        pen.line([(x + 4, 45), (x + 4, 53), (x + 4, 49), (x, 49), (x + 8, 49)], DARK_WOOD)
    return image


def _leaves(pen, blobs):
    for grow, lift, colour in [(1, 0, "#24502f"), (0, 0, "#357a3e"), (-2, 1, "#4a9a4a")]:
        for x, y, radius in blobs:
            pen.circle((x - lift, y - lift), radius + grow, colour)
    for x, y, _ in blobs:
        pen.line([(x - 3, y - 1), (x - 2, y - 2), (x - 1, y - 2)], "#79c164")


def tree():
    image, pen = _blank(2, 2)
    pen.ellipse((4, 24, 28, 31), SHADOW)
    pen.rectangle((13, 20, 18, 29), DARK_WOOD, OUTLINE)
    _leaves(pen, [(16, 8, 7), (8, 15, 6), (23, 15, 6), (16, 17, 6)])
    return image


def bush():
    image, pen = _blank()
    pen.ellipse((1, 10, 15, 15), SHADOW)
    _leaves(pen, [(8, 6, 4), (5, 9, 3), (10, 9, 3)])
    pen.point([(5, 10), (10, 6), (11, 10)], "#e0564f")
    return image


def rock():
    image, pen = _blank()
    pen.ellipse((1, 10, 15, 15), SHADOW)
    pen.polygon([(2, 12), (3, 7), (7, 4), (11, 5), (13, 9), (13, 13), (4, 13)], "#9a9ba3", OUTLINE)
    pen.polygon([(4, 8), (7, 5), (10, 6), (8, 8)], "#c6c8cf")
    return image


def flowers(colour):
    image, pen = _blank()
    for x, y in [(4, 4), (11, 6), (6, 11)]:
        pen.line((x, y, x, y + 3), "#4a8a3c")
        pen.circle((x, y), 1, colour)
        pen.point((x, y), GOLD)
    return image


def chest():
    image, pen = _blank()
    pen.rounded_rectangle((1, 3, 14, 14), 2, WOOD, OUTLINE)
    pen.line((2, 8, 13, 8), OUTLINE)
    for x in (3, 12):
        pen.line((x, 4, x, 13), GOLD)
    pen.rectangle((7, 7, 8, 10), GOLD)
    return image


def signpost():
    image, pen = _blank()
    pen.rectangle((6, 1, 9, 15), DARK_WOOD, OUTLINE)
    pen.polygon([(1, 3), (11, 3), (15, 6), (11, 9), (1, 9)], "#e3b877", OUTLINE)
    pen.line((3, 6, 10, 6), DARK_WOOD)
    return image


def traveller():
    image, pen = _blank()
    pen.ellipse((3, 12, 12, 15), SHADOW)
    pen.rectangle((5, 12, 10, 14), OUTLINE)
    pen.rectangle((4, 8, 11, 12), "#4667c8", OUTLINE)
    pen.rounded_rectangle((3, 1, 12, 8), 3, "#f5cfa6", OUTLINE)
    pen.rectangle((5, 2, 10, 3), DARK_WOOD)
    pen.point([(6, 5), (9, 5)], OUTLINE)
    return image
