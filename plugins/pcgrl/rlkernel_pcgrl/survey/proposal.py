"""Writing a game file for a Tiled or LDtk project."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_pcgrl.evaluation.checking import check_map
from rlkernel_pcgrl.formats.references import with_references
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.rules.selectors import is_among
from rlkernel_pcgrl.survey import goals, items, pictures, terrain
from rlkernel_pcgrl.survey.draft import Draft, Keys
from rlkernel_pcgrl.survey.gravity import is_seen_from_the_side, movement
from rlkernel_pcgrl.survey.inventory import Inventory

_HEADING = "# Proposed by `rlkernel pcgrl init`. {picture} shows how it reads your maps.\n"


@attrs.frozen
class Proposal:
    """What ``init_game`` wrote and found."""

    files: list[Path]
    """The game file, and then its pictures."""
    game: Game = attrs.field(repr=False)
    examples: list[Level] = attrs.field(repr=False)
    """The project's maps that can be played alone, checked against the game."""
    notes: list[str]
    """What was guessed or left out, in words."""


def init_game(
    maps: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    file: str | os.PathLike[str],
    *,
    walls: Sequence[str] = (),
    gravity: bool | None = None,
    force: bool = False,
) -> Proposal:
    """Write a game file for Tiled maps, folders of them or an LDtk project, and pictures beside it.

    Each of ``walls`` is a layer's name, or tile ids as in ``3,8..15`` or ``TILESET:3,8..15``. By
    default the maps decide whether there is ``gravity``. A file that exists needs ``force``.
    """
    if (file := Path(file)).suffix.lower() not in {".yaml", ".yml"}:
        raise rlkernel.InputError(f"cannot write {file}: its name must end in .yaml or .yml")
    inventory = Inventory.of(map(Path, [maps] if isinstance(maps, str | os.PathLike) else maps))
    given = [_wall_selector(each, inventory) for each in walls]
    reading, sheet = (file.with_name(f"{file.stem}-{part}.png") for part in ("reading", "tiles"))
    draft, notes, is_stated = _draft(inventory, given, gravity)
    game = draft.load()
    examples = [check_map(level, game) for level in goals.whole_levels(game)]
    images = {reading: pictures.reading(game)}
    if parts := len(game.example_levels) - len(examples):
        notes.append(f"Levels with no start or exit of their own give only their style: {parts}.")
    if not is_stated:
        notes.insert(0, "Nothing in the project says for certain what blocks.")
    if not is_stated and any(each.traits.tileset for each in inventory.paints):
        images[sheet] = pictures.tiles(inventory)
        notes[0] += f" {sheet} has the tiles' ids: name those that do with --wall 3,8..15."
    names = [_relative(each, file.parent.resolve()) for each in inventory.files]
    inputs = [*inventory.files, *with_references(inventory.files)]
    with rlkernel.write_outputs([file, *images], inputs=inputs, force=force) as staged:
        staged[file].write_text(_HEADING.format(picture=reading.name) + draft.text(names), "utf-8")
        for path, image in images.items():
            image.save(staged[path], "PNG")
    return Proposal([file, *images], game, examples, notes)


def _draft(
    inventory: Inventory, walls: Sequence[Keys], gravity: bool | None
) -> tuple[Draft, list[str], bool]:
    """Return the game, notes on it, and whether what blocks in it is more than a guess."""
    draft, clues = _terrain(inventory, walls, gravity=bool(gravity))
    game = draft.load()
    if gravity is None and (gravity := is_seen_from_the_side(inventory, game)):
        draft, clues = _terrain(inventory, walls, gravity=True)
        game = draft.load()
    if not gravity:
        tiles = terrain.tiles([*clues, *terrain.bridges(inventory, game)])
        draft = attrs.evolve(draft, tiles=[*tiles, terrain.VOID])
        if not terrain.has_void(game := draft.load()):
            draft = attrs.evolve(draft, tiles=tiles)
            game = draft.load()
    kinds, notes = items.find_kinds(game)
    ground = draft.tiles
    draft = attrs.evolve(draft, tiles=[*ground, *(kind.entry for kind in kinds)])
    if gravity:
        draft = attrs.evolve(draft, movement=movement(draft.load()))
    game = draft.load()
    draft = attrs.evolve(
        draft,
        size=_size(game),
        tiles=[*ground, *(kind.entry for kind in goals.excuse_stranded(game, kinds))],
        goals=goals.propose(game, kinds),
    )
    return draft, notes, terrain.is_stated(clues)


def _terrain(
    inventory: Inventory, walls: Sequence[Keys], *, gravity: bool
) -> tuple[Draft, list[terrain.Clue]]:
    named = [each["layer"] for each in walls if "layer" in each]
    art = [n for n in terrain.art_layers(inventory, gravity=gravity) if not is_among([n], named)]
    clues = terrain.find_clues(inventory, art, walls, gravity=gravity)
    return Draft(examples=inventory.files, art_layers=art, tiles=terrain.tiles(clues)), clues


def _wall_selector(text: str, inventory: Inventory) -> Keys:
    traits = [each.traits for each in inventory.paints] + [
        each.traits for each in inventory.objects
    ]
    layers = sorted({name for each in traits for name in each.layers if name})
    if is_among([text], layers) or not (found := re.fullmatch(r"(?:(.+):)?([\d., ]+)", text)):
        return {"layer": notation.resolve_name("layer", text, layers)}
    tilesets = sorted({each.tileset for each in traits if each.tileset})
    ids = {"ids": found[2].replace(",", " ").split()}
    if found[1]:
        return {"tileset": notation.resolve_name("tileset", found[1], tilesets), **ids}
    if len(tilesets) > 1:
        raise rlkernel.InputError(f"say which tileset has these ids, as in {tilesets[0]}:{text}")
    return ids


def _size(game: Game) -> tuple[int, int]:
    """Return the size of the largest example with a start, cut down to what a game may have."""
    height, width = max(goals.whole_levels(game), key=lambda level: level.size).shape
    width, height = (
        min(max(side, notation.SIDES[0]), notation.SIDES[-1]) for side in (width, height)
    )
    scale = min(1, math.sqrt(notation.MAX_CELLS / (width * height)))
    return int(width * scale), int(height * scale)


def _relative(file: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # It is on another drive.
        return file.as_posix()
