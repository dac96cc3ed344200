"""Finding the rules for existing levels: a game's, a run's, or those that a file records."""

import importlib.metadata
import os
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats.collections import matching
from rlkernel_pcgrl.formats.reading import recorded_game
from rlkernel_pcgrl.loading.games import GameFile, GameSource, find_game
from rlkernel_pcgrl.rules.game import Game


def find_rules(source: GameSource, *, trust: bool) -> Game:
    """Load a game, or the copy of one that a run keeps. An installed name goes before a folder."""
    if not isinstance(source, str | os.PathLike) or not names_a_run(source):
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


def names_a_run(source: str | os.PathLike[str]) -> bool:
    path = Path(source)
    if path.is_dir():
        return not isinstance(source, str) or not _is_installed(source)
    # No game's name has a slash, so such a path is a mistyped run.
    return len(path.parts) > 1 and not path.suffix


def recorded_rules(file: Path, *, trust: bool) -> tuple[str, Game]:
    """Return the rules of the run that a level file lies in, or of the game that it records.

    The name that comes with them is what ``--game`` would call them.
    """
    run = Path(os.path.normpath(file.parent / os.pardir))
    if file.absolute().parent.name == "artifacts" and (run / "run.json").is_file():
        return str(run), find_rules(run, trust=trust)
    name = recorded_game(file)
    if _is_installed(name):
        return name, find_game(name)
    problem = "does not say which game it is of"
    if name.lower().endswith((".yaml", ".yml")):
        problem = f"is of {name}, which is neither beside it nor in the current folder"
        nearby = [folder / Path(name).name for folder in (file.parent, Path())]
        if path := next(filter(os.path.isfile, nearby), None):
            # The user did not name this file, so none of its code may run.
            if not (found := GameFile(path=path.resolve())).imports:
                return str(path), found.rules
            problem = f"is of {path}, which runs code"
    elif name:
        problem = f"is of the game {name}, which is not installed"
    cure = "name its rules with --game, as a game's name, its file or a run"
    raise rlkernel.InputError(rlkernel.printable(f"{file} {problem}; {cure}"))


def _is_installed(name: str) -> bool:
    names = importlib.metadata.entry_points(group="rlkernel.games").names - {"file"}
    return rlkernel.fold_name(name) in map(rlkernel.fold_name, names)
