"""The picture of one level, with its route and its rooms."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.formats import art, outer_wall
from rlkernel_pcgrl.formats.art import SIDE
from rlkernel_pcgrl.formats.painter import Painter
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.artwork import Artwork
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.room_statistics import RoomStatistic, room_graph

ROUTE_COLOUR = "#e0218a"
_TINTS = np.array(
    [(230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (213, 94, 0), (0, 114, 178)]
)
"""From the palette of Okabe and Ito (2008), which colour-blind readers can tell apart."""
_TINT_ALPHA = 60
_LANE = 0.11
"""How far right of the cells' centres a route runs, so that the way back shows beside it."""
_LEAST_ITEM = 16
"""The pixels a side below which an item could not be made out."""


def margins(game: Game, level: Levels | None = None) -> tuple[int, int]:
    """Return the cells of outer wall to draw above and beside a level, and those below it.

    A side view has only its ground, and a level that walls itself in needs no second wall.
    """
    if game.movement.gravity:
        return 0, int(not game.movement.pit)
    return (0, 0) if level is not None and outer_wall.encloses(game, level) else (1, 1)


def draw(
    game: Game,
    level: Levels,
    route: Ints | None = None,
    *,
    side: int = SIDE,
    walls: tuple[int, int] | None = None,
) -> Image.Image:
    """Draw a level at ``side`` pixels a cell, with ``walls`` as ``margins`` gives them.

    ``route`` is ``(n, 2)`` rows and columns.
    """
    beside, below = walls or margins(game)
    level = np.pad(level, [(beside, below), (beside, beside)], constant_values=game.legend.wall)
    cutouts, count = art.cutouts(game), len(game.legend)
    pairs = backdrop(game, level).astype(int) * count + level
    pairs, which = np.unique(pairs, return_inverse=True)
    sprites = [Image.alpha_composite(cutouts[n // count], cutouts[n % count]) for n in pairs]
    cells = np.array([_shrunk(sprite, side) for sprite in sprites])[which]
    image = Image.fromarray(cells.swapaxes(1, 2).reshape(len(level) * side, -1, 4))
    if not game.rooms and any(isinstance(each, RoomStatistic) for each in game.statistics):
        _tint_rooms(image, game, level, side)
    if route is not None and len(route) > 1:
        _draw_route(image, route + beside, side)
        _redraw_items(image, game, level, route + beside, side)
    return image.convert("RGB")


def draw_in_art(
    painter: Painter, artwork: Artwork, level: Levels, route: Ints | None, side: int
) -> Image.Image:
    """Draw a level in a project's art, with a built-in sprite for each item that has none there."""
    image = painter.draw(artwork, side)
    if route is not None and len(route) > 1:
        _draw_route(image, route, side)
    stamp(image, painter.sprites(side), level, np.isin(level, painter.unseen))
    return image


def stamp(image: Image.Image, sprites: Sequence[Image.Image], level: Levels, cells: Flags) -> None:
    """Draw the tiles in some of a level's cells over its picture."""
    side = sprites[0].width
    for y, x in np.argwhere(cells).tolist():
        image.alpha_composite(sprites[level[y, x]], (x * side, y * side))


def _draw_route(image: Image.Image, route: Ints, side: int) -> None:
    line = (_lane(route + 0.5)[:, ::-1] * side - 0.5).round()
    ImageDraw.Draw(image).line(line.ravel().tolist(), ROUTE_COLOUR, max(2, side // 8), "curve")


def backdrop(game: Game, level: Levels) -> Levels:
    """Return the opaque tile that shows behind each cell of a ``(height, width)`` level."""
    is_opaque = np.array(art.cutouts(game))[..., 3].all((1, 2))
    legend, looks = game.legend, art.looks(game)
    features = {tile for tile in legend.grounds if looks[tile].sprite not in art.GROUNDS}
    in_front = {*game.items, *features, *np.flatnonzero(~is_opaque).tolist()}
    return items.terrain_under(level, legend, in_front)


def _tint_rooms(image: Image.Image, game: Game, level: Levels, side: int) -> None:
    """Colour the floor of each room, and leave passages as they are."""
    graph = room_graph(game.legend, game.grid(level[None]))
    room = (graph.room * graph.is_open)[0]
    tints = np.dstack([_TINTS[room % len(_TINTS)], _TINT_ALPHA * (room > 0)]).astype(np.uint8)
    image.alpha_composite(Image.fromarray(tints.repeat(side, 0).repeat(side, 1)))
    _redraw_items(image, game, level, np.argwhere(room), side)


def _shrunk(sprite: Image.Image, side: int) -> Image.Image:
    return sprite.resize((side, side), Image.Resampling.BOX)


def _lane(centres: Floats) -> Floats:
    """Return a line through the middle of each move, which rounds a jump's steps into an arc."""
    moves = np.diff(centres, axis=0)
    middles = centres[:-1] + moves / 2 + _LANE * moves[:, ::-1] * [1, -1]
    return np.concatenate([centres[:1], middles, centres[-1:]])


def _redraw_items(image: Image.Image, game: Game, level: Levels, cells: Ints, side: int) -> None:
    """Bring the items in ``(n, 2)`` cells to the front, and enlarge them where cells are small."""
    size = min(max(side, _LEAST_ITEM), *image.size)
    sprites = {tile: _shrunk(art.cutouts(game)[tile], size) for tile in game.items}
    for y, x in np.unique(cells, axis=0).tolist():
        if level[y, x] in sprites:
            corner = np.array([x, y]) * side - (size - side) // 2
            left, top = corner.clip(0, np.array(image.size) - size).tolist()
            image.alpha_composite(sprites[level[y, x]], (left, top))


def strip(sprites: Sequence[Image.Image]) -> bytes:
    """Encode sprites as one row of a PNG."""
    return png(Image.fromarray(np.hstack(list(map(np.asarray, sprites)))))


def png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
