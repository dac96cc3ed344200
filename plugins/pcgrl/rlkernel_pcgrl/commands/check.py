"""``rlkernel pcgrl check``."""

import json

import click

import rlkernel_pcgrl
from rlkernel_pcgrl.judging import SOLVER_BUDGET


@click.command()
@click.argument("file")
@click.option(
    "--game", required=True, metavar="NAME", help="binary, zelda, sokoban, or a game of your own."
)
@click.option("--json", "as_json", is_flag=True, help="Print one object per level.")
@click.option(
    "--budget",
    type=click.IntRange(1, 10**9),
    default=SOLVER_BUDGET,
    show_default=True,
    help="The states that the sokoban solver may visit on each level.",
)
def check(file: str, game: str, as_json: bool, budget: int) -> None:
    """Judge the levels in a JSON Lines, text or XSB file."""
    playable = count = 0
    for count, level in enumerate(rlkernel_pcgrl.check(file, game, budget=budget), 1):
        playable += bool(level.playable)
        click.echo(json.dumps(level.verdict()) if as_json else f"level {count}: {_in_words(level)}")
    if not as_json:
        click.echo(f"{playable} of {count} playable.")


def _in_words(level: rlkernel_pcgrl.Level) -> str:
    faults = "; ".join(level.faults)
    if not level.playable:
        return f"{'undecided' if level.playable is None else 'not playable'}: {faults}"
    headline = level.game.goals[-1].statistic
    verdict = f"playable ({headline} {level.stats[headline]})"
    if faults:
        return f"{verdict}, but {faults}"
    return f"{verdict}, and meets every goal" if level.meets_every_goal else verdict
