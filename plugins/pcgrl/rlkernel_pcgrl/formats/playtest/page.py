"""Writing the playtest page, whose CSP allows only its own script and no connection."""

import base64
import hashlib
import html
import importlib.resources
import json
import string
from collections.abc import Sequence
from typing import Any

from rlkernel_pcgrl.formats import art, picture, projects
from rlkernel_pcgrl.formats.painter import SPRITE_SIDE, Painter, scaled
from rlkernel_pcgrl.formats.playtest import content
from rlkernel_pcgrl.rules.level import Level

_MARKERS = {"hero": art.Look("player"), "exit": art.Look("exit")}
"""Sprites that follow the tiles' own, for games that have no such tile."""
_SCRIPTS = [
    *("cells", "walk", "platformer", "sokoban"),
    *("attempt", "aim", "film", "records", "play"),
    *("board", "marks", "gallery", "view", "input", "page"),
]
"""The rules, the state of play, and what is seen: each script uses only those before it."""


def encode(levels: Sequence[Level]) -> bytes:
    painter = Painter.of(game := levels[0].game)
    sprites = [*art.cutouts(game), *map(art.draw, _MARKERS.values())]
    data: dict[str, Any] = {
        **content.rules(game),
        **{name: index for index, name in enumerate(_MARKERS, len(game.legend))},
        "fingerprint": content.fingerprint(levels),
        "levels": list(map(content.level, levels)),
    }
    if painter:
        markers = [scaled(each, SPRITE_SIDE, SPRITE_SIDE) for each in sprites[len(game.legend) :]]
        sprites = [*painter.sprites(SPRITE_SIDE), *markers]
        for entry, level in zip(data["levels"], levels, strict=True):
            entry |= content.over_picture(level) | {"picture": _picture(painter, level)}
        if game.origin:
            data["hero"] = game.origin[0]
    script = "\n".join(['"use strict";', *(_asset(f"scripts/{name}.js") for name in _SCRIPTS)])
    page = string.Template(_asset("page.html")).substitute(
        title=html.escape(content.title(game)),
        style=_asset("page.css"),
        atlas=_base64(picture.strip(sprites)),
        # With no < in it, no name can end its script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        script=script,
        digest=_base64(hashlib.sha256(script.encode()).digest()),
    )
    return page.encode()


def _picture(painter: Painter, level: Level) -> str:
    """Return a level's art as a data URL. The page draws the items, since those come and go."""
    image = painter.draw(painter.without_items(projects.artwork_of(level)), painter.side)
    return f"data:image/png;base64,{_base64(picture.png(image.convert('RGB')))}"


def _asset(name: str) -> str:
    return (importlib.resources.files("rlkernel_pcgrl.formats.playtest") / name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
