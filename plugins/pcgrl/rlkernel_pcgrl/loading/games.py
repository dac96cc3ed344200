"""Loading a game by its name, or from a user's YAML or Python file."""

import contextlib
import functools
import inspect
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import projects, text
from rlkernel_pcgrl.formats.collections import matching, read_matching
from rlkernel_pcgrl.formats.maps import TILED, LineError
from rlkernel_pcgrl.loading import yaml_game
from rlkernel_pcgrl.rules.artwork import Project
from rlkernel_pcgrl.rules.game import Game

GameSource: TypeAlias = str | os.PathLike[str] | Game | rlkernel.Component[Any]
"""An installed game's name, ``FILE.yaml``, ``FILE.py``, ``FILE.py:Class``, or the game itself."""

MAX_BYTES = 200_000  # The copies must fit in a config.


@attrs.define(slots=False, kw_only=True)
class GameFile:
    """A game of your own, in a YAML or Python file. The run keeps a copy of it."""

    path: Path
    class_name: str | None = None
    """Which game, if a Python file holds several."""
    options: dict[str, Any] = attrs.Factory(dict)
    """The game's own options, such as probabilities and ranges."""
    copies: dict[str, str] = attrs.Factory(dict)
    """The text of the file and of those that it names, filled in when they are first read."""
    examples: str | None = None
    """The game's example levels in the text form, filled in when they are first read."""
    imports: list[str] = attrs.field(init=False, factory=list)

    def __attrs_post_init__(self) -> None:
        """Read and check all that can be without running code."""
        source = self._stored_text(self._main_file)
        if _is_python(self._main_file):
            self.imports.append(str(self.path))
        else:
            self._build(
                yaml_game.parse(source, self.path, self._record_import, self._stored_text), {}
            )

    @property
    def _main_file(self) -> str:
        """The game file's key in ``copies``. A path from another OS may not split here."""
        return next(iter(self.copies), self.path.name)

    def _record_import(self, source: str, name: str) -> Callable[..., None]:
        if _is_python(source):
            self._stored_text(source)
        self.imports.append(f"{source}:{name}")
        return lambda _level: None

    def _stored_text(self, name: str) -> str:
        if name not in self.copies:
            self.copies[name] = rlkernel.read_text(self.path.parent / name, max_bytes=MAX_BYTES)
        return self.copies[name]

    @functools.cached_property
    def rules(self) -> Game:
        if _is_python(self._main_file):
            cls = self._class()
        else:
            cls = yaml_game.parse(
                self.copies[self._main_file], self.path, self._function, self._stored_text
            )
        game, folder = self._build(cls, self.options), self.path.parent
        game.inputs = [*(folder / name for name in self.copies), *_example_files(game, folder)]
        game.open_project = functools.partial(_open_project, folder.absolute())
        return game

    def _build(self, cls: type[Game], options: dict[str, Any]) -> Game:
        try:
            game = cls(**options)
            if game.examples:
                self.examples = self.examples or self._read_examples(game)
                game.example_levels = text.decode(self.examples.splitlines(), game)
        except (rlkernel.InputError, LineError, TypeError, ValueError) as error:
            raise rlkernel.InputError(f"{self.path}: {error}") from error
        return game

    def _read_examples(self, game: Game) -> str:
        levels = _example_levels(game, self.path.parent)
        if (cells := sum(level.size for level in levels)) > MAX_BYTES:
            raise rlkernel.InputError(
                f"the examples have {cells:,} cells, over the limit of {MAX_BYTES:,}; name fewer"
            )
        return "\n\n".join(text.draw(game, level) for level in levels)

    def _class(self) -> type[Game]:
        module = self._module(self._main_file)
        games = [
            each
            for name, each in vars(module).items()
            if isinstance(each, type) and issubclass(each, Game)
            if each.__module__ == module.__name__ and self.class_name in {None, name}
        ]
        if len(games) != 1:
            raise rlkernel.InputError(
                f"{self.path} must define one subclass of Game, or be named as FILE.py:Class"
            )
        return games[0]

    def _function(self, source: str, name: str) -> Callable[..., Any]:
        function = getattr(self._module(source), name, None)
        if not callable(function):
            raise rlkernel.InputError(f"{source} has no function {name!r}")
        return function  # type: ignore[no-any-return]

    def _module(self, source: str) -> Any:
        if _is_python(source):
            return rlkernel.import_code(self.path.parent / source, self.copies[source])
        return rlkernel.import_code(source)

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        def warn_if_changed(what: object, read: Callable[[], str], kept: str) -> None:
            with contextlib.suppress(rlkernel.InputError, OSError):
                if read() == kept:
                    return
            message = f"{what} has changed; this run keeps the rules that it began with"
            run.log.warning("game_changed", message=message)

        for name, kept in self.copies.items():
            if (file := self.path.parent / name).is_file():
                read = functools.partial(rlkernel.read_text, file, max_bytes=MAX_BYTES)
                warn_if_changed(file, read, kept)
        if self.examples and self.path.is_file():
            read = functools.partial(self._read_examples, self.rules)
            warn_if_changed(f"An example of {self.path}", read, self.examples)


def _example_patterns(game: Game) -> Sequence[str]:
    return [game.examples] if isinstance(game.examples, str) else game.examples


def _example_files(game: Game, folder: Path) -> list[Path]:
    return [file for pattern in _example_patterns(game) for file in matching(folder, pattern)]


def _example_levels(game: Game, folder: Path) -> list[Levels]:
    # Through a copy, so that the game caches nothing which depends on the examples.
    return read_matching(folder, _example_patterns(game), attrs.evolve(game))


def _open_project(folder: Path, game: Game) -> Project | None:
    """Open the examples again for their art, of which a run keeps no copy."""
    patterns = _example_patterns(game)
    if lost := [pattern for pattern in patterns if not matching(folder, pattern)]:
        if Path(lost[0]).suffix.lower() in {*TILED, ".ldtk", ".json", ""}:
            message = f"levels are in plain tiles, since the art at {folder / lost[0]} is missing"
            warnings.warn(rlkernel.printable(message), stacklevel=1)
        return None
    files = list(dict.fromkeys(_example_files(game, folder)))
    return projects.open_project(files, game) if files else None


def _is_python(name: str) -> bool:
    return name.lower().endswith(".py")


def as_component(game: GameSource) -> rlkernel.Component[Any]:
    """Convert a game source to the component that a config holds, running no game file's code."""
    if isinstance(game, Game):
        name = type(game).__name__
        return rlkernel.Component("games", f"{type(game).__module__}:{name}", name, game)
    given = game.use if isinstance(game, rlkernel.Component) else os.fspath(game)
    file, class_name = given.rsplit(":", 1) if ".py:" in given else (given, None)
    if Path(file).suffix.lower() in {".yaml", ".yml", ".py"}:
        options = _options(game.instance) if isinstance(game, rlkernel.Component) else {}
        found = GameFile(path=Path(file).resolve(), class_name=class_name, options=options)
        return rlkernel.Component("games", "file", "file", found)
    if isinstance(game, rlkernel.Component):
        return game
    if isinstance(game, str):
        return rlkernel.resolve("games", game)
    # A config's reader falls back on a path for whatever it could not, or may not, load.
    if ":" in (name := Path(game).name):
        raise rlkernel.InputError(f"{name} cannot be loaded; env.game.use={name} will say why")
    return rlkernel.resolve("games", name)


def _options(game: object) -> dict[str, Any]:
    if not isinstance(game, Game):
        raise rlkernel.InputError(f"{type(game).__name__} must subclass rlkernel_pcgrl.Game")
    return attrs.asdict(game, recurse=False, filter=lambda field, _: field.init)


def find_game(game: GameSource) -> Game:
    found = as_component(game)
    if isinstance(found.instance, GameFile):
        return found.instance.rules
    if not isinstance(found.instance, Game):
        raise rlkernel.InputError(f"{found.use} is no game: it must subclass rlkernel_pcgrl.Game")
    if (rules := found.instance).examples and not rules.example_levels:
        folder = Path(inspect.getfile(type(rules))).absolute().parent
        rules.example_levels = _example_levels(rules, folder)
        rules.inputs = _example_files(rules, folder)
        rules.open_project = functools.partial(_open_project, folder)
    return rules
