"""The ``rlkernel pcgrl convert`` command."""

from pathlib import Path

import click

import rlkernel
from rlkernel.cli import trust_option
from rlkernel_pcgrl.commands.inputs import budget_option, files_argument, read_files
from rlkernel_pcgrl.commands.output import Output, output_options
from rlkernel_pcgrl.commands.parameters import GAME_HELP, single_option
from rlkernel_pcgrl.evaluation.checking import check_maps, with_budget
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.loading.runs import find_rules, recorded_rules

_SOLVER_BUDGET = 2_000_000
"""Less than that of ``check``, so that a collection of hard levels is still drawn in minutes."""


@click.command()
@files_argument
@single_option(
    "--game", help=f"A run's folder, or {GAME_HELP}  [default: the game that the file records]"
)
@output_options
@budget_option(_SOLVER_BUDGET)
@trust_option
def convert(
    files: tuple[str, ...],
    game: str | None,
    output: Output,
    tile_ids: TileIds | None,
    budget: int,
    trust: bool,
) -> None:
    """Draw existing levels, or write them in another format."""
    if game:
        rules = find_rules(game, trust=trust)
    else:
        name, rules = recorded_rules(Path(files[0]), trust=trust)
        click.echo(f"Using the rules of {rlkernel.printable(name)}; --game names others.", err=True)
    rules = with_budget(rules, budget)
    drawings = read_files(files, rules, None if output.tileset else tile_ids)
    maps = [drawing.whole(name) for name, drawing in drawings]
    with output.writer(rules, maps, map(Path, files)) as levels:
        levels += check_maps([drawing for _, drawing in drawings], rules)
    if undecided := sum(level.playable is None for level in levels):
        click.echo(f"Warning: the solver gave up on {undecided}; raise --budget.", err=True)
