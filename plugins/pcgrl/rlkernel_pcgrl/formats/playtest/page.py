"""Writing the playtest page, whose CSP allows only its own script and no connection."""

import base64
import hashlib
import importlib.resources
import json
import string
from collections.abc import Sequence

from rlkernel_pcgrl.formats import art, picture
from rlkernel_pcgrl.formats.playtest import content
from rlkernel_pcgrl.rules.level import Level

_MARKERS = {"hero": art.Look("player"), "exit": art.Look("exit")}
"""Sprites that follow the tiles' own, for games that have no such tile."""


def encode(levels: Sequence[Level]) -> bytes:
    game = levels[0].game
    sprites = [*art.cutouts(game), *map(art.draw, _MARKERS.values())]
    data = {
        **content.rules(game),
        **{name: index for index, name in enumerate(_MARKERS, len(game.legend))},
        "levels": list(map(content.level, levels)),
    }
    script = _asset("rules.js") + _asset("board.js") + _asset("page.js")
    page = string.Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        atlas=_base64(picture.strip(sprites)),
        # With no < in it, no name can end its script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        script=script,
        digest=_base64(hashlib.sha256(script.encode()).digest()),
    )
    return page.encode()


def _asset(name: str) -> str:
    return (importlib.resources.files("rlkernel_pcgrl.formats.playtest") / name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
