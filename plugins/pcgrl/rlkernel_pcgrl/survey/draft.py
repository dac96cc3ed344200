"""A game file that is being put together, and its text."""

import json
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs

import rlkernel
from rlkernel_pcgrl.loading.games import GameFile
from rlkernel_pcgrl.rules.game import Game

Keys: TypeAlias = Mapping[str, Any]
"""A mapping of the game file, such as a selector."""

_WIDTH = 100
_SYMBOLS = string.ascii_letters + string.digits


@attrs.frozen
class Entry:
    """A tile or a goal."""

    name: str
    keys: Keys
    comment: str = ""


@attrs.frozen(kw_only=True)
class Draft:
    examples: Sequence[Path]
    size: tuple[int, int] = (3, 3)
    art_layers: Sequence[str] = ()
    movement: Keys = attrs.Factory(dict)
    tiles: Sequence[Entry]
    """A tile with no ``symbol`` gets a letter of its name."""
    goals: Sequence[Entry] = (Entry("regions", {"regions": "passable", "want": "0.."}),)

    def load(self) -> Game:
        """Return the game, with its examples read just as they will be from its file."""
        file = self.examples[0].with_name("game.yaml")
        try:
            return GameFile(path=file, copies={file.name: self.text(map(str, self.examples))}).rules
        except rlkernel.InputError as error:  # That file does not exist, so it goes unnamed.
            place = rf"^{re.escape(str(file))}(, line \d+)?: "
            raise rlkernel.InputError(re.sub(place, "", str(error))) from None

    def text(self, examples: Iterable[str]) -> str:
        """Return the file's text, in which the examples have these names."""
        lines = [f"size: {self.size[0]}x{self.size[1]}", f"examples: {_flow(list(examples))}"]
        if self.art_layers:
            lines += ["# These are copied and drawn, but never block."]
            lines += [f"art_layers: {_flow(self.art_layers)}"]
        if self.movement:
            lines += ["# The jump is a guess. Measure yours in cells, and round down."]
            lines += [f"movement: {_flow(self.movement)}"]
        for section, entries in [("tiles", _with_symbols(self.tiles)), ("goals", self.goals)]:
            lines += ["", f"{section}:", *(line for each in entries for line in _lines(each))]
        return "\n".join(lines) + "\n"


def id_ranges(ids: Iterable[int]) -> list[str]:
    """Write ids as in ``[3, 8..15]``."""
    ids = set(ids)
    firsts = sorted(each for each in ids if each - 1 not in ids)
    lasts = sorted(each for each in ids if each + 1 not in ids)
    return [f"{a}..{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True)]


def _with_symbols(tiles: Sequence[Entry]) -> list[Entry]:
    taken, found = {tile.keys.get("symbol") for tile in tiles}, []
    for tile in tiles:
        letters = tile.name[0].upper() + tile.name + _SYMBOLS
        free = next(each for each in letters if each in _SYMBOLS and each not in taken)
        found.append(attrs.evolve(tile, keys={"symbol": free, **tile.keys}))
        taken.add(found[-1].keys["symbol"])
    return found


def _lines(entry: Entry) -> list[str]:
    comment = [f"  # {' '.join(entry.comment.split())}"] if entry.comment else []
    if len(line := f"  {_flow(entry.name)}: {_flow(entry.keys)}") <= _WIDTH:
        return [*comment, line]
    keys = [f"    {key}: {_flow(value)}" for key, value in entry.keys.items()]
    return [*comment, f"  {_flow(entry.name)}:", *keys]


def _flow(value: Any) -> str:
    """Write a value in YAML's flow style. A list of one is written as its item."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return _flow(value[0]) if len(value) == 1 else f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"(\.\.)?[\w/]([\w ./=%-]*[\w.%])?", value)
    if is_plain and value.lower() != "null":
        return str(value)
    return json.dumps(value, ensure_ascii=False)
