"""Finding the rules for existing levels: a game's, a run's, or those that a file suggests."""

import contextlib
import importlib.metadata
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.formats.collections import matching
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.reading import read_drawings, recorded_statistics
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.loading.games import GameFile, GameSource, find_game
from rlkernel_pcgrl.rules.game import Game


def find_rules(source: GameSource, *, trust: bool) -> Game:
    """Load a game, or the copy of one that a run keeps. An installed name goes before a folder."""
    if not isinstance(source, str | os.PathLike) or not _names_a_run(source):
        return find_game(source)
    # The user's other code has no bearing on the rules, so it needs neither trust nor to exist.
    unused = dict.fromkeys(["rewards", "losses", "observers"])
    env = rlkernel.load_config(source, unused, trust=trust).env
    if env is None or not hasattr(env.instance, "game"):
        raise rlkernel.InputError(f"{os.fspath(source)} is a run with no env.game, so has no rules")
    with env.blamed("loading its game"):
        rules = find_game(env.instance.game)
    rules.inputs = [*rules.inputs, *run_inputs(source)]
    return rules


def run_inputs(directory: str | os.PathLike[str]) -> list[os.PathLike[str]]:
    """Return a run, and the files of the start maps that it names."""
    run = rlkernel.RunDirectory(Path(directory).absolute())
    maps = run.config()["env"].get("start_maps")
    return [run, *(matching(Path.cwd(), maps) if maps else ())]


def _names_a_run(source: str | os.PathLike[str]) -> bool:
    path = Path(source)
    if path.is_dir():
        return not isinstance(source, str) or rlkernel.fold_name(source) not in _installed()
    # No game's name has a slash, so such a path is a mistyped run.
    return len(path.parts) > 1 and not path.suffix


def guess_rules(file: Path, tile_ids: TileIds | None, *, trust: bool) -> tuple[str, Game]:
    """Return the one game that a level file can be of, and what ``--game`` would call it.

    That is the run among whose artifacts it lies. Or else it is an installed game or a YAML game
    nearby that has the statistics which the file records, and a tile for all that it holds.
    """
    run = Path(os.path.normpath(file.parent / os.pardir))
    if file.absolute().parent.name == "artifacts" and (run / "run.json").is_file():
        return str(run), find_rules(run, trust=trust)
    recorded, readers, exact, refusals = recorded_statistics(file), {}, {}, []
    skipping: dict[str, Game] = {}
    for name, game in _candidates(file.parent):
        if recorded not in (None, {goal.statistic for goal in game.goals}):
            continue
        try:
            used = _tiles_in(file, game, tile_ids)
        except (rlkernel.InputError, UserWarning) as error:
            refusals.append(rlkernel.printable(f"as {name}: {error}"))
            # Most Tiled maps have shapes, such as triggers, that are no game's tiles.
            if isinstance(error, UserWarning) and file.suffix.lower() in TILED:
                skipping[name] = game
            continue
        readers[name] = game
        if len(used) >= len(game.tiles):
            exact[name] = game
    if len(fitting := _most_general(exact or readers or skipping)) == 1:
        return fitting.popitem()
    cure = "name its rules with --game, as a game's name, its file or a run"
    if fitting:
        raise rlkernel.InputError(f"{file} could be of {' or '.join(fitting)}; {cure}")
    raise rlkernel.InputError("\n  ".join([f"{file} fits no game at hand; {cure}", *refusals]))


def _most_general(games: Mapping[str, Game]) -> dict[str, Game]:
    """Leave out a game that extends another of them, as sokoban-large does sokoban."""
    kinds = set(map(type, games.values()))
    return {name: game for name, game in games.items() if kinds.isdisjoint(type(game).__mro__[1:])}


def _tiles_in(file: Path, game: Game, tile_ids: TileIds | None) -> set[int]:
    # A reader warns of what it skips, which it would not have to with the file's own game.
    with warnings.catch_warnings(action="error", category=UserWarning):
        drawings = read_drawings(file, game, tile_ids)
    return {tile for level, _ in drawings for tile in np.unique(level).tolist()}


def _candidates(folder: Path) -> Iterator[tuple[str, Game]]:
    for name in sorted(_installed().values()):
        with contextlib.suppress(rlkernel.InputError):
            yield name, find_game(name)
    nearby = {file.resolve(): file for each in (folder, Path()) for file in each.glob("*.y*ml")}
    for path, file in sorted(nearby.items()):
        with contextlib.suppress(rlkernel.InputError):
            # Nobody named this file, so none of its code may run.
            if not (found := GameFile(path=path)).imports:
                yield str(file), found.rules


def _installed() -> dict[str, str]:
    names = importlib.metadata.entry_points(group="rlkernel.games").names - {"file"}
    return {rlkernel.fold_name(name): name for name in names}
