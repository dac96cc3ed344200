"""The ``rlkernel pcgrl check`` command."""

import json

import click

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.checking import SOLVER_BUDGET, check_map, game_with_budget
from rlkernel_pcgrl.commands.parameters import GAME_HELP, tile_ids_option
from rlkernel_pcgrl.formats.reading import read_levels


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
def check(
    files: tuple[str, ...], game: str, tile_ids: dict[str, int] | None, as_json: bool, budget: int
) -> None:
    """Check the levels in JSON Lines, text, XSB, SOK or Tiled files."""
    rules = game_with_budget(game, budget)
    maps = [
        (f"level {number}" if len(files) == 1 else f"{file}, level {number}", tiles)
        for file in rlkernel.track(files, "Reading files")
        for number, tiles in enumerate(read_levels(file, rules, tile_ids), 1)
    ]
    playable = 0
    for name, tiles in rlkernel.track(maps, "Checking levels"):
        level = check_map(tiles, rules)
        playable += bool(level.playable)
        words = rlkernel.printable(f"{name}: {_in_words(level)}")
        click.echo(json.dumps(level.verdict()) if as_json else words)
    if not as_json:
        click.echo(f"{playable} of {len(maps)} playable.")


def _in_words(level: rlkernel_pcgrl.Level) -> str:
    faults = "; ".join(level.faults)
    if not level.playable:
        return f"{'undecided' if level.playable is None else 'not playable'}: {faults}"
    verdict = f"playable ({level.headline})"
    if faults:
        return f"{verdict}, but {faults}"
    return f"{verdict}, and meets every goal" if level.meets_every_goal else verdict
