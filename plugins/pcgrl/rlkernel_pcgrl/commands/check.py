"""The ``rlkernel pcgrl check`` command."""

import json
from typing import Any

import click

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.api import SOLVER_BUDGET
from rlkernel_pcgrl.commands.parameters import GAME_HELP, tile_ids_option
from rlkernel_pcgrl.games.files import find_game


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--game", required=True, help=GAME_HELP)
@tile_ids_option
@click.option("--json", "as_json", is_flag=True, help="Print one object per level.")
@click.option(
    "--budget",
    type=click.IntRange(1, 10**9),
    default=SOLVER_BUDGET,
    show_default=True,
    help="The states that the sokoban solver may visit on each level.",
)
def check(files: tuple[str, ...], game: str, as_json: bool, **options: Any) -> None:
    """Check the levels in JSON Lines, text, XSB, SOK or Tiled files."""
    rules = find_game(game)
    verdicts = [(file, rlkernel_pcgrl.check(file, rules, **options)) for file in files]
    playable = count = 0
    for file, levels in verdicts:
        for number, level in enumerate(levels, 1):
            playable, count = playable + bool(level.playable), count + 1
            name = f"level {number}" if len(files) == 1 else f"{file}, level {number}"
            words = rlkernel.printable(f"{name}: {_in_words(level)}")
            click.echo(json.dumps(level.verdict()) if as_json else words)
    if not as_json:
        click.echo(f"{playable} of {count} playable.")


def _in_words(level: rlkernel_pcgrl.Level) -> str:
    faults = "; ".join(level.faults)
    if not level.playable:
        return f"{'undecided' if level.playable is None else 'not playable'}: {faults}"
    verdict = f"playable ({level.headline})"
    if faults:
        return f"{verdict}, but {faults}"
    return f"{verdict}, and meets every goal" if level.meets_every_goal else verdict
