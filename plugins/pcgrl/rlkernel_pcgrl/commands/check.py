"""The ``rlkernel pcgrl check`` command."""

import json

import click

import rlkernel
import rlkernel_pcgrl
from rlkernel.cli import trust_option
from rlkernel_pcgrl.commands.inputs import budget_option, files_argument, read_files
from rlkernel_pcgrl.commands.parameters import GAME_HELP, single_option, tile_ids_option
from rlkernel_pcgrl.evaluation.checking import SOLVER_BUDGET, check_maps, with_budget
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.loading.runs import find_rules


@click.command()
@files_argument
@single_option("--game", required=True, help=f"A run's folder, or {GAME_HELP}")
@tile_ids_option
@click.option("--json", "as_json", is_flag=True, help="Print one object per level.")
@budget_option(SOLVER_BUDGET)
@trust_option
def check(
    files: tuple[str, ...],
    game: str,
    tile_ids: TileIds | None,
    as_json: bool,
    budget: int,
    trust: bool,
) -> None:
    """Check the levels in JSON Lines, text, XSB, SOK, Tiled or LDtk files."""
    rules = with_budget(find_rules(game, trust=trust), budget)
    maps = read_files(files, rules, tile_ids)
    playable = 0
    levels = check_maps([tiles for _, tiles in maps], rules)
    for (name, _), level in zip(maps, levels, strict=True):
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
