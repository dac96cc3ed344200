"""Level files: JSON Lines, our text form, XSB, and contact sheets."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import jsonl, picture, text, xsb
from rlkernel_pcgrl.formats.maps import Mistake
from rlkernel_pcgrl.games.game import Game
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.level import Level

_WRITERS: dict[str, Callable[[Sequence[Level]], bytes]] = {
    ".jsonl": jsonl.encode,
    ".png": picture.encode,
    ".txt": text.encode,
    ".xsb": xsb.encode,
}


def encoder(file: Path) -> Callable[[Sequence[Level]], bytes]:
    if file.suffix.lower() not in _WRITERS:
        raise rlkernel.InputError(
            f"cannot write {file}: its name must end in {', '.join(_WRITERS)}"
        )
    return _WRITERS[file.suffix.lower()]


def write_levels(levels: Sequence[Level], file: str | os.PathLike[str]) -> None:
    """Write ``.jsonl``, ``.png``, ``.txt`` or ``.xsb``, as the file's name says."""
    path = Path(file)
    data = encoder(path)(levels)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with rlkernel.write_aside(path) as partial:
            partial.write_bytes(data)
    except OSError as error:
        raise rlkernel.InputError(f"cannot write {path}: {error.strerror}") from None


def read_maps(file: Path, game: Game) -> list[Levels]:
    """The maps in a file. Its content tells its format, since XSB is often named ``.txt``."""
    try:
        # Maps are ASCII. Only titles and comments can be in an older encoding, and they go unused.
        lines = file.read_text("utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise rlkernel.InputError(f"cannot read {file}: {error.strerror}") from None
    if "\0" in lines[0]:
        raise rlkernel.InputError(f"{file} is not UTF-8 text; save it as UTF-8")
    try:
        if "".join(lines).lstrip().startswith(("{", "[")) and not xsb.recognise(lines):
            maps = jsonl.decode(lines, game)
        elif not xsb.recognise(lines):
            maps = text.decode(lines, game)
        elif isinstance(game, Sokoban):
            maps = xsb.decode(lines)
        else:
            raise rlkernel.InputError(f"{file} is an XSB collection; check it with --game sokoban")
    except Mistake as mistake:
        raise rlkernel.InputError(f"{file}, line {mistake.line}: {mistake}") from None
    if not maps:
        raise rlkernel.InputError(f"{file} holds no level")
    return maps
