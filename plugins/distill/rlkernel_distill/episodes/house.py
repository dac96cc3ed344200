"""The environment of the recipe ``distill/tools``. It is an example of one, too."""

import copy
from typing import Any, TypeAlias

Rooms: TypeAlias = dict[str, dict[str, Any]]


class House:
    def reset(self, rooms: Rooms, people: dict[str, str], goal: Rooms, **row: Any) -> None:
        """Begin a job. ``goal`` has the changes to ``rooms`` that it asks for, if any."""
        self._rooms, self._people = copy.deepcopy(rooms), people
        self._wanted = {name: room | goal.get(name, {}) for name, room in rooms.items()}

    def get_reward(self) -> float:
        return float(self._rooms == self._wanted)

    def find_person(self, name: str) -> str:
        """Say which room someone is in.

        Args:
            name: Their name.
        """
        if name not in self._people:
            raise ValueError(f"nobody is called {name}")
        return self._people[name]

    def read_room(self, room: str) -> dict[str, Any]:
        """Read a room's thermostat and window.

        Args:
            room: Its name.
        """
        return {key: self._room(room)[key] for key in ("degrees", "window")}

    def set_light(self, room: str, on: bool) -> str:
        """Switch a room's light.

        Args:
            room: Its name.
            on: False for off.
        """
        self._room(room)["light"] = on
        return "ok"

    def set_thermostat(self, room: str, degrees: int) -> str:
        """Set a room's temperature.

        Args:
            room: Its name.
            degrees: In Celsius.
        """
        self._room(room)["degrees"] = degrees
        return "ok"

    def _room(self, name: str) -> dict[str, Any]:
        if name not in self._rooms:
            raise ValueError(f"there is no room called {name}")
        return self._rooms[name]
