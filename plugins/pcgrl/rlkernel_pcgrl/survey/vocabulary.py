"""The words by which makers of maps say what a tile, a layer or an object is."""

import re
from collections.abc import Iterable


class Words:
    """A set of words, which a label may have in any case, and in the plural."""

    def __init__(self, words: str) -> None:
        self._words = {form for word in words.split() for form in (word, f"{word}s", f"{word}es")}

    def are_in(self, *labels: str) -> bool:
        return any(not self._words.isdisjoint(split(label)) for label in labels)

    def among(self, labels: Iterable[str]) -> list[str]:
        """Return the distinct labels that have one of the words."""
        return sorted({label for label in labels if self.are_in(label)})


def split(label: str) -> list[str]:
    """Return the words of a label such as ``isSpike`` or ``Wall_tops``, in lower case."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)", " ", label)
    return re.findall(r"[^\W_]+", parted.lower())


COLLISION = Words(
    "collide collision collider collidable solid block blocked blocking blocker obstacle "
    "impassable unwalkable"
)
WALKABLE = Words("walkable passable")
NEGATION = Words("no non not")
WALL = Words("wall cliff rock boulder brick fence tree building house mountain barrier hedge")
WATER = Words("water sea ocean river lake pond")
HAZARD = Words("lava spike deadly lethal hazard kill death acid pit hole")
LADDER = Words("ladder climbable vine")
BRIDGE = Words("bridge pier dock")
FLOOR = Words("floor walkable air empty")
"""What does not block, even on a collision layer."""
GROUND = Words("floor ground grass sand path road dirt carpet land")
FOOTING = Words("ground platform terrain land dirt stone")
"""What is solid when it is seen from the side."""
PLATFORMER = Words("platform platformer sidescroller")
OVERLAY = Words("above over overhead overlay roof canopy foreground fg shadow light lighting")
BACKDROP = Words("background bg backdrop parallax sky cloud")

PLAYER = Words("player hero start starting")
SPAWN = Words("spawn spawnpoint")
"""Where the player starts, unless another word says who else does."""
EXIT = Words("exit goal finish end flag portal stair")
KEY = Words("key")
DOOR = Words("door gate")
PICKUP = Words("item pickup coin gem gold treasure chest loot potion heart health star collectible")
FIGURE = Words("enemy enemie monster mob boss npc character guard slime bat")
SCENERY = Words(
    "decor decoration deco prop light lamp torch camera sound music zone area region trigger "
    "sensor bound note comment text label waypoint path particle"
)
