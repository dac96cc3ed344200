"""The names of games, tiles and statistics, as editors and engines spell them."""

import functools
import importlib.metadata
import re
import unicodedata
from collections.abc import Iterable, Sequence

import rlkernel
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import Legend

GAME = "game"
"""The level's property that holds its ``game_name``."""
OUTER_WALL = "outer_wall"
"""The level's property which says that we drew a wall round it."""
_COLLISION = re.compile(
    "(wall|map)?(collision|collider|collidable|staticbody|blocked|blocker|blocking|obstacle)s?"
    "(layer|box|boxe|shape|object|tile|map)?s?"
)
"""What makers of maps call the parts that stop a player, and are not seen in the game."""


def game_name(game: Game) -> str:
    """Return the name of a game's YAML file, or the one that it is installed under, or else ""."""
    return game.yaml_file or _installed_name(game.__module__, type(game).__name__)


@functools.cache
def _installed_name(module: str, class_name: str) -> str:
    entries = importlib.metadata.entry_points(group="rlkernel.games", attr=class_name)
    return next((each.name for each in entries if f"{module}.".startswith(f"{each.module}.")), "")


def identifiers(names: Iterable[str]) -> list[str]:
    """Return a distinct identifier for each name: lower-case ASCII letters, digits and ``_``.

    LDtk's identifiers and the keys of Godot's metadata allow less than a game's names do.
    """
    found: list[str] = []
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        plain = "_".join(re.findall(r"[a-z0-9]+", letters))
        if not plain[:1].isalpha():
            plain = f"id_{plain or len(found)}"
        while plain in found:
            plain += f"_{len(found)}"
        found.append(plain)
    return found


def tile_named(labels: Iterable[str], names: Sequence[str]) -> int | None:
    """Return the index of the first name that one of an editor's labels is, or is the plural of."""
    indices = {f"{rlkernel.fold_name(name)}s": index for index, name in enumerate(names)}
    indices |= {rlkernel.fold_name(name): index for index, name in enumerate(names)}
    return next(
        (indices[each] for each in map(rlkernel.fold_name, labels) if each in indices), None
    )


def is_collision(labels: Iterable[str]) -> bool:
    """Whether one of these labels is a word for collisions, as in ``Collision Layer 2``."""
    return any(_COLLISION.fullmatch(re.sub(r"[\W_\d]", "", label.lower())) for label in labels)


def tile_meant(labels: Sequence[str], names: Sequence[str], legend: Legend) -> int | None:
    """Like ``tile_named``, but the usual words for a floor and a wall do for the game's own."""
    if (tile := tile_named(labels, names)) is not None:
        return tile
    if (usual := tile_named(labels, ["floor", "wall", "solid"])) is not None:
        return legend.wall if usual else legend.floor
    return legend.wall if is_collision(labels) else None
