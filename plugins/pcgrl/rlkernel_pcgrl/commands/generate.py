"""The ``rlkernel pcgrl generate`` command."""

import contextlib
from collections.abc import Sequence
from typing import Any

import click

import rlkernel
from rlkernel.cli import checkpoint_option, trust_option
from rlkernel_pcgrl import api, notation
from rlkernel_pcgrl.commands.output import Output, output_options
from rlkernel_pcgrl.commands.parameters import FILE, GAME_HELP, parsed_by
from rlkernel_pcgrl.generation import difficulty
from rlkernel_pcgrl.generation.request import Targets, target_ranges
from rlkernel_pcgrl.generation.sampler import LevelSampler


def _parse_targets(flags: Sequence[str]) -> Targets:
    targets = {}
    for flag in flags:
        name, _, values = flag.rpartition("=")
        low, high = notation.parse_range(values) if name else (0, None)
        if high is None:
            raise rlkernel.InputError(f"expected NAME=24 or NAME=16..40, got {flag!r}")
        targets[rlkernel.fold_name(name)] = low, high
    return targets


@click.command()
@click.argument("directory", metavar="[DIR]", required=False)
@click.option("--game", help=f"In place of DIR, use beam search, with no training: {GAME_HELP}")
@click.option(
    "-n", "--count", type=click.IntRange(1), default=24, show_default=True, help="How many levels."
)
@click.option("--size", metavar="WxH", callback=parsed_by(notation.parse_size), help="As in 14x9.")
@click.option(
    "--target",
    "targets",
    metavar="NAME=VALUE",
    multiple=True,
    callback=parsed_by(_parse_targets),
    help="A steered statistic's value, or with 16..40 a range for the levels to climb.",
)
@click.option("--from", "sketch", type=FILE, help="A sketch, whose tiles are never changed.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Another seed gives other levels.",
)
@click.option("--raw", is_flag=True, help="The first attempts, with no filter or repair.")
@output_options
@checkpoint_option
@trust_option
def generate(
    directory: str | None,
    game: str | None,
    count: int,
    output: Output,
    raw: bool,
    checkpoint: Any,
    trust: bool,
    **request: Any,
) -> None:
    """Make distinct, verified levels that meet every goal."""
    if request["tile_ids"] and not (output.tileset or request["sketch"]):
        raise click.UsageError("--tile-ids needs --tileset or --from")
    source: contextlib.AbstractContextManager[LevelSampler]
    if directory and not game:
        source = api.policy_sampler(directory, checkpoint=checkpoint, trust=trust, **request)
    elif game and not directory:
        source = contextlib.nullcontext(api.search_sampler(game, **request))
    else:
        raise click.UsageError("give a trained run as DIR, or --game to search, and not both")
    with source as sampler:
        output.check(sampler.request.task.rules, sampler.request.task.shape, count)
        levels = sampler.take(count, raw=raw)
    if not levels:
        advice = "ask for less" if game else "ask for less, train for longer"
        raise rlkernel.RunError(
            f"found 0 of {count} levels that meet every goal; "
            f"{advice}, or see the attempts with --raw"
        )
    output.write(levels)
    if len(levels) < count:
        click.echo(f"Warning: found only {len(levels)} of {count}.", err=True)
        ranges = target_ranges(request["targets"], levels[0].game)
        for bin_ in difficulty.unfilled_bins(ranges, count, levels) if ranges else ():
            found = f"{len(bin_.levels)} of {bin_.wanted}"
            click.echo(f"  {rlkernel.printable(bin_)}: {found}", err=True)
