"""The ``rlkernel pcgrl init`` command."""

import shlex
from pathlib import Path

import click

import rlkernel
from rlkernel_pcgrl.commands.parameters import FILE, single_option
from rlkernel_pcgrl.rules.level import first_few
from rlkernel_pcgrl.survey.proposal import Proposal, init_game


@click.command()
@click.argument("maps", nargs=-1, required=True, type=click.Path(path_type=Path))
@single_option("--out", type=FILE, help="The game file to write.  [default: game.yaml]")
@click.option(
    "--wall",
    "walls",
    multiple=True,
    metavar="LAYER|IDS",
    help="What blocks: a layer, or tile ids as in 3,8..15 or TILESET:3,8..15. May be repeated.",
)
@click.option(
    "--gravity/--no-gravity",
    default=None,
    help="Whether it is a platformer.  [default: the maps decide]",
)
@click.option("--force", is_flag=True, help="Replace the game file and its pictures.")
def init(
    maps: tuple[Path, ...],
    out: Path | None,
    walls: tuple[str, ...],
    gravity: bool | None,
    force: bool,
) -> None:
    """Write a game file for your Tiled maps or LDtk project."""
    proposal = init_game(maps, out or "game.yaml", walls=walls, gravity=gravity, force=force)
    for line in _report(proposal):
        click.echo(rlkernel.printable(line))


def _report(proposal: Proposal) -> list[str]:
    (file, picture, *_), game, examples = proposal.files, proposal.game, proposal.examples
    misses = ["; ".join(level.faults) for level in examples if not level.meets_every_goal]
    suffix = Path(game.examples[0]).suffix.replace(".json", ".tmj")
    return [
        f"Wrote {file}, with the tiles {', '.join(game.legend.names)}.",
        "It is a platformer; if not, pass --no-gravity."
        if game.movement.gravity
        else "It is seen from above; for a platformer, pass --gravity.",
        f"{picture} shows how it reads your maps.",
        *proposal.notes,
        f"{len(examples) - len(misses)} of {len(examples)} examples meet every goal.",
        *first_few([f"In one, {faults}." for faults in misses]),
        f"Next: rlkernel pcgrl generate --game {shlex.quote(str(file))} -n 6 --out new{suffix}",
    ]
